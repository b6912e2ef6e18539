#include "exec/compile/region_writer.hpp"

#include "exec/compile/block_writer.hpp"
#include "exec/compile/loops.hpp"
#include "exec/compile/region_function.hpp"

namespace kernspect::jit {
namespace {

using exec::Op;
using exec::Transfer;

using Frontier = std::set<uint32_t>;  // blocks, by their first operations

// What the attempts at one region have shown. Each fact only ever grows, so the attempts come to an end.
struct Lessons {
  Homes homes;
  std::set<uint32_t> checked_ops = {};
  std::map<uint32_t, Frontier> frontiers = {};  // by block

  size_t count() const {
    size_t total = checked_ops.size();
    for (const auto& [block, frontier] : frontiers) total += frontier.size();
    return total;
  }
};

class RegionWriter {
 public:
  RegionWriter(Plan& plan, const Region& region, const std::vector<Span>& loops, Lessons& lessons)
      : plan_(plan),
        region_(region),
        loops_(loops),
        lessons_(lessons),
        code_(region.width, plan.layout.vectors),
        context_{plan,          plan.shapes_for(region.width), code_,
                 lessons.homes, lessons.checked_ops,           code_.variable("i64")},
        spent_(code_.variable("i32")) {
    for (const Span block : region.blocks) {
      waiting_[block.first] = code_.variable(code_.mask_type());
      for (uint32_t at = block.first; at < block.end; ++at)
        has_collective_ |= op_at(at).collective.has_value();
    }
  }

  std::string write(const std::set<uint32_t>& doubted) {
    BlockWriter first(context_, true);
    enter(first, doubted);
    const bool is_in_loop =
        std::ranges::any_of(region_.blocks, [this](Span block) { return leads_to(block, region_.entry); });
    if (is_in_loop) {
      first.commit(plan_.flow.live_before(region_.entry), {});
      go_to(region_.entry, code_.running.bits, {});
    } else {
      write_block(first, region_.blocks.front());
    }
    for (const Span block : std::span(region_.blocks).subspan(is_in_loop ? 0 : 1)) {
      start_block(block.first);
      BlockWriter writer(context_, false);
      write_block(writer, block);
    }
    return as_function(code_);
  }

 private:
  const Op& op_at(uint32_t at) const { return plan_.program.ops[at]; }
  static std::string test_of(uint32_t block) { return fmt::format("test{}", block); }
  static std::string body_of(uint32_t block) { return fmt::format("block{}", block); }

  bool leads_to(Span block, uint32_t op) const {
    return std::ranges::any_of(plan_.flow.block_of(block.first).successors,
                               [&](uint32_t next) { return plan_.flow.blocks()[next].ops.first == op; });
  }

  std::string is_any(const std::string& lanes) {
    return code_.value("icmp ne i{} {}, 0", code_.width, lanes);
  }

  // A lane that runs alone is known to be running, which lets LLVM fold its masks.
  void run_for(const std::string& lanes) { code_.running = code_.lanes_of(code_.width == 1 ? "1" : lanes); }

  void enter(BlockWriter& first, const std::set<uint32_t>& doubted) {
    code_.start_block("start");
    const std::string lanes = load_lane_bits(code_, "%mask");
    code_.branch(is_any(lanes), "enter", "next");
    code_.start_block("enter");
    run_for(lanes);
    first.add_index_ops();
    const Flow::Block& block = plan_.flow.block_of(region_.entry);
    if (code_.width == 1 || block.ops.first != region_.entry) return;
    for (const auto& [row, shape] : context_.shapes.guessed[&block - plan_.flow.blocks().data()]) {
      if (lessons_.homes.is_read(row) && !doubted.contains(row)) first.assume(row, test_guess(row, shape));
    }
  }

  Value test_guess(uint32_t row, const Shape& shape) {
    const exec::Slot slot = plan_.flow.slot_of(row);
    Value line = load_line(code_, plan_.layout, slot, shape);
    std::string holds = nowhere(compare("ne", load_row(code_, plan_.layout, slot), line));
    if (const Value others = line.integer(~shape.start_bits); others.constant != 0) {
      const Value start = make_uniform(code_, line.type.bits, line.scalar());
      holds = code_.both(holds, compare("eq", start & others, line.integer(0)).scalar());
    }
    const std::string passed = code_.new_name();
    const std::string failed = code_.new_name();
    code_.branch(holds, passed, failed, Odds::Likely);
    code_.start_block(failed);
    record_departure(code_, {Leaving::WrongGuess, row});
    code_.jump("next");
    code_.start_block(passed);
    return line;
  }

  std::string alive_words() {
    return code_.value("load ptr, ptr {}", code_.advance(kFrame, offsetof(Frame, alive)));
  }

