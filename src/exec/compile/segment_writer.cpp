#include "exec/compile/segment_writer.hpp"

#include "exec/compile/lower/lower.hpp"

namespace kernspect::jit {
namespace {

using exec::Slot;
using exec::Width;

// The parameters are those of SegmentCode.
constexpr std::string_view kFunction = R"(
define i32 @{name}(ptr noalias %rows, ptr noalias %mask, ptr noalias %windows, ptr noalias %frame,
                   i32 %first, i32 %end) nounwind "prefer-vector-width"="512" {{
entry:
  %from = zext i32 %first to i64
  %to = zext i32 %end to i64
  br label %vector
vector:
  %at = phi i64 [%from, %entry], [%after, %next]
  %bit_offset = lshr i64 %at, 3
  %word_offset = shl i64 %at, 2
  %long_offset = shl i64 %at, 3
  %own_mask = getelementptr i8, ptr %mask, i64 %bit_offset
  %lanes = load i{width}, ptr %own_mask, align 1
  %is_idle = icmp eq i{width} %lanes, 0
  br i1 %is_idle, label %next, label %body
{body}  br label %next
next:
  %after = add i64 %at, {width}
  %goes_on = icmp ult i64 %after, %to
  br i1 %goes_on, label %vector, label %done
done:
  ret i32 %end
stop:
  %stopped_at = trunc i64 %at to i32
  ret i32 %stopped_at
}}
)";

uint32_t bits_in(Slot slot) {
  if (slot.width == Width::Predicate) return 1;
  return slot.width == Width::Word ? 32 : 64;
}

}  // namespace

SegmentWriter::SegmentWriter(const Layout& specialised, const RowShapes& shapes, bool may_guess)
    : layout(specialised), code(specialised.width, may_guess), shapes_(shapes) {
  code.start_block("body");
  code.statement("{} = bitcast i{} {} to {}", kRunning, code.width, kLaneBits, code.vector_of({1}));
  const std::string wide = code.value("zext i{} {} to i64", code.width, kLaneBits);
  code.statement("{} = call i64 @llvm.cttz.i64(i64 {}, i1 true)", kFirstLane, wide);
}

void SegmentWriter::add(std::span<const exec::Op> ops) {
  for (; !ops.empty(); ops = ops.subspan(1)) {
    lower(*this, ops);
    for (const Slot slot : ops.front().last_uses) changed_.erase(slot.row);
  }
}

std::string SegmentWriter::finish(const std::string& name) {
  settle();
  for (const auto& [row, slot] : changed_) store(slot, held_.at(row));
  return fmt::format(kFunction, fmt::arg("name", name), fmt::arg("width", code.width),
                     fmt::arg("body", code.text()));
}

std::string SegmentWriter::place_of(Slot slot) {
  constexpr std::array kOffsets = {"%bit_offset", "%word_offset", "%long_offset"};
  return code.advance(code.advance("%rows", kOffsets[static_cast<size_t>(slot.width)]),
                      slot.row * layout.row_bytes);
}

Value SegmentWriter::load(Slot slot) {
  const uint32_t bits = bits_in(slot);
  static const RowShape kUnknown;
  const RowShape& shape = shapes_.contains(slot.row) ? shapes_.at(slot.row) : kUnknown;
  if (shape.constant) return make_constant(code, bits, *shape.constant);
  if (shape.is_in_lane_zero)
    return make_uniform(
        code, bits, code.value("load i{}, ptr {}", bits, code.advance("%rows", slot.row * layout.row_bytes)));

  const std::string place = place_of(slot);
  if (bits == 1) {
    const std::string word = code.value("load i{}, ptr {}, align 1", code.width, place);
    const Value value{&code, {1}, code.value("bitcast i{} {} to {}", code.width, word, code.vector_of({1}))};
    if (shape.stride != 0) return value;
    return guess_line(value, 0, code.value("icmp ne i{} {}, 0", code.width, lanes_where(value)));
  }
  Value value{&code, {bits}, code.value("load {}, ptr {}, align 32", code.vector_of({bits}), place)};
  if (!shape.stride) return value;
  const std::string lane =
      code.value("getelementptr i{}, ptr {}, i64 {}", bits, place, shape.is_proven ? "0" : kFirstLane);
  const std::string scalar = code.value("load i{}, ptr {}", bits, lane);
  if (!shape.is_proven) return guess_line(value, *shape.stride, scalar);
  if (shape.stride == 0) return make_uniform(code, bits, scalar);
  value.line = Line{scalar, *shape.stride};
  return value;
}

// Lanes that are not running keep what they have.
void SegmentWriter::store(Slot slot, const Value& value) {
  const std::string place = place_of(slot);
  if (slot.width == Width::Predicate) {
    const std::string old = code.value("load i{}, ptr {}, align 1", code.width, place);
    const std::string idle = code.value("xor i{} {}, -1", code.width, kLaneBits);
    const std::string kept = code.value("and i{} {}, {}", code.width, old, idle);
    const std::string word = code.value("or i{} {}, {}", code.width, kept, lanes_where(value));
    code.statement("store i{} {}, ptr {}, align 1", code.width, word, place);
    return;
  }
  const Value old{&code, value.type,
                  code.value("load {}, ptr {}, align 32", code.vector_of(value.type), place)};
  code.statement("store {}, ptr {}, align 32", select({&code, {1}, kRunning}, value, old).typed(), place);
}

Value SegmentWriter::read(Slot slot) {
  if (!held_.contains(slot.row)) {
    const exec::Op* recipe = shapes_.contains(slot.row) ? shapes_.at(slot.row).recipe : nullptr;
    held_.emplace(slot.row, recipe != nullptr ? make_constant(code, bits_in(slot), 0) : load(slot));
    if (recipe != nullptr) {
      lower(*this, {recipe, 1});
      changed_.erase(slot.row);
    }
  }
  const Value& value = held_.at(slot.row);
  return slot.is_negated ? ~value : value;
}

void SegmentWriter::write(Slot slot, const Value& value) {
  held_.insert_or_assign(slot.row, resize(value, bits_in(slot)));
  changed_[slot.row] = slot;
}

void SegmentWriter::require(const std::string& condition, Stop stop, const std::function<void()>& note) {
  if (condition == kTrue) return;
  const std::string failed = code.new_name();
  const std::string passed = code.new_name();
  code.statement("br i1 {}, label %{}, label %{}, !prof !{{!\"branch_weights\", i32 2000, i32 1}}", condition,
                 passed, failed);
  code.start_block(failed);
  code.statement("store i32 {}, ptr {}", static_cast<uint32_t>(stop),
                 code.advance("%frame", offsetof(Frame, stop)));
  if (note) note();
  code.statement("br label %stop");
  code.start_block(passed);
}

void SegmentWriter::avoid(const Value& condition) {
  avoided_ = avoided_ ? *avoided_ | condition : condition;
}

void SegmentWriter::settle() {
  if (avoided_) require(nowhere(*avoided_), Stop::RareValue);
  avoided_.reset();
}

}  // namespace kernspect::jit
