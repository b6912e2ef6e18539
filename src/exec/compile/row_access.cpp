#include "exec/compile/row_access.hpp"

namespace kernspect::jit {
namespace {

using exec::Slot;
using exec::Width;

// Returns a pointer to the current vector's part of the row, or for a predicate to the start of the row.
std::string place_of(Code& code, const Layout& layout, Slot slot) {
  constexpr std::array kStarts = {"%rows", "%words", "%longs"};
  return code.advance(kStarts[static_cast<size_t>(slot.width)], slot.row * layout.row_bytes);
}

std::string word_of_warp(Code& code, const std::string& words) {
  return code.value("getelementptr i32, ptr {}, i64 %warp", words);
}

}  // namespace

uint32_t bits_in(Slot slot) {
  if (slot.width == Width::Predicate) return 1;
  return slot.width == Width::Word ? 32 : 64;
}

std::string load_lane_bits(Code& code, const std::string& words) {
  std::string word = code.value("load i32, ptr {}", word_of_warp(code, words));
  if (code.width == exec::kWarpSize) return word;
  return code.resize(code.value("lshr i32 {}, %in_warp", word), 32, code.width);
}

void store_lane_bits(Code& code, const std::string& words, const std::string& bits,
                     const std::string& lanes) {
  const auto in_word = [&code](const std::string& own) {
    if (code.width == exec::kWarpSize) return own;
    return code.value("shl i32 {}, %in_warp", code.resize(own, code.width, 32));
  };
  const std::string place = word_of_warp(code, words);
  const std::string old = code.value("load i32, ptr {}", place);
  const std::string differences = code.value("xor i32 {}, {}", old, in_word(bits));
  const std::string changes = code.value("and i32 {}, {}", differences, in_word(lanes));
  code.statement("store i32 {}, ptr {}", code.value("xor i32 {}, {}", old, changes), place);
}

Value load_row(Code& code, const Layout& layout, Slot slot) {
  const Element type{bits_in(slot)};
  const std::string place = place_of(code, layout, slot);
  if (code.width == 1) {
    return make_uniform(
        code, type.bits,
        type.bits == 1 ? load_lane_bits(code, place) : code.value("load i{}, ptr {}", type.bits, place));
  }
  if (type.bits > 1)
    return {&code, type, code.value("load {}, ptr {}, align 32", code.vector_of(type), place)};
  return make_predicate(code, load_lane_bits(code, place));
}

Value load_line(Code& code, const Layout& layout, Slot slot, const Shape& shape) {
  const uint32_t bits = bits_in(slot);
  if (bits == 1 || shape.may_wrap()) return recover_line(load_row(code, layout, slot), shape);
  const std::string place = code.value("getelementptr i{}, ptr {}, i64 {}", bits,
                                       place_of(code, layout, slot), code.running.lowest);
  const std::string first = code.value("load i{}, ptr {}", bits, place);
  if (shape.stride == 0) return make_line(code, bits, {shape, first});
  const std::string distance = code.value("mul i64 {}, {}", code.running.lowest, shape.stride);
  return make_line(code, bits,
                   {shape, code.value("sub i{} {}, {}", bits, first, code.resize(distance, 64, bits))});
}

// A fixed row has its value in lanes that are not running too, so the vector's first lane serves.
Value load_fixed_row(Code& code, const Layout& layout, Slot slot, const FixedRow& row) {
  const uint32_t bits = bits_in(slot);
  if (row.constant) return make_constant(code, bits, *row.constant);
  if (!row.shape) return load_row(code, layout, slot);
  if (row.shape->start_bits == 0 && !row.shape->may_wrap()) return make_line(code, bits, {*row.shape, "0"});
  if (bits == 1 || row.shape->may_wrap()) return load_line(code, layout, slot, *row.shape);
  const std::string place =
      row.is_in_lane_zero ? code.advance("%rows", slot.row * layout.row_bytes) : place_of(code, layout, slot);
  return make_line(code, bits, {*row.shape, code.value("load i{}, ptr {}", bits, place)});
}

void store_row(const Layout& layout, Slot slot, const Value& value) {
  Code& code = *value.code;
  const std::string place = place_of(code, layout, slot);
  if (slot.width == Width::Predicate)
    return store_lane_bits(code, place, lanes_where(value), code.running.bits);
  if (code.width == 1)
    return code.statement("store i{} {}, ptr {}", value.type.bits, in_lane(value, "0"), place);
  // A masked store would keep a load that follows it waiting.
  const Value blended = select({&code, {1}, code.running.vector}, {&code, value.type, value.name()},
                               load_row(code, layout, slot));
  code.statement("store {}, ptr {}, align 32", blended.typed(), place);
}

}  // namespace kernspect::jit