  // Requires: there is at least one of `lanes`.
  void leave(BlockWriter& writer, const std::string& lanes, Leaving why, uint32_t op) {
    const Lanes before = code_.running;
    if (lanes != before.bits) run_for(lanes);
    if (why != Leaving::Finish) writer.save(plan_.flow.live_before(op));
    // The lanes that go on must not wait for these.
    if (why == Leaving::Finish && has_collective_) store_lane_bits(code_, alive_words(), "0", lanes);
    record_departure(code_, {why, op});
    code_.running = before;
  }

  // Goes on with the lowest of `candidates` that has lanes.
  void go_on(Frontier candidates, bool has_lanes = false) {
    if (candidates.empty()) return code_.jump("next");
    const uint32_t lowest = candidates.extract(candidates.begin()).value();
    lessons_.frontiers[lowest].merge(candidates);
    code_.jump(has_lanes ? body_of(lowest) : test_of(lowest));
  }

  void add_waiting(uint32_t block, const std::string& lanes, Frontier& frontier) {
    const bool is_first = frontier.insert(block).second;
    const std::string& place = waiting_.at(block);
    const std::string all = is_first
                                ? lanes
                                : code_.value("or i{} {}, {}", code_.width,
                                              code_.value("load i{}, ptr {}", code_.width, place), lanes);
    code_.statement("store i{} {}, ptr {}", code_.width, all, place);
  }

  // Requires: there is at least one of `lanes`.
  void go_to(uint32_t block, const std::string& lanes, Frontier frontier) {
    add_waiting(block, lanes, frontier);
    const bool is_lowest = *frontier.begin() == block;
    go_on(std::move(frontier), is_lowest);
  }

  void start_block(uint32_t block) {
    const std::string& place = waiting_.at(block);
    const std::string skipped = code_.new_name();
    code_.start_block(test_of(block));
    code_.branch(is_any(code_.value("load i{}, ptr {}", code_.width, place)), body_of(block), skipped);
    code_.start_block(skipped);
    go_on(lessons_.frontiers[block]);
    code_.start_block(body_of(block));
    run_for(code_.value("load i{}, ptr {}", code_.width, place));
    code_.statement("store i{} 0, ptr {}", code_.width, place);
  }

  // Returns an i1 that is true if all the living lanes that `op` waits for are running it.
  std::string are_members_here(BlockWriter& writer, const Op& op) {
    const std::string lanes = op.guard ? lanes_where(writer.read(*op.guard)) : code_.running.bits;
    const std::string others = code_.value("xor i32 {}, -1", lanes);
    const Value absent =
        make_uniform(code_, 32, code_.value("and i32 {}, {}", load_lane_bits(code_, alive_words()), others));
    const std::optional<exec::Slot> members = op.collective.value_or(exec::Collective{}).members;
    const Value missed = members ? resize(writer.read(*members), 32) & absent : absent;
    const Value is_waiting = compare("ne", missed, missed.integer(0));
    return nowhere(op.guard ? is_waiting & writer.read(*op.guard) : is_waiting);
  }

  bool waits_for_whole_warp(const Op& op) const {
    const std::optional<exec::Slot> members = op.collective.value_or(exec::Collective{}).members;
    if (op.guard || !members) return !op.guard;
    const auto fixed = context_.shapes.fixed.find(members->row);
    return fixed != context_.shapes.fixed.end() && fixed->second.constant == exec::kWholeWarp;
  }

  // Lanes that have to wait for others at a collective do so in the scheduler.
  void write_straight_code(BlockWriter& writer, Span ops, const Frontier& frontier) {
    uint32_t written = ops.first;
    for (uint32_t at = ops.first; at < ops.end; ++at) {
      if (!op_at(at).collective) continue;
      writer.add({std::exchange(written, at), at});
      const std::string present = code_.new_name();
      const std::string absent = code_.new_name();
      code_.branch(are_members_here(writer, op_at(at)), present, absent, Odds::Likely);
      code_.start_block(absent);
      leave(writer, code_.running.bits, Leaving::Jump, at);
      go_on(frontier);
      code_.start_block(present);
      if (waits_for_whole_warp(op_at(at))) break;
    }
    writer.add({written, ops.end});
  }

  void commit(BlockWriter& writer, Span block, const Frontier& frontier) {
    RowSet live;
    for (const uint32_t successor : plan_.flow.block_of(block.first).successors) {
      const Flow::Block& next = plan_.flow.blocks()[successor];
      RowSet united;
      std::ranges::set_union(live, next.live, std::back_inserter(united));
      if (region_.starts_block(next.ops.first)) live = std::move(united);
    }
    std::set<uint32_t> waited_for;
    for (const uint32_t waiting : frontier)
      std::ranges::copy(plan_.flow.block_of(waiting).live, std::inserter(waited_for, waited_for.end()));
    writer.commit(live, waited_for);
  }

