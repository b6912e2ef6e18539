#include "exec/compile/block_writer.hpp"

#include "exec/compile/frame.hpp"

namespace kernspect::jit {
namespace {

using exec::Op;
using exec::Slot;

// A stretch has at most this many operations, since it keeps its first values alive until it ends, which
// takes registers.
constexpr uint32_t kLongestStretch = 48;

// Returns the value after the usual way and the replay have met.
// Requires: if `usual` is a line, `replayed` is one of the same shape.
Value merge(const Value& usual, const std::string& usual_block, const Value& replayed,
            const std::string& block) {
  Code& code = *usual.code;
  const auto phi = [&](const std::string& type, const std::string& a, const std::string& b) {
    return code.phi(type, {{a, usual_block}, {b, block}});
  };
  if (usual.line && replayed.line) {
    Line line{usual.line->shape, phi(usual.type.name(), usual.line->start, replayed.line->start)};
    if (line.shape.may_wrap()) line.room = phi("i32", usual.line->room, replayed.line->room);
    return make_line(code, usual.type.bits, line);
  }
  if (usual.width() == 1)
    return make_predicate(code, phi(code.mask_type(), usual.lane_bits, replayed.lane_bits));
  const std::string type = code.vector_of(usual.type);
  Value merged{&code, usual.type, phi(type, usual.vector, replayed.vector)};
  if (!usual.any_nan.empty()) merged.any_nan = phi(type, usual.any_nan, replayed.vector);
  merged.has_one_nan = usual.has_one_nan;
  return merged;
}

}  // namespace

BlockWriter::BlockWriter(RegionContext& context, bool is_first)
    : Operands(context.plan, context.code), context_(context), is_first_(is_first) {}

Value BlockWriter::fetch(Slot slot) {
  if (const auto index = context_.index_values.find(slot.row); index != context_.index_values.end())
    return index->second;
  if (const auto fixed = context_.shapes.fixed.find(slot.row); fixed != context_.shapes.fixed.end())
    return load_fixed_row(code, plan.layout, slot, fixed->second);
  const bool is_in_variable = !held_.contains(slot.row) && !is_first_ && context_.homes.is_variable(slot.row);
  return is_in_variable ? context_.homes.load(code, slot) : load_row(code, plan.layout, slot);
}

bool BlockWriter::is_in_row(uint32_t row) const {
  if (plan.flow.is_fixed(row)) return true;
  if (const auto held = held_.find(row); held != held_.end()) return held->second.is_in_row;
  return is_first_ || !context_.homes.is_variable(row) || !context_.homes.is_written(row);
}

Value BlockWriter::read(Slot slot) {
  const auto held = held_.find(slot.row);
  std::optional<Value> value = held != held_.end() ? held->second.value : std::nullopt;
  if (!value) {
    const bool was_in_row = is_in_row(slot.row);
    value = fetch(slot);
    Held& kept = held_[slot.row];
    kept = {value, was_in_row, kept.is_changed};
  }
  return slot.is_negated ? ~*value : *value;
}

void BlockWriter::write(Slot slot, const Value& value) {
  Value kept = resize(value, bits_in(slot));
  if (code.width == 1 && !kept.line) kept.line = Line{{}, in_lane(kept, "0")};
  if (code.width == 1) kept.indexed.reset();
  held_[slot.row] = {kept, false, true};
}

void BlockWriter::require(const std::string& condition) {
  if (condition == kTrue) return;
  context_.checked_ops.insert(at_);
  if (!stretch_) return;  // The next attempt will put this operation in a stretch.
  if (stretch_->replay.empty()) stretch_->replay = code.new_name();
  const std::string passed = code.new_name();
  code.branch(condition, passed, stretch_->replay, Odds::Likely);
  code.start_block(passed);
}

void BlockWriter::avoid(const Value& condition) {
  context_.checked_ops.insert(at_);
  if (stretch_) stretch_->avoided = stretch_->avoided ? *stretch_->avoided | condition : condition;
}

void BlockWriter::settle() {
  if (!stretch_) return;
  if (const std::optional<Value> avoided = std::exchange(stretch_->avoided, std::nullopt))
    require(nowhere(*avoided));
}

void BlockWriter::note_poll(const std::string& place) {
  const std::string before = code.value("load i64, ptr {}", context_.polled);
  const std::string own = code.value("add i64 {}, {}", place, code.running.wide);
  code.statement("store i64 {}, ptr {}", code.value("add i64 {}, {}", before, own), context_.polled);
}

void BlockWriter::add_index_ops() {
  for (const Op& op : plan.program.index_ops) {
    lower(*this, {&op, 1});
    context_.index_values.insert_or_assign(op.out[0].row, read(op.out[0]));
    held_.erase(op.out[0].row);
  }
}

void BlockWriter::put_in_row(uint32_t row) {
  if (is_in_row(row)) return;
  store_row(plan.layout, plan.flow.slot_of(row), read(plan.flow.slot_of(row)));
  held_[row].is_in_row = true;
}

// Writes a call that interprets `ops`. Afterwards their results are in their rows, and nowhere else.
void BlockWriter::call_interpreter(Span ops) {
  for (uint32_t at = ops.first; at < ops.end; ++at) {
    const Op& op = plan.program.ops[at];
    for_each_source(op, [this](Slot slot) { put_in_row(slot.row); });
    if (op.polls) note_poll("0");
    for (const Slot slot : op.out) {
      if (op.guard && contains(plan.flow.live_after(at), slot.row)) put_in_row(slot.row);
      held_[slot.row] = {std::nullopt, true, true};
    }
  }
  const std::string function =
      code.value("load ptr, ptr {}", code.advance(kFrame, offsetof(Frame, interpret)));
  const std::string outcome =
      code.value("call i32 {}(ptr {}, i32 {}, i32 {}, i32 %first_lane, i32 {})", function, kFrame, ops.first,
                 ops.end, code.resize(code.running.bits, code.width, 32));
  const std::string passed = code.new_name();
  code.branch(code.value("icmp eq i32 {}, 0", outcome), passed, "fault", Odds::Likely);
  code.start_block(passed);
}

// Calls the interpreter, and forgets the vectors that are also in their rows. No vector register survives a
// call, so those are better loaded again than spilled.
void BlockWriter::interpret(Span ops) {
  call_interpreter(ops);
  for (auto& [row, held] : held_) {
    if (held.is_in_row && held.value && !held.value->line) held.value.reset();
  }
}

// Returns the end of the stretch that starts at `first`. It reaches to the last operation with a check that
// it can take in.
uint32_t BlockWriter::end_of_stretch(uint32_t first, uint32_t end) const {
  uint32_t last = first;
  for (uint32_t at = first; at < std::min(end, first + kLongestStretch); ++at) {
    const Op& op = plan.program.ops[at];
    if (!plan.is_lowered[at]) break;
    if (context_.checked_ops.contains(at)) last = at;
    if (writes_memory(op)) break;
  }
  return last + 1;
}

void BlockWriter::lower_one(uint32_t at, uint32_t end) {
  at_ = at;
  lower(*this, std::span(plan.program.ops).subspan(at, end - at));
}

void BlockWriter::add_stretch(Span ops) {
  stretch_ = Stretch{ops, "", held_};
  for (uint32_t at = ops.first; at < ops.end; ++at) lower_one(at, ops.end);
  settle();
  checked.clear();
  loaded.clear();
  const Stretch stretch = *std::exchange(stretch_, std::nullopt);
  if (!stretch.replay.empty()) add_replay(stretch);
}

void BlockWriter::add_replay(const Stretch& stretch) {
  const RowSet live = plan.flow.live_after(stretch.ops.end - 1);
  std::map<uint32_t, Value> results;
  for (const Op& op : std::span(plan.program.ops).subspan(stretch.ops.first, stretch.ops.size())) {
    for (const Slot slot : op.out) {
      if (contains(live, slot.row)) results.insert_or_assign(slot.row, read(slot));
    }
  }
  for (auto& [row, value] : results) {
    if (value.indexed) value = value.as_vector();
    if (value.width() == 1 && !value.line) value = make_predicate(code, lane_bits_of(value));
  }
  const std::string usual_block = code.block();
  const std::string after = code.new_name();
  code.jump(after);

  code.start_block(stretch.replay);
  held_ = stretch.held;
  call_interpreter(stretch.ops);
  std::map<uint32_t, Value> replayed;
  for (const auto& [row, value] : results) {
    const Slot slot = plan.flow.slot_of(row);
    replayed.emplace(row, value.line ? load_line(code, plan.layout, slot, value.line->shape)
                                     : load_row(code, plan.layout, slot));
  }
  const std::string replay_block = code.block();
  code.jump(after);

  code.start_block(after);
  held_ = stretch.held;
  for (const auto& [row, value] : results)
    held_[row] = {value.constant ? value : merge(value, usual_block, replayed.at(row), replay_block), false,
                  true};
}

// A value that is bound for its row goes there as soon as it is final, which frees its registers.
void BlockWriter::store_finished_rows(Span ops, uint32_t end) {
  const std::span<const Op> all = plan.program.ops;
  for (const Op& op : all.subspan(ops.first, ops.size())) {
    for (const Slot slot : op.out) {
      const auto writes_it = [slot](const Op& later) {
        return std::ranges::count(later.out, slot.row, &Slot::row) != 0;
      };
      if (context_.homes.is_its_row(slot.row) &&
          std::ranges::none_of(all.subspan(ops.end, end - ops.end), writes_it) &&
          contains(plan.flow.live_after(end - 1), slot.row))
        put_in_row(slot.row);
    }
  }
}

void BlockWriter::add(Span ops) {
  for (Span next{ops.first, ops.first + 1}; next.first < ops.end; next = {next.end, next.end + 1}) {
    if (!plan.is_lowered[next.first]) {
      while (next.end < ops.end && !plan.is_lowered[next.end]) ++next.end;
      interpret(next);
    } else if (context_.checked_ops.contains(next.first)) {
      next.end = end_of_stretch(next.first, ops.end);
      add_stretch(next);
    } else {
      lower_one(next.first, next.end);
    }
    store_finished_rows(next, ops.end);
  }
}

void BlockWriter::commit(const RowSet& live, const std::set<uint32_t>& waited_for) {
  Homes& homes = context_.homes;
  for (const uint32_t row : live) {
    const auto held = held_.find(row);
    const bool is_changed = held != held_.end() && held->second.is_changed;
    if (!is_changed && !(is_first_ && (homes.is_read(row) || homes.is_written(row)))) continue;
    const std::optional<Value> value = held != held_.end() ? held->second.value : std::nullopt;
    std::optional<Shape> shape = value ? value->shape() : std::nullopt;
    if (code.width == 1 && !shape) shape = Shape{};
    homes.admit(row, waited_for.contains(row) ? std::nullopt : shape, value && value->has_one_nan);
    if (homes.is_variable(row)) {
      homes.store(plan.flow.slot_of(row), read(plan.flow.slot_of(row)), waited_for.contains(row));
    } else {
      put_in_row(row);
    }
  }
}

// `held_` is restored afterwards, because other lanes may go on from here, and their values have not been
// saved.
void BlockWriter::save(const RowSet& live) {
  const std::map<uint32_t, Held> before = held_;
  for (const uint32_t row : live) put_in_row(row);
  held_ = before;
}

}  // namespace kernspect::jit
