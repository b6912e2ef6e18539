#include "exec/check/order/completions.hpp"

namespace kernspect::exec {
namespace {

// A wait that leaves more groups than this is taken to leave this many, which can only hide a race.
constexpr size_t kMostGroups = 256;

template <class Group>
void commit_group(std::deque<Group>& groups, Group group) {
  groups.push_back(std::move(group));
  if (groups.size() > kMostGroups + 1) groups.pop_front();
}

// Returns the newest of the groups that a wait is for, or null if it leaves them all.
template <class Group>
const Group* awaited_group(const std::deque<Group>& groups, const Instruction& wait) {
  const uint64_t left = std::min<uint64_t>(wait.operands[0].constant().bits, kMostGroups);
  return left < groups.size() ? &groups[groups.size() - 1 - left] : nullptr;
}

}  // namespace

void Completions::start_block() {
  stores_.clear();
  products_.clear();
  if (std::exchange(has_products_, false)) warps_ = {};
}

Channel Completions::channel_of_products(uint32_t lane) {
  const auto [found, is_new] = products_.try_emplace(lane);
  if (is_new) found->second = state_.channels.open();
  return found->second;
}

// Chooses the channels of an access. Nothing can wait for a copy whose mbarrier is not live, so that gets a
// channel of its own.
Channels::Operation Completions::route(const BulkAccess& access) {
  Channels& channels = state_.channels;
  if (access.op->source->info().family != Family::Bulk) {
    const Channel channel = channel_of_products(access.lane);
    return {0, channel, channel};
  }
  if (access.barrier) {
    const LiveMbarrier* barrier = mbarriers_.find(*access.barrier);
    const Channel channel = barrier != nullptr ? barrier->channel : channels.open();
    return {0, channel, channel};
  }
  const auto [found, is_new] = stores_.try_emplace(access.lane);
  if (is_new) found->second = {channels.open(), channels.open()};
  return {0, found->second.reads, found->second.writes};
}

Time Completions::issue(const BulkAccess& access) {
  Channels::Operation operation = route(access);
  operation.time = state_.time.tick();
  state_.channels.add(operation);
  return operation.time;
}

// Whoever has waited for an operation also comes after all that its threads did before they issued it.
void Completions::signal(const BulkAccess& access) {
  const uint32_t warp = access.lane / kWarpSize;
  if (access.op->source->opcode == Opcode::WgmmaMma) {
    Clock issued = Channels::up_to(channel_of_products(access.lane), state_.time.tick());
    for (uint32_t i = 0; i < kWarpsInGroup; ++i) issued.join(order_.clock_of_lanes(warp + i, kWholeWarp));
    for (uint32_t i = 0; i < kWarpsInGroup; ++i) warps_[warp + i].issued = issued;
    has_products_ = true;
    return;
  }
  state_.time.tick();
  if (!access.barrier) return;
  LiveMbarrier* barrier = mbarriers_.expect_live(*access.op, access.lane, *access.barrier);
  if (barrier == nullptr) return;
  const bool commits = access.op->source->opcode == Opcode::Tcgen05Commit;
  Clock clock = order_.clock_of_lanes(warp, 1U << access.lane % kWarpSize);
  clock.join(Channels::up_to(commits ? channel_of_products(access.lane) : barrier->channel, order_.now()));
  barrier->arrived.join(clock);
}

void Completions::wait_for_stores(const Instruction& wait, uint32_t lane, const StoreQueue& queue) {
  const Time* commit = awaited_group(queue.commits, wait);
  if (commit == nullptr) return;
  Clock clock = Channels::up_to(queue.reads, *commit);
  if (!wait.has(Modifier::Read)) clock.join(Channels::up_to(queue.writes, *commit));
  order_.learn(lane / kWarpSize, 1U << lane % kWarpSize, clock);
}

void Completions::wait_for_products(const Instruction& wait, uint32_t warp) {
  WarpProducts& own = warps_[warp];
  const ProductGroup* group = awaited_group(own.commits, wait);
  if (group == nullptr || group->time <= own.done) return;
  own.done = group->time;
  order_.learn(warp, kWholeWarp, group->clock);
}

// Groups count back from the newest, so those from before a thread's first operation need not be kept.
void Completions::follow_groups(const Op& op, const Mask& lanes) {
  const Opcode opcode = op.source->opcode;
  if (opcode == Opcode::CpBulkCommit || opcode == Opcode::CpBulkWait) {
    for (auto& [lane, queue] : stores_) {
      if ((lanes.warps[lane / kWarpSize] >> lane % kWarpSize & 1) == 0) continue;
      if (opcode == Opcode::CpBulkCommit) commit_group(queue.commits, state_.time.tick());
      if (opcode == Opcode::CpBulkWait) wait_for_stores(*op.source, lane, queue);
    }
  }
  if (!has_products_ || (opcode != Opcode::WgmmaCommit && opcode != Opcode::WgmmaWait)) return;
  for (uint32_t warp = 0; warp < kMostWarps; ++warp) {
    if (lanes.warps[warp] == 0) continue;
    if (opcode == Opcode::WgmmaCommit)
      commit_group(warps_[warp].commits, {state_.time.tick(), warps_[warp].issued});
    if (opcode == Opcode::WgmmaWait) wait_for_products(*op.source, warp);
  }
}

}  // namespace kernspect::exec
