// Types as debug information tells of them, in an ELF file or in LLVM's IR.
#pragma once

#include "model/field.hpp"

namespace kernspect {

// Returns the field for a built-in type. `encoding` is one of DWARF's DW_ATE values.
Field base_type_field(uint64_t encoding, uint32_t size, std::string_view name);

Field pointer_field(uint32_t size, std::optional<ScalarType> element_type);

// Returns an array of `count` elements, or with `vector_size` a vector of that many bytes. The result is
// Unsupported if it is empty or larger than 4 GiB.
Field sequence_field(Field element, uint64_t count, std::optional<uint32_t> vector_size = std::nullopt);

// Places `member` as a bit-field, `position` bits into its parent.
void place_bit_field(Field& member, uint64_t position, uint32_t size);

// Says whether an integer type of this name is as wide as a pointer on every machine, as size_t is. It
// returns nothing for any other name, and the caller then asks about the type behind that typedef.
std::optional<bool> is_word_sized(std::string_view name);

}  // namespace kernspect
