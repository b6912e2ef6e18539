#include "exec/check/block_checker.hpp"

#include "exec/check/rules/array_bounds.hpp"
#include "exec/state/places.hpp"
#include "exec/state/special_registers.hpp"

namespace kernspect::exec {
namespace {

bool moves_stack(const Op& op) {
  return op.transfer == Transfer::Return || (opcode_of(op) && op.source->info().family == Family::Call);
}

std::string_view outside_callee(const Program& program, const Op& op) {
  return opcode_of(op) == Opcode::Call ? program.calls[op.detail].missing_callee : "";
}

}  // namespace

BlockChecker::BlockChecker(LaunchChecker& launch, const Block& block, std::shared_ptr<ClusterRecords> records)
    : launch_(launch),
      state_(launch.state),
      options_(state_.options),
      block_(block),
      follows_order_(options_.race ||
                     (options_.sync && std::ranges::any_of(state_.sites.all(), &AccessSite::is_volatile))),
      records_(std::move(records)),
      order_(state_.time, block.warps),
      races_(state_, block, order_, copies_, *records_),
      copies_(state_, block, follows_order_ ? &races_ : nullptr),
      mbarriers_(state_, block, order_, copies_, *records_),
      barrier_rules_(state_, block),
      cluster_(state_, block, order_, *records_),
      completions_(state_, order_, mbarriers_),
      accumulators_(state_, block, completions_) {
  records_->blocks[block.rank].order = &order_;
  if (follows_order_ && state_.sites.can_acquire())
    releases_.emplace(state_.releases, state_.time, order_, block);
  if (!options_.init && !options_.sync) return;
  if (block.program.ops.size() < Cause::kMostOps) {
    undefined_.emplace(state_, block, *records_);
  } else {
    state_.log.note(Caveat::TooLarge);
  }
}

void BlockChecker::start_block() {
  order_.start(block_.number());
  mbarriers_.start_block();
  cluster_.start_block();
  completions_.start_block();
  accumulators_.start_block();
  arrivals_ = {};
  rounds_ = 0;
  if (releases_) releases_->start_block();
  if (undefined_) undefined_->start_block();
  if (!options_.seed) return;
  const Window shared = block_.memory.own_shared();
  const uint64_t salt = block_.number() * (kMostWarps * kWarpSize + 1);
  fill_with_noise(shared.host, shared.size, *options_.seed, salt);
  if (const uint64_t frame = block_.program.kernel->frame_size; frame != 0)
    block_.all_lanes().for_each([&](uint32_t lane) {
      fill_with_noise(block_.memory.local(lane), frame, *options_.seed, salt + lane + 1);
    });
}

void BlockChecker::finish_block() {
  copies_.finish_block();
  races_.finish_block();
  cluster_.finish_block();
  order_.finish();
}

void BlockChecker::start_round() {
  constexpr uint32_t kRoundsOfWaiting = 1000;
  order_.resume();
  if (++rounds_ == kRoundsOfWaiting) launch_.note_waiting();
}

void BlockChecker::before(const Op& op, const Mask& running) {
  if (launch_.profile) launch_.profile->count_instruction(block_, op, running);
  if (undefined_) undefined_->check_guard(op, running);
  const Mask& lanes = block_.active();
  if (op.guard && lanes.empty()) return;
  accumulators_.check(op, lanes);
  const uint32_t site = state_.sites.first_of(op);
  if (op.collective) {
    come_together(op, lanes);
  } else if (site != Sites::kNone && !state_.sites[site].is_bulk) {
    access(op, lanes);
  } else {
    run_alone(op, lanes);
  }
}

// Follows an operation that reaches neither memory nor other lanes.
void BlockChecker::run_alone(const Op& op, const Mask& lanes) {
  if (moves_stack(op)) {
    callers_ = lanes;
    if (undefined_) undefined_->before_call(op, lanes);
    if (outside_callee(block_.program, op) == "free") forget_freed(op, lanes);
    return;
  }
  const std::optional<Opcode> opcode = opcode_of(op);
  if (!opcode) return;
  if (undefined_) undefined_->compute(op, lanes);
  if (op.source->info().effect == ptx::Effect::Pure && !op.clock) return;
  note_what_depends_on_the_schedule(op);
  if (releases_ && is_memory_fence(op)) releases_->fence(*op.source, lanes);
  if (options_.race) state_.proxy_fences.add(*op.source, order_, lanes);
  completions_.follow_groups(op, lanes);
  if (opcode == Opcode::ClusterArrive) cluster_.arrive(lanes);
  if (opcode == Opcode::CpAsyncCommit) copies_.commit(lanes);
  if (opcode == Opcode::CpAsyncWait) copies_.wait(lanes, op.source->operands[0].constant().bits);
  if (opcode == Opcode::CpAsyncWaitAll) {
    copies_.commit(lanes);
    copies_.wait(lanes, std::nullopt);
  }
}

// Another order of threads could give these another result, and so lead the kernel down another path.
void BlockChecker::note_what_depends_on_the_schedule(const Op& op) {
  const Instruction& instruction = *op.source;
  const uint32_t first = state_.sites.first_of(op);
  bool depends = op.clock || instruction.opcode == Opcode::Activemask || (op.barrier && op.barrier->threads);
  if (first != Sites::kNone && !state_.sites[first].is_bulk) {
    const AccessSite& site = state_.sites[first];
    const bool commutes = site.access == Access::Modify && !is_float(instruction.type()) &&
                          !instruction.has(Modifier::Exch) && !instruction.has(Modifier::Cas);
    depends = site.observes || (site.is_strong && !commutes);
  }
  if (depends) state_.log.note(Caveat::OneSchedule);
}

void BlockChecker::access(const Op& op, const Mask& lanes) {
  batches_ = state_.finder.find(block_, op, lanes);
  const bool is_barrier = op.source->info().family == Family::Mbarrier;
  note_what_depends_on_the_schedule(op);
  if (launch_.profile) launch_.profile->count_accesses(op, batches_);
  if (follows_order_) races_.check(batches_);
  for (const Batch& batch : batches_) {
    if (options_.bounds) check_array_bounds(state_, block_, batch);
    if (launch_.footprint) launch_.footprint->add(block_, batch);
    if (batch.rank != block_.rank && options_.race) cluster_.visit(batch);
    if (is_barrier) continue;
    mbarriers_.check_plain_access(batch);
    if (releases_) releases_->access(state_.sites[batch.site], batch);
  }
  if (is_barrier) mbarriers_.before(op, batches_);
  if (op.from) copies_.issue(batches_);
  if (undefined_) undefined_->access(op, lanes, batches_);
}

// The lanes that run a bulk instruction with .sync wait for each other there, as at `ldmatrix`.
void BlockChecker::access_in_bulk(const BulkAccess& access) {
  const Op& op = *access.op;
  const bool is_group = op.source->opcode == Opcode::WgmmaMma;
  const uint32_t warp = access.lane / kWarpSize;
  const uint32_t warps = op.source->has(Modifier::Sync) ? (is_group ? kWarpsInGroup : 1) : 0;
  for (uint32_t i = 0; i < warps; ++i) order_.sync_warp(warp + i, kWholeWarp);
  const bool is_async = state_.sites[state_.sites.first_of(op)].is_async;
  const Time time = is_async ? completions_.issue(access) : state_.time.tick();
  if (is_group && options_.race) accumulators_.issue(op, warp, time);
  if (access.tensor_map) follow_range(access, kBulkMap, *access.tensor_map);
  for (size_t i = 0; i < access.reads.size() && !access.is_copy; ++i)
    follow_range(access, kBulkRead, access.reads[i]);
  for (size_t i = 0; i < access.writes.size(); ++i) {
    const std::optional<Batch> source =
        access.is_copy ? std::optional(follow_range(access, kBulkRead, access.reads[i])) : std::nullopt;
    const Batch target = follow_range(access, kBulkWrite, access.writes[i]);
    if (undefined_) undefined_->write_range(target, source ? &*source : nullptr);
  }
  completions_.signal(access);
  if (warps == 1) order_.sync_warp(warp, kWholeWarp);
}

Batch BlockChecker::follow_range(const BulkAccess& access, BulkSite which, const Range& range) {
  const Batch batch =
      state_.finder.find(block_, state_.sites.first_of(*access.op) + which, access.lane, range);
  if (batch.lanes == 0) return batch;
  if (launch_.footprint) launch_.footprint->add(block_, batch);
  if (!options_.race) return batch;
  races_.check_range(batch, range.warps);
  if (batch.rank == block_.rank) return batch;
  const Time now = order_.now();
  const uint64_t key = state_.sites[batch.site].is_async ? state_.channels.of(now, which == kBulkWrite)
                                                         : order_.key_at(access.lane, now);
  cluster_.visit(batch.rank, key, {now, batch.site, order_.block(), access.lane});
  return batch;
}

void BlockChecker::after(const Op& op) {
  if (op.from) {
    copies_.hold_back();
  } else if (moves_stack(op)) {
    if (undefined_) undefined_->after_call(op);
    if (outside_callee(block_.program, op) == "malloc") note_mallocs(op);
  } else if (state_.sites.first_of(op) != Sites::kNone && op.source->info().family == Family::Mbarrier) {
    mbarriers_.after(op, batches_);
  }
}

// Follows a collective for the warps that are whole. The others may have to wait, so meet() hears of them
// later.
void BlockChecker::come_together(const Op& op, const Mask& lanes) {
  Mask whole;
  for (uint32_t warp = 0; warp < block_.warps; ++warp) {
    if (lanes.warps[warp] != kWholeWarp) continue;
    whole.warps[warp] = kWholeWarp;
    if (!moves_matrix(op)) meet(warp, std::array{Party{&op, kWholeWarp}});
  }
  if (moves_matrix(op)) move_matrices(op, whole);
}

// Follows the load or store of a matrix. The lanes of a warp wait for each other there, and which of them
// moves which element of a fragment is not defined. So it counts as a barrier of the warp, both before and
// after the access.
void BlockChecker::move_matrices(const Op& op, const Mask& lanes) {
  const auto sync_warps = [&] {
    for (uint32_t warp = 0; warp < block_.warps && follows_order_; ++warp) {
      if (lanes.warps[warp] != 0) order_.sync_warp(warp, kWholeWarp);
    }
  };
  sync_warps();
  access(op, lanes);
  sync_warps();
}

void BlockChecker::meet(uint32_t warp, std::span<const Party> parties) {
  const Op& op = *parties.front().op;
  if (op.source->info().family == Family::Matrix && parties.front().lanes != kWholeWarp) return;
  if (moves_matrix(op)) return move_matrices(op, Mask::of_warp(warp, kWholeWarp));
  for (const Party& party : parties) {
    if (options_.sync && op.source->info().family == Family::Warp) check_masks(state_, block_, warp, party);
  }
  if (op.source->opcode == Opcode::BarWarp) {
    if (follows_order_) sync_lanes(warp, parties);
  } else if (undefined_) {
    undefined_->meet(warp, parties);
  }
}

// Lanes that come together may still name different masks, as the tiles of a warp do.
void BlockChecker::sync_lanes(uint32_t warp, std::span<const Party> parties) {
  uint32_t present = 0;
  for (const Party& party : parties) present |= party.lanes;
  const uint32_t exited = ~block_.scheduler.alive().warps[warp];
  uint32_t done = 0;
  for (const Party& party : parties) {
    for_each_bit(party.lanes, [&](uint32_t bit) {
      if ((done >> bit & 1) != 0) return;
      const uint32_t members =
          (mask_of(block_, *party.op, warp * kWarpSize + bit, present) & (present | exited)) | 1U << bit;
      order_.sync_warp(warp, members);
      done |= members;
    });
  }
}

void BlockChecker::pass_together(const Op&) {
  order_.sync_block();
}

void BlockChecker::arrive(uint32_t barrier, uint32_t warp, std::span<const Party> parties) {
  if (options_.sync) barrier_rules_.arrive(barrier, warp, parties);
  Arrivals& arrivals = arrivals_[barrier];
  arrivals.are_counted |= parties.front().op->barrier.value_or(Barrier{}).threads.has_value();
  if (follows_order_ && state_.sites.has_counted_barriers())
    arrivals.clock.join(order_.clock_of_lanes(warp, kWholeWarp));
}

// A barrier with a count does not wait for the other warps, even if those have happened to exit.
void BlockChecker::pass(uint32_t barrier, uint32_t warps) {
  barrier_rules_.pass(barrier);
  const Arrivals arrivals = std::exchange(arrivals_[barrier], {});
  if (!arrivals.are_counted || warps == low_bits(block_.warps)) return order_.sync_block();
  for_each_bit(warps, [&](uint32_t warp) { order_.learn(warp, kWholeWarp, arrivals.clock); });
}

void BlockChecker::write_for(uint32_t lane, uint64_t address, uint64_t size) {
  if (undefined_) undefined_->define(lane, address, size);
}

uint64_t BlockChecker::value_at(const Location& location, uint32_t lane) const {
  if (!location.slots.empty()) return block_.registers.read(location.slots.front(), lane);
  uint64_t value = 0;
  std::memcpy(
      &value,
      block_.memory.local(lane) + block_.registers.read(block_.program.frame, lane) + location.frame_offset,
      std::min<uint64_t>(location.size, sizeof value));
  return value;
}

// Returns the block of the heap that starts at `address`, or null.
AllocationPtr BlockChecker::heap_block_at(uint64_t address) const {
  for (const AllocationPtr& found : state_.launch.memory.find(address)) {
    if (found->start == address && found->kind == Extent::Kind::Heap) return found;
  }
  return nullptr;
}

void BlockChecker::note_mallocs(const Op& op) {
  const Launch& launch = state_.launch;
  const std::vector<Location>& results = block_.program.calls[op.detail].results;
  std::shared_ptr<const ThreadPlace>& call = launch_.mallocs[&op];
  if (!call) {
    ThreadPlace place = place_in_code(launch, op);
    place.kernel = launch.kernel.name;
    call = std::make_shared<const ThreadPlace>(std::move(place));
  }
  callers_.for_each([&](uint32_t lane) {
    const AllocationPtr allocation =
        results.empty() ? nullptr : heap_block_at(value_at(results.front(), lane));
    if (!allocation) return;
    launch_.checker.make_undefined(*allocation);
    if (!options_.leak) return;
    launch_.checker.add_heap_block({allocation, call, position_in(launch.shape.grid, block_.number()),
                                    position_in(launch.shape.block, lane)});
  });
}

// Addresses of the heap are not used again, so their shadow would otherwise pile up.
void BlockChecker::forget_freed(const Op& op, const Mask& lanes) {
  lanes.for_each([&](uint32_t lane) {
    if (const AllocationPtr freed =
            heap_block_at(value_at(block_.program.calls[op.detail].arguments.front(), lane)))
      state_.global_shadow.forget(freed->start, freed->size);
  });
}

}  // namespace kernspect::exec
