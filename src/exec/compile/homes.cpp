#include "exec/compile/homes.hpp"

#include <algorithm>

#include "exec/compile/row_access.hpp"

namespace kernspect::jit {
namespace {

using exec::Slot;

// Returns the rows that are live where lanes enter the region or, in the usual way, leave it.
std::set<uint32_t> find_crossing_rows(const Plan& plan, const Region& region) {
  const RowSet entering = plan.flow.live_before(region.entry);
  std::set<uint32_t> rows(entering.begin(), entering.end());
  for (const Span block : region.blocks) {
    for (const uint32_t successor : plan.flow.block_of(block.first).successors) {
      const Flow::Block& next = plan.flow.blocks()[successor];
      if (!region.starts_block(next.ops.first)) rows.insert(next.live.begin(), next.live.end());
    }
  }
  return rows;
}

// Predicates are kept as integers, since only AVX-512 has vectors of bits.
std::string type_of_vector(const Code& code, uint32_t bits) {
  return bits == 1 ? code.mask_type() : code.vector_of({bits});
}

}  // namespace

Homes::Homes(const Plan& plan, const Region& region, const std::vector<Span>& loops)
    : better_in_rows_(find_crossing_rows(plan, region)) {
  std::set<uint32_t> interpreted;
  for (const Span block : region.blocks) {
    const bool is_in_loop =
        std::ranges::any_of(loops, [block](Span loop) { return loop.holds(block.first); });
    for (uint32_t at = block.first; at < block.end; ++at) {
      const exec::Op& op = plan.program.ops[at];
      const bool is_interpreted = !plan.is_lowered[at] && op.transfer == exec::Transfer::Next;
      for_each_source(op, [this](Slot slot) { read_.insert(slot.row); });
      for (const Slot slot : op.out) {
        written_.insert(slot.row);
        if (is_in_loop) better_in_rows_.erase(slot.row);
        if (is_interpreted) interpreted.insert(slot.row);
      }
    }
  }
  better_in_rows_.merge(interpreted);
}

void Homes::start_attempt() {
  variables_.clear();
  has_changed_ = false;
}

void Homes::admit(uint32_t row, const std::optional<Shape>& shape, bool has_one_nan) {
  if (!has_one_nan && with_exact_bits_.insert(row).second) has_changed_ = true;
  const auto [known, is_new] = shapes_.try_emplace(row, shape);
  const std::optional<Shape> united = unite(known->second, shape);
  if (!is_new && united == known->second) return;
  known->second = united;
  variables_.erase(row);
  has_changed_ = true;
}

bool Homes::is_its_row(uint32_t row) const {
  const auto known = shapes_.find(row);
  return known != shapes_.end() && !known->second && better_in_rows_.contains(row);
}

bool Homes::is_variable(uint32_t row) const {
  return shapes_.contains(row) && !is_its_row(row);
}

const Homes::Variable& Homes::variable_of(Code& code, Slot slot) {
  const auto [entry, is_new] = variables_.try_emplace(slot.row);
  if (!is_new) return entry->second;
  const std::optional<Shape>& shape = shapes_.at(slot.row);
  entry->second.value =
      code.variable(shape ? Element{bits_in(slot)}.name() : type_of_vector(code, bits_in(slot)));
  if (shape && shape->may_wrap()) entry->second.room = code.variable("i32");
  return entry->second;
}

Value Homes::load(Code& code, Slot slot) {
  const uint32_t bits = bits_in(slot);
  const Variable& variable = variable_of(code, slot);
  if (const std::optional<Shape>& shape = shapes_.at(slot.row)) {
    Line line{*shape, code.value("load i{}, ptr {}", bits, variable.value)};
    if (shape->may_wrap()) line.room = code.value("load i32, ptr {}", variable.room);
    return make_line(code, bits, line);
  }
  const std::string held = code.value("load {}, ptr {}", type_of_vector(code, bits), variable.value);
  if (!with_exact_bits_.contains(slot.row)) return with_one_nan({&code, {bits}, held});
  return bits == 1 ? make_predicate(code, held) : Value{&code, {bits}, held};
}

void Homes::store(Slot slot, const Value& value, bool keeps_others) {
  Code& code = *value.code;
  const uint32_t bits = bits_in(slot);
  const Variable& variable = variable_of(code, slot);
  if (shapes_.at(slot.row) && value.line) {
    code.statement("store i{} {}, ptr {}", bits, value.line->start, variable.value);
    if (!variable.room.empty()) code.statement("store i32 {}, ptr {}", value.line->room, variable.room);
    return;
  }
  const bool is_exact = with_exact_bits_.contains(slot.row);
  Value kept = is_exact ? value : value.with_any_nan();
  if (keeps_others)
    kept = select(make_predicate(code, code.running.bits), kept, load(code, slot).with_any_nan());
  const std::string held = bits == 1 ? lane_bits_of(kept) : kept.name();
  code.statement("store {} {}, ptr {}", type_of_vector(code, bits), held, variable.value);
}

}  // namespace kernspect::jit
