// The GPU code in a host's objects, libraries and programs, whether ELF or Windows's.
#pragma once

#include "formats/catalog.hpp"
#include "formats/elf.hpp"

namespace kernspect {

struct HostSection {
  std::string_view name;
  uint64_t offset = 0;
  uint64_t size = 0;
};

// What the search for GPU code needs to know of a host file, whatever its format.
struct HostFile {
  FileFormat format = FileFormat::Object;
  std::vector<HostSection> sections;  // only those that could hold GPU code
  uint64_t end = 0;                   // where all that its headers describe ends
  std::vector<std::string_view> libraries;
  uint8_t long_size = 8;
  bool cuts_names = false;  // Windows keeps only 8 characters of a section's name.
};

HostFile describe_host_elf(const ElfFile& elf);

// Returns true if a file that begins with `start` is a DLL, a Windows program or a COFF object.
bool is_windows_file(std::string_view start);
HostFile describe_windows_file(const ByteReader& in);

void read_host_file(const ByteReader& in, const HostFile& host, const Origin& origin, CatalogBuilder& out);

// How an object takes part in device linking, by the ids of -rdc modules.
struct DeviceLinks {
  std::vector<std::string> waits_for;  // its own modules, still to be linked
  std::vector<std::string> provides;   // the modules that its linked fatbin contains
};

DeviceLinks read_device_links(const ElfFile& elf);

// Marks the relocatable ones among `images` as linked. Their cubins are then superseded. Their PTX is not,
// since linking leaves no other copy of it.
void mark_as_linked(std::span<Image> images);

}  // namespace kernspect
