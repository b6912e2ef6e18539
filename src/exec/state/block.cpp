#include "exec/state/block.hpp"

#include <cstring>

#include "exec/state/special_registers.hpp"

namespace kernspect::exec {
namespace {

// Returns true if `op` may run before spread_index() has given every lane the block's index. A return reads
// registers, but it is safe too, because the call that led to it has already spread the index.
bool may_run_without_index(const Op& op) {
  if (op.transfer == Transfer::Exit || op.transfer == Transfer::Return || op.source == nullptr) return true;
  if (op.barrier) return op.barrier->is_plain();
  return op.transfer == Transfer::Jump;
}

}  // namespace

Block::Block(Launch& shared, const Actions& bound, Cluster& peers)
    : launch(shared),
      program(shared.program),
      actions(bound),
      cluster(peers),
      rank(peers.add(*this)),
      warps(warps_in(shared.shape.block.volume())),
      registers(program.rows, warps),
      memory(shared, registers, peers, rank, warps * kWarpSize, [this](const Stray& stray) { warn(stray); }),
      waits(*this),
      call_stacks(program.moves_stack ? warps * kWarpSize : 0),
      fixed_accesses(program.fixed_accesses) {
  for (uint32_t lane = 0; lane < launch.shape.block.volume(); ++lane)
    all_lanes_.warps[lane / kWarpSize] |= 1U << lane % kWarpSize;
  for (const auto& [slot, value] : program.constants) registers.fill(slot, warps, value);
  for (const SpecialSlot& special : program.specials) {
    all_lanes_.for_each([&](uint32_t lane) {
      registers.write(special.slot, lane, special_value(launch, special, rank, lane));
    });
    if (special.special == ptx::Special::Ctaid) index_rows_.push_back(special);
  }
  registers.fill(program.stack_top, warps, program.kernel->frame_size);
  for (size_t i = 0; i < program.prologue.size(); ++i) actions.prologue[i].run(program.prologue[i], *this);
  if (launch.observer != nullptr) observer = launch.observer->watch(*this);
}

void Block::start(uint64_t number) {
  const bool is_next_in_row = number == number_ + 1 && index_.x + 1 < launch.shape.grid.x;
  if (is_next_in_row) {
    ++index_.x;  // This saves the divisions in position_in.
  } else {
    index_ = position_in(launch.shape.grid, number);
  }
  number_ = number;
  for (const SpecialSlot& special : index_rows_)
    registers.write(special.slot, 0, axis_of(index_, special.axis));
  is_index_spread_ = false;
  if (program.moves_stack) {
    registers.fill(program.frame, warps, 0);
    registers.fill(program.stack_top, warps, program.kernel->frame_size);
    for (std::vector<uint64_t>& stack : call_stacks) stack.clear();
  }
  memory.start_block();
  tensor_memory.start_block();
  waits.start_block();
  scheduler.start(program.kernel->entry, all_lanes_, warps);
  if (observer) observer->start_block();
}

// Compiled code reads the block's index from lane 0. The other lanes, and what follows from it, are written
// only if the interpreter has work in this block.
void Block::spread_index() {
  for (const SpecialSlot& special : index_rows_) {
    const uint32_t value = axis_of(index_, special.axis);
    if (registers.read(special.slot, 1) != value) registers.fill(special.slot, warps, value);
  }
  active_ = &all_lanes_;
  first_active_warp_ = 0;
  active_warps_ = warps;
  for (size_t i = 0; i < program.index_ops.size(); ++i) actions.index_ops[i].run(program.index_ops[i], *this);
  work += program.index_ops.size() * warps;
  is_index_spread_ = true;
}

// Triton gives some instructions a shared address where the ISA asks for a generic one, so both are accepted.
SharedPlace Block::reach_shared(uint64_t address, uint64_t size, uint64_t alignment, Access access,
                                uint32_t lane) {
  if (address > UINT32_MAX && window_around(address) != kSharedWindow)
    throw Fault{FindingKind::BadAccess, lane,
                fmt::format("{:#x} must be in shared memory, but is not", address)};
  uint8_t* host = memory.resolve({Space::ClusterShared, access}, address, size, alignment, lane);
  const uint32_t owner = rank_in(address);
  return {&cluster.block(owner), static_cast<uint32_t>(address - start_of_rank(owner)), host};
}

Block& Block::peer(uint32_t lane) const {
  if ((rank ^ 1) >= cluster.size())
    throw Fault{FindingKind::Sync, lane,
                ".cta_group::2 needs a pair of blocks, so launch in clusters of an even size"};
  Block& other = cluster.block(rank ^ 1);
  if (other.scheduler.is_finished())
    throw Fault{FindingKind::UseAfterFree, lane, "the other block of this pair has exited"};
  return other;
}

uint64_t Block::footprint() const {
  return program.rows * Registers::row_bytes(warps) + memory.shared().size +
         program.kernel->frame_size * warps * kWarpSize + 2 * sizeof(Window) * program.origins.size();
}

void Block::note_poll(const Op& op, uint64_t address) {
  const uint32_t lane = active().first();
  if (is_audited_) std::tie(poll_op_, poll_lane_, poll_lanes_) = std::tuple(&op, lane, active().count());
  if (has_short_addresses(op.space) || window_around(address) == kSharedWindow) {
    scheduler.note_poll();
  } else {
    scheduler.note_global_poll(address + (op.out.empty() ? 0 : registers.read(op.out[0], lane)));
  }
}

void Block::start_audit() {
  is_audited_ = true;
  poll_op_ = nullptr;
  vain_waits_.clear();
  memory.start_audit();
}

BlockMemory::Footprint Block::end_audit() {
  is_audited_ = false;
  return memory.end_audit();
}

Digest Block::digest_of_state() {
  const auto of_bytes = [](const void* bytes, size_t size) {
    return digest_of({static_cast<const char*>(bytes), size});
  };
  Digest all = combine(of_bytes(registers.bytes(), program.rows * Registers::row_bytes(warps)),
                       combine(digest_of(waits.state()), {clock}));
  all_lanes_.for_each([&](uint32_t lane) {
    all = combine(all, of_bytes(memory.local(lane), registers.read(program.stack_top, lane)));
    if (program.moves_stack)
      all = combine(all, of_bytes(call_stacks[lane].data(), call_stacks[lane].size() * sizeof(uint64_t)));
  });
  // The order of the groups in their lists means nothing, so theirs are added up.
  Digest groups;
  for (const Group& group : scheduler.ready())
    groups.low += combine({group.at}, of_bytes(&group.lanes, sizeof group.lanes)).low;
  for (const Group& group : scheduler.waiting())
    groups.high += combine({group.at}, of_bytes(&group.lanes, sizeof group.lanes)).low;
  return combine(all, groups);
}

// Sets `chosen` to those of `lanes` in which `predicate` holds. Returns the number of warps up to and
// including the last that has a chosen lane.
inline uint32_t Block::select(const Mask& lanes, Slot predicate, Mask& chosen) const {
  const uint32_t* bits = registers.row<uint32_t>(predicate);
  const uint32_t inversion = predicate.is_negated ? kWholeWarp : 0;
  // Eight words at a time, as vectors. A row is longer than a mask, and `lanes` has no bits beyond its warps.
  constexpr size_t kStep = 8;
  for (size_t first = 0; first < warps; first += kStep) {
    std::array<uint32_t, kStep> words;
    for (size_t i = 0; i < kStep; ++i) words[i] = lanes.warps[first + i] & (bits[first + i] ^ inversion);
    std::memcpy(&chosen.warps[first], words.data(), sizeof words);
  }
  uint32_t end = warps;
  while (end > 0 && chosen.warps[end - 1] == 0) --end;
  return end;
}

inline void Block::execute(uint32_t at, const Mask& lanes, uint32_t warp_count) {
  const Op& op = program.ops[at];
  const Action& action = actions.ops[at];
  if (!is_index_spread_ && !may_run_without_index(op)) spread_index();
  active_warps_ = op.guard ? select(lanes, *op.guard, guarded_) : warp_count;
  if (active_warps_ == 0) return;
  op_ = &op;
  active_ = op.guard ? &guarded_ : &lanes;
  first_active_warp_ = 0;
  work += uint64_t{action.work} * active_warps_;
  action.run(op, *this);
}

void Block::step() {
  const uint32_t at = scheduler.at();
  const Op& op = program.ops[at];
  if (op.skips == 0) return execute(at, scheduler.running(), warps);
  Slot stays = op.guard.value_or(Slot{});
  stays.is_negated = !stays.is_negated;
  if (const uint32_t warp_count = select(scheduler.running(), stays, unskipped_)) {
    for (uint32_t next = at + 1; next <= at + op.skips; ++next) execute(next, unskipped_, warp_count);
  }
  scheduler.skip(op.skips);
}

// Runs one operation, and tells the observer. A jump that only skips is shown to it, but not run.
void Block::execute_observed(uint32_t at, const Mask& lanes) {
  const Op& op = program.ops[at];
  active_warps_ = op.guard ? select(lanes, *op.guard, guarded_) : warps;
  active_ = op.guard ? &guarded_ : &lanes;
  first_active_warp_ = 0;
  op_ = &op;
  observer->before(op, lanes);
  if (active_warps_ == 0 || op.skips != 0) return;
  actions.ops[at].run(op, *this);
  observer->after(op);
}

void Block::step_observed() {
  if (!is_index_spread_) spread_index();
  const uint32_t at = scheduler.at();
  const Op& op = program.ops[at];
  execute_observed(at, scheduler.running());
  if (op.skips == 0) return;
  Slot stays = op.guard.value_or(Slot{});
  stays.is_negated = !stays.is_negated;
  if (select(scheduler.running(), stays, unskipped_) != 0) {
    for (uint32_t next = at + 1; next <= at + op.skips; ++next) execute_observed(next, unskipped_);
  }
  scheduler.skip(op.skips);
}

void Block::interpret(uint32_t first, uint32_t end, uint32_t warp, uint32_t lanes) {
  if (!is_index_spread_) spread_index();
  active_ = &one_warp_;
  first_active_warp_ = warp;
  active_warps_ = warp + 1;
  for (uint32_t at = first; at < end; ++at) {
    const Op& op = program.ops[at];
    one_warp_.warps[warp] = op.guard ? lanes & registers.predicate(*op.guard, warp) : lanes;
    op_ = &op;
    if (one_warp_.warps[warp] != 0) actions.ops[at].run(op, *this);
  }
  one_warp_.warps[warp] = 0;
}

}  // namespace kernspect::exec
