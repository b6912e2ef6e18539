// Types as debug information tells of them, in an ELF file or in LLVM's IR.
#pragma once

#include "model/field.hpp"

namespace kernspect {

// `encoding` is one of DWARF's DW_ATE values.
Field base_type_field(uint64_t encoding, uint32_t size, std::string_view name);

Field pointer_field(uint32_t size, std::optional<ScalarType> element_type);

// An array, or with `vector_size` a vector. Unsupported if it is empty or larger than 4 GiB.
Field sequence_field(Field element, uint64_t count, std::optional<uint32_t> vector_size = std::nullopt);

// Places `member` as a bit-field, `position` bits into its parent.
void place_bit_field(Field& member, uint64_t position, uint32_t size);

// Whether a type of this name is as wide as a pointer. Nothing for a typedef that must be looked through.
std::optional<bool> is_word_sized(std::string_view name);

}  // namespace kernspect
