#include "exec/state/machine.hpp"

#include <cstdio>
#include <cstring>

#include "base/text.hpp"
#include "model/layout.hpp"

namespace kernspect::exec {
namespace {

using ptx::Special;

Dim3 position_in(Dim3 dims, uint64_t index) {
  if (index < dims.x) return {static_cast<uint32_t>(index), 0, 0};
  return {static_cast<uint32_t>(index % dims.x), static_cast<uint32_t>(index / dims.x % dims.y),
          static_cast<uint32_t>(index / dims.x / dims.y)};
}

uint32_t axis_of(Dim3 dims, uint32_t axis) {
  return axis < 3 ? dims.axes()[axis] : 0;
}

// A GPU hands out shared memory in these units, and %total_smem_size tells what it has handed out.
uint64_t shared_granule(const Target& gpu) {
  return gpu.major() >= 3 && gpu.major() <= 7 ? 256 : 128;
}

// Returns true if `op` may run before spread_index() has given every lane the block's index. A return reads
// registers, but it is safe too, because the call that led to it has already spread the index.
bool may_run_without_index(const Op& op) {
  if (op.returns || op.source == nullptr) return true;
  if (op.barrier) return op.barrier->has_constant_id && !op.barrier->threads;
  return !op.targets.empty() && op.in.empty() && op.source->opcode != ptx::Opcode::Call;
}

}  // namespace

Machine::Machine(Launch& shared)
    : launch(shared),
      program(shared.program),
      warps(warps_in(shared.shape.block.volume())),
      registers(program.rows, warps),
      memory(shared, registers, warps * kWarpSize, [this](const Stray& stray) { warn(stray); }),
      waits(*this),
      call_stacks(program.moves_stack ? warps * kWarpSize : 0),
      fixed_accesses(program.fixed_accesses),
      jit_(*this) {
  for (uint32_t lane = 0; lane < launch.shape.block.volume(); ++lane)
    all_lanes_.warps[lane / kWarpSize] |= 1U << lane % kWarpSize;
  for (const auto& [slot, value] : program.constants) registers.fill(slot, warps, value);
  for (const SpecialSlot& special : program.specials) {
    all_lanes_.for_each(
        [&](uint32_t lane) { registers.write(special.slot, lane, special_value(special, lane)); });
    if (special.special == Special::Ctaid) index_rows_.push_back(special);
  }
  registers.fill(program.stack_top, warps, program.kernel->frame_size);
  for (const Op& op : program.prologue) op.run(op, *this);
}

uint64_t Machine::special_value(const SpecialSlot& special, uint32_t lane) const {
  constexpr uint32_t kWarpsPerSm = 64;
  const uint32_t own_bit = 1U << lane % kWarpSize;
  switch (special.special) {
    case Special::Tid: return axis_of(position_in(launch.shape.block, lane), special.axis);
    case Special::Ntid: return axis_of(launch.shape.block, special.axis);
    case Special::Nctaid: return axis_of(launch.shape.grid, special.axis);
    case Special::LaneId: return lane % kWarpSize;
    case Special::WarpId: return lane / kWarpSize;
    case Special::NwarpId: return kWarpsPerSm;
    case Special::NsmId:
    case Special::GridId: return 1;
    case Special::LanemaskEq: return own_bit;
    case Special::LanemaskLt: return own_bit - 1;
    case Special::LanemaskLe: return own_bit | (own_bit - 1);
    case Special::LanemaskGe: return ~(own_bit - 1);
    case Special::LanemaskGt: return ~(own_bit | (own_bit - 1));
    case Special::DynamicSmemSize: return launch.shape.dynamic_shared;
    case Special::TotalSmemSize:
      return align_up(program.static_shared + launch.shape.dynamic_shared,
                      shared_granule(launch.kernel.layout_target));
    case Special::ReservedSmemFirst:
    case Special::ReservedSmemBegin: return kReservedSharedStart;
    case Special::ReservedSmemSecond: return kReservedSharedStart + kReservedSharedBytes / 4;
    case Special::ReservedSmemCap:
    case Special::ReservedSmemEnd: return kReservedSharedStart + kReservedSharedBytes;
    // Cooperative groups find the grid's barrier through these two.
    case Special::Environment:
      if (special.axis == 1) return launch.grid_workspace >> 32;
      return special.axis == 2 ? launch.grid_workspace : 0;
    default: return 0;
  }
}

void Machine::start_block(uint64_t index) {
  const bool is_next_in_row = index == block_number_ + 1 && block_index_.x + 1 < launch.shape.grid.x;
  if (is_next_in_row) {
    ++block_index_.x;  // This saves the divisions in position_in.
  } else {
    block_index_ = position_in(launch.shape.grid, index);
  }
  block_number_ = index;
  for (const SpecialSlot& special : index_rows_)
    registers.write(special.slot, 0, axis_of(block_index_, special.axis));
  is_index_spread_ = false;
  if (program.moves_stack) {
    registers.fill(program.frame, warps, 0);
    registers.fill(program.stack_top, warps, program.kernel->frame_size);
    for (std::vector<uint64_t>& stack : call_stacks) stack.clear();
  }
  last_round_ = {};
  polling_rounds_ = 0;
  memory.start_block();
  waits.start_block();
  scheduler.start(program.kernel->entry, all_lanes_);
}

// Compiled code reads the block's index from lane 0. The other lanes, and what follows from it, are written
// only if the interpreter has work in this block.
void Machine::spread_index() {
  for (const SpecialSlot& special : index_rows_) {
    const uint32_t value = axis_of(block_index_, special.axis);
    if (registers.read(special.slot, 1) != value) registers.fill(special.slot, warps, value);
  }
  active_ = &all_lanes_;
  active_warps_ = warps;
  for (const Op& op : program.index_ops) op.run(op, *this);
  jit_.note_interpreted(program.index_ops.size() * warps);
  is_index_spread_ = true;
}

uint64_t Machine::footprint() const {
  return program.rows * Registers::row_bytes(warps) + memory.shared().size +
         program.kernel->frame_size * warps * kWarpSize + 2 * sizeof(Window) * program.origins.size();
}

Pause Machine::resume() {
  while (true) {
    if (const std::optional<Pause> pause = run_round()) return *pause;
    if (should_give_way()) return Pause::Polling;
  }
}

// Gives nothing if the round has ended with every group waiting or yielding, and the block can go on.
std::optional<Pause> Machine::run_round() try {
  while (true) {
    if (scheduler.pick()) {
      op_ = &program.ops[scheduler.at()];
      if (!may_go_on()) return Pause::Cancelled;
      do {
        const uint32_t at = scheduler.at();
        scheduler.skip(program.ops[at].skips != 0 ? execute_unless_skipped(at)
                                                  : execute_from(at, scheduler.running(), warps) - 1);
      } while (scheduler.advance());
    } else if (scheduler.is_finished()) {
      return Pause::Finished;
    } else if (!waits.release()) {
      if (scheduler.resume_yielded()) return std::nullopt;
      op_ = &program.ops[scheduler.waiting().front().at];
      throw waits.deadlock();
    }
  }
} catch (const Fault& fault) {
  throw report(fault);
}

void Machine::note_poll(const Op& op, uint64_t address) {
  const uint32_t lane = active().first();
  if (is_audited_) std::tie(poll_op_, poll_lane_, poll_lanes_) = std::tuple(&op, lane, active().count());
  if (op.space == ptx::Space::Shared || window_around(address) == kSharedWindow) {
    scheduler.note_poll();
  } else {
    scheduler.note_global_poll(address + (op.out.empty() ? 0 : registers.read(op.out[0], lane)));
  }
}

// A block that sees the same values at the same addresses twice running is most likely waiting. Giving way
// costs another machine, so any other that polls goes on for much longer. It may still be waiting, and
// counting its tries or reading a clock as it does.
bool Machine::should_give_way() {
  constexpr uint32_t kPatience = 1024;
  const Scheduler::Round round = scheduler.end_round();
  const bool sees_nothing_new =
      std::exchange(last_round_, round) == round && round.seen != 0 && !round.has_long_loop;
  if (!round.has_polled || (!sees_nothing_new && ++polling_rounds_ < kPatience)) return false;
  polling_rounds_ = 0;
  return true;
}

Digest Machine::digest_of_state() {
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

// The first round settles the registers, since compiled code leaves dead ones unwritten. Its writes count
// too, because they may free a block that was audited before this one.
Outlook Machine::audit() {
  is_audited_ = true;
  poll_op_ = nullptr;
  memory.start_audit();
  bool goes_on = !run_round();
  const Digest before = digest_of_state();
  goes_on = goes_on && !run_round();
  const BlockMemory::Footprint footprint = memory.end_audit();
  is_audited_ = false;
  scheduler.end_round();
  if (!goes_on || poll_op_ == nullptr || footprint.has_changed_memory || digest_of_state() != before)
    return Outlook::Unknown;
  return footprint.has_used_allocations ? Outlook::NeedsOthers : Outlook::Stuck;
}

// Returns the number of warps up to the last that has a chosen lane.
inline uint32_t Machine::select(const Mask& lanes, Slot predicate, Mask& chosen) const {
  const uint32_t* bits = registers.row<uint32_t>(predicate);
  const uint32_t inversion = predicate.is_negated ? kWholeWarp : 0;
  // Eight words at a time, as vectors. A row is longer than a mask, and `lanes` has no bits beyond its warps.
  constexpr size_t kStep = 8;
  // But compiled code has just stored single words, and a wider load would wait for all earlier stores.
  if (warps <= kStep && jit_.has_plan()) {
    const volatile uint32_t* single = bits;
    uint32_t end = 0;
    for (uint32_t warp = 0, count = warps; warp < count; ++warp) {
      const uint32_t word = lanes.warps[warp] & (single[warp] ^ inversion);
      chosen.warps[warp] = word;
      end = word != 0 ? warp + 1 : end;
    }
    return end;
  }
  for (size_t first = 0; first < warps; first += kStep) {
    std::array<uint32_t, kStep> words;
    for (size_t i = 0; i < kStep; ++i) words[i] = lanes.warps[first + i] & (bits[first + i] ^ inversion);
    std::memcpy(&chosen.warps[first], words.data(), sizeof words);
  }
  uint32_t end = warps;
  while (end > 0 && chosen.warps[end - 1] == 0) --end;
  return end;
}

inline void Machine::execute(const Op& op, const Mask& lanes, uint32_t warp_count) {
  if (!is_index_spread_ && !may_run_without_index(op)) spread_index();
  active_warps_ = op.guard ? select(lanes, *op.guard, guarded_) : warp_count;
  if (active_warps_ == 0) return;
  op_ = &op;
  active_ = op.guard ? &guarded_ : &lanes;
  jit_.note_interpreted(uint64_t{op.work} * active_warps_);
  op.run(op, *this);
}

// Runs operation `at`, or the whole segment that starts there. Returns how many operations that was.
inline uint32_t Machine::execute_from(uint32_t at, const Mask& lanes, uint32_t warp_count) {
  memory.refresh();
  const jit::Segment* segment = is_audited_ ? nullptr : jit_.segment_at(at);
  if (segment == nullptr) {
    execute(program.ops[at], lanes, warp_count);
    return 1;
  }
  const uint32_t first_left = jit_.run(*segment, lanes, warp_count);
  if (first_left < warp_count * kWarpSize) interpret(*segment, lanes.from(first_left), warp_count);
  return segment->end - at;
}

void Machine::interpret(const jit::Segment& segment, const Mask& lanes, uint32_t warp_count) {
  if (lanes.empty()) return;
  for (uint32_t at = segment.first; at < segment.end; ++at) execute(program.ops[at], lanes, warp_count);
}

// Returns how many operations the jump is over.
uint32_t Machine::execute_unless_skipped(uint32_t at) {
  const Op& jump = program.ops[at];
  Slot stays = jump.guard.value_or(Slot{});
  stays.is_negated = !stays.is_negated;
  if (const uint32_t warp_count = select(scheduler.running(), stays, unskipped_)) {
    for (uint32_t next = at + 1; next <= at + jump.skips;) next += execute_from(next, unskipped_, warp_count);
  }
  return jump.skips;
}

// Every jump ends a group's turn, so no kernel can run for long without coming here.
bool Machine::may_go_on() {
  constexpr uint32_t kTurnsPerCheck = 64;
  if (turns_++ % kTurnsPerCheck != 0) return true;
  if (launch.is_stopping) return false;
  const LaunchControl& control = launch.control;
  if (control.should_stop && control.should_stop())
    throw Fault{std::nullopt, scheduler.running().first(), "interrupted", ErrorCode::Interrupted};
  launch.on_tick();
  jit_.review();
  if (control.timeout_seconds <= 0) return true;
  const double elapsed_ms = launch.stopwatch.milliseconds();
  if (launch.is_compiling || elapsed_ms - launch.compile_ms < control.timeout_seconds * 1000) return true;
  throw Fault{std::nullopt, scheduler.running().first(),
              fmt::format("timeout: still running after {} s", control.timeout_seconds), ErrorCode::Timeout};
}

std::string Machine::describe_thread(uint32_t lane) const {
  return fmt::format("({})", to_string(position_in(launch.shape.block, lane)));
}

ThreadPlace Machine::place_of(uint32_t lane, const Op& op) const {
  ThreadPlace place{block_index_, position_in(launch.shape.block, lane)};
  if (op.source == nullptr) return place;
  place.ptx_line = op.source->position.line;
  const auto file = launch.module.source_files.find(op.source->source.file);
  if (op.source->source.line == 0 || file == launch.module.source_files.end()) return place;
  place.file = file->second;
  place.line = op.source->source.line;
  return place;
}

Diagnostic Machine::locate(const Op& op, ErrorCode code) const {
  Diagnostic where =
      op.source != nullptr ? launch.module.diagnose(op.source->position, "", code) : Diagnostic{.code = code};
  where.place.file = launch.file;
  return where;
}

KernelError Machine::report(const Fault& fault) const {
  Finding finding{fault.kind, launch.kernel.name, fault.message, {place_of(fault.lane, *op_)}};
  for (const auto& [lane, op] : fault.others) finding.places.push_back(place_of(lane, *op));
  return {locate(*op_, fault.code), std::move(finding)};
}

KernelError Machine::report_poller(FindingKind kind, std::string message,
                                   std::vector<ThreadPlace> others) const {
  others.insert(others.begin(), poller().place);
  return {locate(*poll_op_, ErrorCode::KernelFault),
          {kind, launch.kernel.name, std::move(message), std::move(others)}};
}

void Machine::warn(const Stray& stray) {
  const std::lock_guard lock(launch.mutex);
  if (!launch.strayed_origins.insert(stray.origin).second) return;
  Diagnostic warning = report({std::nullopt, stray.lane, stray.message}).diagnostic();
  warning.severity = Severity::Warning;
  if (launch.control.warn) return launch.control.warn(std::move(warning));
  std::call_once(program.stray_access_told, [&] {
    std::fprintf(stderr, "kernspect: %s\n", printable_lines(to_string(warning)).c_str());
  });
}

}  // namespace kernspect::exec
