#include "exec/check/streams/launch_footprint.hpp"

#include <cstring>

#include "exec/check/streams/history.hpp"
#include "exec/state/places.hpp"

namespace kernspect::exec {
namespace {

uint32_t lanes_that_rewrite(const Block& block, const Batch& batch) {
  const uint32_t size = std::min(batch.size, batch.part_size);
  uint32_t same = 0;
  batch.for_each([&](uint32_t lane, uint64_t) {
    const uint8_t* bytes = bytes_at(block, batch, lane);
    for (const Slot slot : batch.values) {
      const uint64_t value = block.registers.read(slot, lane) >> 8 * batch.skipped;
      // The first byte mostly tells, and saves a call.
      if (*bytes != static_cast<uint8_t>(value) || std::memcmp(bytes, &value, size) != 0) return;
      bytes += size;
    }
    same |= 1U << lane % kWarpSize;
  });
  return same;
}

}  // namespace

const ActorPtr& LaunchFootprint::actor_for(uint32_t site, Use use) {
  ActorPtr& actor = actors_[site][use == Use::Rewrite ? 1 : 0];
  if (actor) return actor;
  const Launch& launch = state_.launch;
  ThreadPlace place = place_in_code(launch, *state_.sites[site].op);
  place.kernel = launch.kernel.name;
  ActorPtr& of_line = actors_by_line_[{key_of_line(place), use}];
  if (!of_line) {
    of_line = std::make_shared<const Actor>(Actor{work_, use, "kernel", [place] { return place; },
                                                  std::pair(launch.shape.grid, launch.shape.block)});
  }
  return actor = of_line;
}

// Neighbouring lanes mostly use neighbouring bytes, and then go in together.
void LaunchFootprint::add_lanes(const Block& block, const Batch& batch, uint32_t lanes, Use use) {
  while (lanes != 0) {
    const auto first = static_cast<uint32_t>(std::countr_zero(lanes));
    const uint64_t start = batch.addresses[first];
    uint64_t end = start;
    for (; lanes != 0 && batch.addresses[std::countr_zero(lanes)] - start <= end - start;
         lanes &= lanes - 1) {
      const uint64_t address = batch.addresses[std::countr_zero(lanes)];
      // A run stops at the end of a page, so that each mark knows the thread of its own first byte.
      if (address / kMarkBytes != start / kMarkBytes) break;
      end = std::max(end, address + batch.size);
    }
    footprint_.add(actor_for(batch.site, use), *batch.allocation, start, end - start, block.number(),
                   batch.warp * kWarpSize + first);
  }
}

void LaunchFootprint::add(const Block& block, const Batch& batch) {
  if (batch.area != Area::Global) return;
  const AccessSite& site = state_.sites[batch.site];
  if (site.is_strong && site.scope == Scope::System && is_visible_to_host(**batch.allocation))
    history_.give_up();
  if (site.is_strong && site.scope != Scope::Block) {
    add_lanes(block, batch, batch.lanes, site.writes() ? Use::StrongWrite : Use::StrongRead);
  } else if (!site.writes()) {
    add_lanes(block, batch, batch.lanes, Use::Read);
  } else {
    const uint32_t same =
        site.access == Access::Write && !site.is_bulk ? lanes_that_rewrite(block, batch) : 0;
    add_lanes(block, batch, same, Use::Rewrite);
    add_lanes(block, batch, batch.lanes & ~same, Use::Write);
  }
}

}  // namespace kernspect::exec
