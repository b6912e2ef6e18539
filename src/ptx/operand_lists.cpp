#include "ptx/operand_lists.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace kernspect::ptx {
namespace {

using WordTexts = std::span<const std::string_view>;

// Returns the number between `before` and `after` in one of the words, such as the 4 of `.x4` or the 3 of
// `.3d`.
uint32_t number_in(WordTexts words, std::string_view before, std::string_view after) {
  for (const std::string_view word : words) {
    if (!word.starts_with(before) || !word.ends_with(after)) continue;
    const std::string_view digits = word.substr(before.size(), word.size() - before.size() - after.size());
    if (const std::optional<uint64_t> number = parse_unsigned(digits)) return static_cast<uint32_t>(*number);
  }
  return 0;
}

// Returns a type by its position among `words`. Instruction::types would not do, since it may hold a stray
// type that ptxas ignores, and that has been left out of `words`.
Type type_at(WordTexts words, size_t index) {
  for (const std::string_view word : words) {
    const std::optional<Type> type = find_type(fmt::format(".{}", word));
    if (type && index-- == 0) return *type;
  }
  return Type::None;
}

bool is_cube(const Instruction& instruction) {
  return instruction.has(Modifier::Cube) || instruction.has(Modifier::Acube);
}

// Returns the fewest coordinates that a texture's geometry needs. An array's index counts as one.
uint32_t coordinate_count(const Instruction& instruction) {
  if (instruction.has(Modifier::Dim1d)) return 1;
  return instruction.has(Modifier::Dim2d) || instruction.has(Modifier::A1d) ? 2 : 4;
}

// Returns how many elements an offset or a gradient has. Three axes take four.
uint32_t axis_count(const Instruction& instruction) {
  if (instruction.has(Modifier::Dim1d) || instruction.has(Modifier::A1d) || is_cube(instruction)) return 1;
  return instruction.has(Modifier::Dim3d) ? 4 : 2;
}

// Returns how many registers hold one thread's share of a matrix with so many elements.
uint32_t fragment_registers(uint32_t elements, Type element, const MatrixShape& shape) {
  constexpr uint32_t kWarpGroupRows = 64;
  const uint32_t threads = shape.m == kWarpGroupRows ? 128 : 32;
  return elements * bits_of(element) / threads / std::max(bits_of(element), 32U);
}

uint32_t count_of_elements(const OperandForm& operand, const Instruction& instruction, WordTexts words) {
  const MatrixShape& shape = instruction.shape;
  switch (operand.count_letter) {
    case 'v': return instruction.vector_size > 1 ? instruction.vector_size : 0;
    case 'x': return operand.count * number_in(words, "x", "");
    case 'n': return number_in(words, "", "d");
    case 'o': return number_in(words, "", "d") - 2;
    case 'g': return coordinate_count(instruction);
    case 'e':
    case 'E': return axis_count(instruction);
    case 'A': return fragment_registers(shape.m * shape.k, operand.type, shape);
    case 'H': return fragment_registers(shape.m * shape.k / 2, operand.type, shape);
    case 'B': return fragment_registers(shape.k * shape.n, operand.type, shape);
    case 'C': return fragment_registers(shape.m * shape.n, operand.type, shape);
    default: return operand.count;
  }
}

// Returns the type of one register of a fragment, into which narrow elements are packed.
Type packed_type(Type element) {
  if (element == Type::F16) return Type::F16x2;
  if (element == Type::BF16) return Type::BF16x2;
  if (bits_of(element) >= 32) return element;
  return is_float(element) ? Type::E4M3x4 : Type::B32;
}

OperandForm resolve(OperandForm operand, const Instruction& instruction, WordTexts words) {
  if (operand.own_type == 'W') {
    operand.type = widened(type_at(words, 0));
  } else if (operand.own_type != 0) {
    operand.type = type_at(words, static_cast<size_t>(operand.own_type - '0'));
  }
  operand.count = count_of_elements(operand, instruction, words);
  if (operand.role == 'D' || operand.role == 'S') {
    operand.type = packed_type(operand.type);
    operand.role = operand.role == 'D' ? 'd' : 's';
  }
  if (operand.count_letter == 'E' && is_cube(instruction)) operand.count_letter = 'e';
  operand.condition.reset();
  return operand;
}

}  // namespace

void add_operand_lists(const Form& form, const Instruction& instruction, WordTexts words,
                       std::vector<OperandList>& lists) {
  const size_t first = lists.size();
  lists.push_back({.needs = &form.needs});
  for (const OperandForm& operand : form.operands) {
    const auto is_condition = [&operand](std::string_view word) { return operand.condition->takes(word); };
    if (operand.condition && std::ranges::none_of(words, is_condition)) continue;
    if (operand.count_letter == 'e' && is_cube(instruction)) continue;  // A cube takes no offsets.
    const OperandForm resolved = resolve(operand, instruction, words);
    for (size_t i = first, end = lists.size(); i < end; ++i) {
      if (operand.is_optional) lists.push_back(OperandList(lists[i]));
      lists[i].operands.push_back(resolved);
    }
  }
}

}  // namespace kernspect::ptx