  void spend_budget(BlockWriter& writer, Span loop, const std::string& lanes, const Frontier& frontier) {
    const Trip trip = measure_trip(plan_, region_, loop);
    const std::string yields = must_yield(code_, trip, spent_, context_.polled);
    const std::string stays = code_.new_name();
    const std::string leaves = code_.new_name();
    code_.branch(yields, leaves, stays, Odds::Unlikely);
    code_.start_block(leaves);
    leave(writer, lanes, trip.polls ? Leaving::Polling : Leaving::LongLoop, loop.first);
    go_on(frontier);
    code_.start_block(stays);
  }

  Leaving reason_to_leave_for(uint32_t op) const {
    return op_at(op).transfer == Transfer::Exit && !op_at(op).guard ? Leaving::Finish : Leaving::Jump;
  }

  // Sends `lanes` from `block` to `target`, which is nothing for lanes that exit.
  // Requires: there is at least one of `lanes`.
  void send(BlockWriter& writer, Span block, std::optional<uint32_t> target, const std::string& lanes,
            const Frontier& frontier) {
    if (!target || !region_.starts_block(*target)) {
      leave(writer, lanes, target ? reason_to_leave_for(*target) : Leaving::Finish, target.value_or(0));
      return go_on(frontier);
    }
    for (const Span loop : loops_) {
      if (loop.first == target && loop.end == block.end) spend_budget(writer, loop, lanes, frontier);
    }
    go_to(*target, lanes, frontier);
  }

  void write_branch(BlockWriter& writer, Span block, std::optional<uint32_t> target, const Value& condition,
                    Frontier frontier) {
    const std::string yes = code_.new_name();
    const std::string no = code_.new_name();
    if (condition.is_uniform()) {
      code_.branch(condition.scalar(), yes, no);
      code_.start_block(yes);
      send(writer, block, target, code_.running.bits, frontier);
      code_.start_block(no);
      return send(writer, block, block.end, code_.running.bits, frontier);
    }
    // The lanes for the later way are set aside, and the others go on.
    const std::string taken = lanes_where(condition);
    const std::string rest = code_.value("xor i{} {}, {}", code_.width, code_.running.bits, taken);
    const bool goes_back = target && *target < block.end;
    const std::optional<uint32_t> later = goes_back ? block.end : target;
    const std::string& aside = goes_back ? rest : taken;
    if (later && region_.starts_block(*later)) {
      add_waiting(*later, aside, frontier);
    } else {
      code_.when(is_any(aside), [&] {
        leave(writer, aside, later ? reason_to_leave_for(*later) : Leaving::Finish, later.value_or(0));
      });
    }
    code_.branch(is_any(goes_back ? taken : rest), yes, no);
    code_.start_block(yes);
    send(writer, block, goes_back ? target : block.end, goes_back ? taken : rest, frontier);
    code_.start_block(no);
    go_on(frontier);
  }

  void write_block(BlockWriter& writer, Span block) {
    // Only loops thin a vector out enough for this to be worth counting.
    if (!loops_.empty() && !region_.needs_whole_warps && code_.width > 1) count_waste(code_, block.size());
    const Frontier frontier = lessons_.frontiers[block.first];
    const Op& last = op_at(block.end - 1);
    const bool branches = last.transfer == Transfer::Jump || last.transfer == Transfer::Exit;
    write_straight_code(writer, {block.first, block.end - (branches ? 1 : 0)}, frontier);
    if (last.ends_launch() && !last.guard) return code_.jump("fault");
    const std::optional<Value> condition =
        branches && last.guard ? std::optional(writer.read(*last.guard)) : std::nullopt;
    commit(writer, block, frontier);
    std::optional<uint32_t> target = branches ? std::nullopt : std::optional(block.end);
    if (last.transfer == Transfer::Jump) target = last.targets[0];
    if (condition) return write_branch(writer, block, target, *condition, frontier);
    send(writer, block, target, code_.running.bits, frontier);
  }

  const Plan& plan_;
  const Region& region_;
  const std::vector<Span>& loops_;
  Lessons& lessons_;
  Code code_;
  RegionContext context_;
  std::string spent_;                        // a variable, of the budget
  std::map<uint32_t, std::string> waiting_;  // by block, a variable with the lanes that wait for it
  bool has_collective_ = false;
};

}  // namespace

std::string write_region(Plan& plan, Region region, const Experience& experience) {
  if (experience.is_sparse) region.width = 1;
  const std::vector<Span> loops = find_loops(plan, region);
  Lessons lessons{Homes(plan, region, loops)};
  while (true) {
    const size_t known = lessons.count();
    lessons.homes.start_attempt();
    std::string text = RegionWriter(plan, region, loops, lessons).write(experience.doubted);
    if (!lessons.homes.has_changed() && lessons.count() == known) return text;
  }
}

}  // namespace kernspect::jit
