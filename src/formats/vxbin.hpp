// Vortex's `.vxbin` images.
#pragma once

#include "formats/catalog.hpp"
#include "formats/elf.hpp"

namespace kernspect {

// The section of a host file in which a stub keeps images.
inline constexpr std::string_view kVxbinSection = "kernspect_vxbin";

// A host object refers to its image by a name that starts with this.
inline constexpr std::string_view kUnitPrefix = "kernspect-unit-";

// A kernel that Vortex 3.0's footer names.
struct VxbinEntry {
  std::string_view name;
  uint64_t address = 0;
};

struct Vxbin {
  uint64_t address = 0;  // of `program`
  uint64_t end = 0;      // of the memory that it needs
  Bytes program = {};
  std::vector<VxbinEntry> entries = {};
  std::string_view metadata = {};  // a sidecar, if one is embedded
  uint32_t pointer_size = 0;       // known only with metadata
  uint64_t size = 0;               // of the whole file
};

// A vxbin has no magic number, so this returns true if the header is consistent with the file.
bool looks_like_vxbin(const ByteReader& in);

// Returns true if the file has our metadata or a symbol footer, which leave no doubt.
bool is_marked_vxbin(const ByteReader& in);

// Returns true if a file that begins with `start` has the header of a vxbin, whatever its size.
bool has_vxbin_header(Bytes start);

Vxbin read_vxbin(const ByteReader& in);

void add_vxbin(const ByteReader& in, const Origin& origin, CatalogBuilder& out);

// Adds the images with metadata that lie back to back in `in`.
void read_vxbin_section(const ByteReader& in, const Origin& origin, CatalogBuilder& out);

// Returns the vxbin for a linked ELF file. It has a symbol footer if `elf` has Vortex 3.0's entry symbols.
// `metadata` may be empty.
std::string write_vxbin(const ElfFile& elf, std::string_view metadata);

// Returns a vxbin with nothing but a header and `program`.
std::string write_bare_vxbin(uint64_t address, uint64_t end, std::string_view program);

}  // namespace kernspect
