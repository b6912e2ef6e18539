// Puts a race into words: both accesses, the memory, what order is missing, and the usual cure.
#include "exec/check/access/naming.hpp"
#include "exec/check/race/async_copies.hpp"
#include "exec/check/race/races.hpp"

namespace kernspect::exec {
namespace {

// The further apart two threads are, the stronger the cure must be.
enum class Distance : uint8_t { Thread, Warp, Block, Grid };

Distance distance_between(const BlockOrder& order, Stamp old, Stamp mine) {
  if (!order.is_own(old.time())) return Distance::Grid;
  if (old.lane() == mine.lane()) return Distance::Thread;
  return old.lane() / kWarpSize == mine.lane() / kWarpSize ? Distance::Warp : Distance::Block;
}

std::string with_article(const std::string& noun) {
  return (noun.starts_with('a') || noun.starts_with("mb") ? "an " : "a ") + noun;
}

bool is_plain_store(const AccessSite& site) {
  return site.access == Access::Write && !site.is_bulk && site.op->source->info().family != Family::Mbarrier;
}

std::string advise_waiting_for(const AccessSite& site) {
  const Instruction& instruction = *site.op->source;
  if (instruction.opcode == Opcode::WgmmaMma)
    return "the product may still be reading, and a barrier does not wait for it; its warps need "
           "wgmma.wait_group first";
  if (instruction.info().family == Family::TensorMemory)
    return "the tensor core may still be at work, and a barrier does not wait for it; wait for the mbarrier "
           "of a later tcgen05.commit first";
  if (instruction.spaces[0] != Space::Global) {
    return "the copy may still be running, and a barrier does not wait for it; wait for the phase of its "
           "mbarrier first, and "
           "see that expect_tx counts all of its bytes";
  }
  return fmt::format(
      "the copy may still be running, and a barrier does not wait for it; the thread that started it needs "
      "cp.async.bulk.commit_group and .wait_group{} first",
      site.writes() ? " without .read" : "");
}

// Triton's users write no threads, and know a block as a program.
std::string advise_for_triton(Distance distance, std::string_view atomics) {
  if (distance == Distance::Warp || distance == Distance::Block) {
    return fmt::format(
        "Triton spreads the elements of a program over threads, and does not order their accesses to global "
        "memory; put tl.debug_barrier() between the two{}",
        atomics);
  }
  return fmt::format(
      "nothing orders the programs of one launch; write to other memory or split the kernel in two{}",
      atomics);
}

}  // namespace

Finding Races::describe(Stamp old, const Touch& mine, std::string_view relation) const {
  constexpr std::array<std::string_view, 4> kWho = {"the same thread", "another thread of its warp",
                                                    "another warp of its block", "another block"};
  const AccessSite& earlier = sites_[old.site()];
  const Batch& batch = *mine.batch;
  const Extent* allocation = batch.area == Area::Global ? batch.allocation->get() : nullptr;
  const uint32_t lane = mine.stamp.lane();
  const uint64_t address = mine.word + std::countr_zero(old.bytes() & mine.stamp.bytes());
  return {.message = fmt::format("{} at {} {} {} by {}", with_article(name_access(*mine.site)),
                                 name_location(block_, *mine.site, batch.area, allocation, lane, address),
                                 relation, with_article(name_access(earlier)),
                                 kWho[static_cast<size_t>(distance_between(order_, old, mine.stamp))]),
          .places = {state_.log.place(*mine.site->op, order_.block(), lane, name_access(*mine.site)),
                     state_.log.place(*earlier.op, state_.time.block_at(old.time()), old.lane(),
                                      name_access(earlier))},
          .detail = {.allocation = allocation != nullptr ? allocation->start : 0}};
}

std::string Races::advise(Stamp old, const Touch& mine) const {
  const AccessSite& earlier = sites_[old.site()];
  const Distance distance = distance_between(order_, old, mine.stamp);
  if (earlier.is_async) return advise_waiting_for(earlier);
  if (mine.site->is_async && !earlier.writes() && mine.batch->area != Area::Global) {
    return "a buffer may be filled only once its readers have given it back, and read only once they have "
           "waited for "
           "the mbarrier that says it is full";
  }
  if (earlier.is_pending) {
    return "the copy may still be running, and a barrier does not wait for it; the thread that started it "
           "must wait "
           "for it first, and other threads then need a barrier";
  }
  if (earlier.is_strong && mine.site->is_strong) {
    if (earlier.element_size != mine.site->element_size)
      return "atomic accesses protect each other only if they have the same size";
    return "an atomic whose scope is the block protects nothing from other blocks; use the scope of the "
           "device";
  }
  const std::string_view atomics = earlier.writes() && mine.site->writes() ? ", or use atomics for both" : "";
  if (distance == Distance::Grid && mine.batch->area != Area::Global)
    return fmt::format(
        "__syncthreads() does not order the blocks of a cluster; put cluster.sync() between the two{}",
        atomics);
  if (state_.launch.kernel.is_from_triton && mine.batch->area == Area::Global)
    return advise_for_triton(distance, atomics);
  if (distance == Distance::Warp)
    return fmt::format("the threads of a warp need not run in step; put __syncwarp() between the two{}",
                       atomics);
  if (distance == Distance::Block)
    return fmt::format("no barrier lies between the two; put __syncthreads() there{}", atomics);
  if (std::ranges::any_of(sites_.all(), &AccessSite::observes)) {
    return fmt::format(
        "a flag or a lock orders other memory only with __threadfence() before it is set and again after it "
        "is "
        "seen, or with release and acquire; add those{}",
        atomics);
  }
  return fmt::format(
      "nothing orders the blocks of one launch; write to other memory or split the kernel in two{}", atomics);
}

// Returns the byte that `old` stored at `address`. That is not always in memory: an earlier lane of the
// operation that is being checked has not really stored yet, and nor has a copy that a seed delays.
uint8_t Races::byte_stored_by(Stamp old, const Touch& mine, uint64_t address) const {
  const uint32_t bit = old.lane() % kWarpSize;
  if (old.site() == mine.stamp.site() && old.time() == mine.stamp.time()) {
    for (const Batch& batch : batches_) {
      const bool has_lane = batch.warp == old.lane() / kWarpSize && (batch.lanes >> bit & 1) != 0;
      const bool came_earlier = &batch != mine.batch || old.lane() < mine.stamp.lane();
      if (has_lane && came_earlier && batch.site == old.site() && batch.area == mine.batch->area &&
          address - batch.addresses[bit] < batch.size)
        return byte_to_store(block_, batches_, batch, old.lane(),
                             static_cast<uint32_t>(address - batch.addresses[bit]));
      if (&batch == mine.batch) break;
    }
  }
  const uint32_t lane = mine.stamp.lane();
  const uint8_t in_memory =
      bytes_at(block_, *mine.batch, lane)[address - mine.batch->addresses[lane % kWarpSize]];
  return is_pending(old) ? copies_.byte_on_its_way(old.lane(), address).value_or(in_memory) : in_memory;
}

bool Races::stores_the_same(Stamp old, const Touch& mine) const {
  if (!is_plain_store(sites_[old.site()]) || !is_plain_store(*mine.site)) return false;
  const uint32_t lane = mine.stamp.lane();
  bool is_same = true;
  for_each_bit(old.bytes() & mine.stamp.bytes(), [&](uint32_t byte) {
    const uint64_t address = mine.word + byte;
    const auto offset = static_cast<uint32_t>(address - mine.batch->addresses[lane % kWarpSize]);
    is_same = is_same && byte_stored_by(old, mine, address) ==
                             byte_to_store(block_, batches_, *mine.batch, lane, offset);
  });
  return is_same;
}

bool Races::is_behind_a_flag(Stamp old, const Touch& mine) const {
  return mine.batch->area == Area::Global && !old.writes() && !old.is_special() && !mine.site->is_strong &&
         !order_.is_own(old.time()) && order_.is_own(last_poll_) &&
         state_.flags.lies_between(state_.time.block_at(old.time()), old.time(), last_poll_);
}

bool Races::may_be_spare_copy(Stamp old, const Touch& mine) const {
  const AccessSite& read = old.writes() ? *mine.site : sites_[old.site()];
  return state_.launch.kernel.is_from_triton && mine.batch->area == Area::Global &&
         order_.is_own(old.time()) && read.op->source->opcode == Opcode::Ld && !mine.site->is_bulk &&
         !sites_[old.site()].is_bulk;
}

void Races::report(Stamp old, const Touch& mine) {
  if (!state_.options.race) return;
  if (is_behind_a_flag(old, mine)) {
    return state_.log.add(Rule::UnfencedFlag, *sites_[old.site()].op, *mine.site->op, [&] {
      Finding finding = describe(old, mine, "has at most a relaxed flag to order it after");
      finding.advice = "the memory model promises that order only with fences, or with release and acquire";
      return finding;
    });
  }
  const bool is_harmless = stores_the_same(old, mine);
  // Triton's compiler does that on purpose, in shared memory that its users never see.
  if (is_harmless && state_.launch.kernel.is_from_triton && mine.batch->area == Area::Shared) return;
  const auto make = [&] {
    Finding finding = describe(old, mine, is_harmless ? "stores the same value as" : "races with");
    finding.advice = is_harmless
                         ? "nothing orders the two, which is harmless only as long as the values are equal"
                         : advise(old, mine);
    return finding;
  };
  const Op& earlier = *sites_[old.site()].op;
  const Distance distance = distance_between(order_, old, mine.stamp);
  const auto rank = static_cast<uint32_t>(distance);
  if (!may_be_spare_copy(old, mine))
    return state_.log.add(is_harmless ? Rule::EqualStores : Rule::Race, earlier, *mine.site->op, make, rank);
  if (old.writes()) {
    const uint32_t lane = mine.stamp.lane();
    return spares_.hold(*mine.site->op, earlier, {lane / kWarpSize, 1U << lane % kWarpSize}, rank, make);
  }
  // Triton's warps never part, so one has loaded in all of its lanes before any of them goes on to store.
  if (distance != Distance::Warp)
    spares_.hold(earlier, *mine.site->op, {old.lane() / kWarpSize, kWholeWarp}, rank, make);
}

void Races::report_proxy(Stamp old, const Touch& mine) {
  if (!state_.options.race) return;
  state_.log.add(Rule::ProxyFence, *sites_[old.site()].op, *mine.site->op, [&] {
    Finding finding = describe(old, mine, "has no proxy fence to order it after");
    finding.advice = mine.site->proxy == Proxy::TensorMap
                         ? "tensor copies cache their maps; put fence.proxy.tensormap::generic.acquire "
                           "before the first copy with a changed one"
                         : "bulk copies and tensor cores see other writes only after fence.proxy.async; put "
                           "one after the write, or after the wait for a cp.async";
    if (state_.launch.kernel.is_from_triton && sites_[old.site()].op->from)
      finding.advice =
          "Triton 3.6 leaves out fence.proxy.async between cp.async and the product, and 3.7 does in a few "
          "loops; use a newer Triton";
    return finding;
  });
}

// Warns of lanes of one warp that hand a value on through volatile accesses alone. The memory model allows
// that, since such accesses are strong, but it gives them no order.
void Races::warn_of_volatile_warp(Stamp old, const Touch& mine) {
  const AccessSite& earlier = sites_[old.site()];
  if (!state_.options.sync || !earlier.is_volatile || !mine.site->is_volatile ||
      old.writes() == mine.stamp.writes() || distance_between(order_, old, mine.stamp) != Distance::Warp ||
      order_.follows(mine.stamp.lane(), old.lane(), old.time()))
    return;
  state_.log.add(Rule::VolatileWarp, *earlier.op, *earlier.op, [&] {
    Finding finding = describe(old, mine, "is not ordered with");
    finding.advice =
        "since sm_70 the threads of a warp need not run in step, and volatile does not make them; use "
        "__syncwarp() or shuffles";
    return finding;
  });
}

}  // namespace kernspect::exec
