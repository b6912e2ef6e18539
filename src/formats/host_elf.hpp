#pragma once

#include <string>
#include <vector>

#include "formats/catalog.hpp"
#include "formats/elf.hpp"

namespace kernspect {

// Adds the fatbins of a host object, shared library or executable.
void read_host_elf(const ElfFile& elf, const Origin& origin, CatalogBuilder& out);

FileFormat host_format(const ElfFile& elf);

// How an object takes part in device linking, by the ids of -rdc modules.
struct DeviceLinks {
  std::vector<std::string> waits_for;  // its own modules, still to be linked
  std::vector<std::string> provides;   // the modules that its linked fatbin contains
};

DeviceLinks read_device_links(const ElfFile& elf);

// Marks the relocatable cubins among `images` as replaced by linked ones. PTX stays: linking leaves
// no other copy of it.
void supersede_relocatable(std::span<Image> images);

}  // namespace kernspect
