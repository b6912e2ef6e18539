#pragma once

#include "formats/catalog.hpp"
#include "formats/elf.hpp"

namespace kernspect {

// Both of these throw unless there is at least one image.
Catalog read_catalog(const Blob& file, std::string name);
Catalog read_catalog_of_folder(const std::string& path, bool may_map);

// The rest is for the readers of containers.

// Adds the images of whatever `in` holds. Returns nothing if it is in no format that we know.
std::optional<FileFormat> read_any(const ByteReader& in, const Origin& origin, CatalogBuilder& out);

// Returns true if a file that begins with `start` is worth reading whole.
bool may_have_images(std::string_view start);

// Adds a cubin or an AMD code object. Returns nothing for any other ELF file.
std::optional<FileFormat> add_gpu_elf(const ElfFile& elf, const Origin& origin, CatalogBuilder& out);

void add_ptx(const ByteReader& in, const Origin& origin, CatalogBuilder& out);

}  // namespace kernspect
