// The sections of DWARF that describe types, taken from an ELF file or from PTX.
//
// libdw reads only ELF files, and wants their relocations applied. So the sections are copied into a small
// ELF file of their own. That also spares it the machine code, and whatever else is odd about a cubin.
#pragma once

#include "formats/elf.hpp"
#include "ptx/module.hpp"

namespace kernspect {

bool has_debug_info(const ElfFile& elf);
bool has_debug_info(const ptx::Module& module);

// Each of these returns the bytes of that small ELF file.
// Requires: has_debug_info().
std::string pack_debug_sections(const ElfFile& elf);
std::string pack_debug_sections(const ptx::Module& module);

// In an object file, each reference from one debug section to another awaits the linker. This resolves those
// that the section `table` lists, in `target`, which is a copy of the section that they belong to.
void apply_debug_relocations(const ElfFile& elf, const std::vector<ElfSymbol>& symbols,
                             const ElfSection& table, std::span<char> target);

}  // namespace kernspect
