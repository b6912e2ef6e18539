#include "model/debug_types.hpp"

#include <dwarf.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

namespace kernspect {
namespace {

std::optional<ScalarType> find_scalar_type(uint64_t encoding, uint32_t size, std::string_view name) {
  const auto named = [size](char kind) { return parse_scalar_type(fmt::format("{}{}", kind, size * 8)); };
  if (name.find("_BitInt") != std::string_view::npos) return std::nullopt;
  switch (encoding) {
    case DW_ATE_boolean: return size == 1 ? std::optional(ScalarType::Bool) : std::nullopt;
    case DW_ATE_float: return name == "__bf16" ? ScalarType::BF16 : named('f');
    case DW_ATE_signed:
    case DW_ATE_signed_char: return named('s');
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
    case DW_ATE_UTF: return named('u');
    default: return std::nullopt;
  }
}

}  // namespace

Field base_type_field(uint64_t encoding, uint32_t size, std::string_view name) {
  if (encoding == DW_ATE_complex_float) return sequence_field(base_type_field(DW_ATE_float, size / 2, ""), 2);
  const std::optional<ScalarType> type = find_scalar_type(encoding, size, name);
  if (type && size_of(*type) == size)
    return {.kind = FieldKind::Scalar, .size = size, .alignment = Alignment::exactly(size), .type = type};
  if (encoding != DW_ATE_float || size != 16) return unsupported_field(fmt::format("of type {}", name), size);
  Field long_double = unsupported_field(std::string(kLongDouble), size);
  long_double.alignment = Alignment::exactly(size);
  return long_double;
}

Field pointer_field(uint32_t size, std::optional<ScalarType> element_type) {
  return {
      .kind = FieldKind::Pointer, .size = size, .alignment = Alignment::exactly(size), .type = element_type};
}

Field sequence_field(Field element, uint64_t count, std::optional<uint32_t> vector_size) {
  if (count == 0) return unsupported_field("an array with no size");
  if (count > UINT32_MAX || count * element.size > UINT32_MAX) return unsupported_field("larger than 4 GiB");
  // An array of two int[3] is an int[2][3].
  std::string spelling = element.cpp_type;
  size_t end = spelling.size();
  while (element.kind == FieldKind::Array && end > 0 && spelling[end - 1] == ']' &&
         spelling.rfind('[', end - 1) != std::string::npos)
    end = spelling.rfind('[', end - 1);
  spelling.insert(end, fmt::format("[{}]", count));
  Field sequence{.kind = FieldKind::Array,
                 .size = static_cast<uint32_t>(count * element.size),
                 .alignment = element.alignment,
                 .cpp_type = std::move(spelling),
                 .count = static_cast<uint32_t>(count)};
  if (vector_size) {
    if (element.type == ScalarType::Bool || *vector_size < sequence.size ||
        !std::has_single_bit(*vector_size))
      return unsupported_field("a vector of bits", *vector_size);
    sequence.kind = FieldKind::Vector;
    sequence.size = *vector_size;
    sequence.alignment = Alignment::exactly(*vector_size);
  }
  sequence.fields.push_back(std::move(element));
  return sequence;
}

void place_bit_field(Field& member, uint64_t position, uint32_t size) {
  member.offset = static_cast<uint32_t>(position / 8);
  member.bits = BitRange{static_cast<uint32_t>(position % 8), size};
}

std::optional<bool> is_word_sized(std::string_view name) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"size_t", "ssize_t", "ptrdiff_t", "intptr_t", "uintptr_t", "off_t", "time_t", "int_fast16_t",
       "int_fast32_t", "uint_fast16_t", "uint_fast32_t", "long", "unsigned long", "long int",
       "long unsigned int"});
  // Some C libraries make int32_t a long.
  constexpr auto kFixed = std::to_array<std::string_view>(
      {"int32_t", "uint32_t", "int_least32_t", "uint_least32_t", "int64_t", "uint64_t"});
  if (name.starts_with("__")) name.remove_prefix(2);
  if (std::ranges::count(kWords, name) > 0) return true;
  return std::ranges::count(kFixed, name) > 0 ? std::optional(false) : std::nullopt;
}

}  // namespace kernspect
