#include "exec/check/race/races.hpp"

namespace kernspect::exec {
namespace {

// Calls `visit(word, bytes)` for each word of an access, with a bit for each byte of it that is used.
template <class Visit>
void for_each_word(uint64_t address, uint32_t size, uint32_t used, const Visit& visit) {
  uint64_t bytes = (used & low_bits(size)) << address % Shadow::kWordBytes;
  for (uint64_t word = address - address % Shadow::kWordBytes; bytes != 0;
       word += Shadow::kWordBytes, bytes >>= 4) {
    if ((bytes & Stamp::kAllBytes) != 0) visit(word, static_cast<uint32_t>(bytes & Stamp::kAllBytes));
  }
}

}  // namespace

// Decides whether the stamps that stay on a word make one more needless.
class Races::Witnesses {
 public:
  Witnesses(const Races& races, const Touch& mine) : races_(races), mine_(mine) {}

  void consider(Stamp old) {
    if (are_enough_ || (mine_.stamp.bytes() & ~old.bytes()) != 0) return;
    const Sites& sites = races_.sites_;
    if (mine_.dead_before == 0 && old.time() < races_.state_.time.start_of_oldest_block()) {
      are_enough_ = !sites.can_order_blocks() && races_.stands_for(old, mine_.stamp);
      return;
    }
    if (sites.inner_order() == InnerOrder::Any || mine_.site->is_pending ||
        old.time() < races_.order_.floor())
      return;
    if (!races_.order_.is_own(old.time()) || !races_.stands_for(old, mine_.stamp)) return;
    const uint32_t party = sites.inner_order() == InnerOrder::None ? old.lane() : old.lane() / kWarpSize;
    are_enough_ = first_party_ != kNoParty && first_party_ != party;
    first_party_ = party;
  }

  bool are_enough() const { return are_enough_; }

 private:
  static constexpr uint32_t kNoParty = UINT32_MAX;

  const Races& races_;
  const Touch& mine_;
  uint32_t first_party_ = kNoParty;
  bool are_enough_ = false;
};

// Does what `touch` would for the few cases that make up nearly all accesses, each to a whole word.
class Races::Shortcut {
 public:
  Shortcut(const Races& races, const AccessSite& site, Stamp stamp, const Touch& mine)
      : stamp_(stamp.on(Stamp::kAllBytes)),
        dead_before_(mine.dead_before),
        live_from_(std::max(races.order_.floor(), mine.is_private ? 0 : races.order_.start_of_run())),
        own_from_(mine.is_private ? 0 : races.order_.start_of_run()),
        party_shift_(races.sites_.inner_order() == InnerOrder::None ? 0 : Clock::kDigitBits),
        gets_along_(!stamp.writes() || (site.is_strong && !site.observes)),
        takes_pairs_(gets_along_ && races.sites_.inner_order() != InnerOrder::Any) {}

  // Returns false, and has changed nothing, if the case is another.
  [[gnu::always_inline]] bool try_touch(const Shadow::Page& page, uint64_t word, uint32_t lane) const {
    if (page.depth == 0 || page.lossy_words != 0) return false;
    const std::span<Stamp> cell = page.cell(word);
    const Stamp first = cell[0];
    const Stamp second = page.depth > 1 ? cell[1] : Stamp();
    if (page.depth > 2 && !cell[2].empty()) return false;
    if (takes_pairs_ && is_alike(first) && is_alike(second))
      return (first.lane() ^ second.lane()) >> party_shift_ != 0;
    if (is_replaced(first, lane) && is_replaced(second, lane)) {
      cell[0] = stamp_.by(lane);
      if (!second.empty()) cell[1] = {};
      return true;
    }
    if (!gets_along_ || page.depth == 1 || !second.empty() || !is_alike(first) || first.lane() == lane)
      return false;
    cell[1] = stamp_.by(lane);
    return true;
  }

 private:
  // Whether it is an access of the same kind by this block, since its last barrier.
  bool is_alike(Stamp old) const {
    return old.shape() == stamp_.shape() && old.time() >= live_from_ &&
           (!old.is_special() || old.site() == stamp_.site());
  }

  bool is_replaced(Stamp old, uint32_t lane) const {
    if (old.empty() || old.is_special()) return old.empty();
    return old.time() < dead_before_ || (old.lane() == lane && old.time() >= own_from_ &&
                                         !stamp_.is_special() && (stamp_.writes() || !old.writes()));
  }

  Stamp stamp_;
  Time dead_before_;
  Time live_from_;
  Time own_from_;
  uint32_t party_shift_;
  bool gets_along_;  // It cannot race with its like.
  bool takes_pairs_;
};

bool Races::is_too_large() {
  if (state_.time.now() <= Stamp::kLatestTime && sites_.all().size() <= Stamp::kMostSites) return false;
  state_.log.note(Caveat::TooLarge);
  return true;
}

void Races::check(std::span<const Batch> batches) {
  if (is_too_large()) return;
  batches_ = batches;
  for (const Batch& batch : batches) {
    if (batch.area == Area::Global && sites_[batch.site].is_strong) note_flag(sites_[batch.site]);
    if (state_.launch.kernel.is_from_triton && sites_[batch.site].writes()) spares_.note_write(batch);
    if (batch.area == Area::Shared ||
        (batch.area == Area::Global && batch.may_be_written && state_.options.race))
      check_batch(batch);
  }
}

void Races::note_flag(const AccessSite& site) {
  if (site.scope == Scope::Block) return;
  if (site.access == Access::Read) last_poll_ = state_.time.now();
  if (site.access == Access::Write)
    state_.flags.note_store(order_.block(), order_.floor(), state_.time.now());
}

Races::Touch Races::start_touch(uint32_t site, Area area) const {
  Touch mine{.site = &sites_[site], .is_private = area == Area::Shared && sites_.do_barriers_settle_shared()};
  if (area != Area::Global) mine.dead_before = mine.is_private ? order_.floor() : order_.start();
  return mine;
}

Shadow& Races::shadow_of(Area area, uint32_t rank) const {
  if (area == Area::Global) return state_.global_shadow;
  return area == Area::Shared ? records_.blocks[rank].shared : records_.blocks[rank].tensor;
}

void Races::check_range(const Batch& batch, uint32_t warps) {
  if (is_too_large() || batch.lanes == 0 || (batch.area == Area::Global && !batch.may_be_written)) return;
  batches_ = {};
  Touch mine = start_touch(batch.site, batch.area);
  mine.batch = &batch;
  mine.warps = warps;
  const Stamp stamp(state_.time.now(), batch.site, mine.site->is_async, mine.site->writes());
  Shadow& shadow = shadow_of(batch.area, batch.rank);
  batch.for_each([&](uint32_t lane, uint64_t start) {
    const uint64_t end = start + batch.size;
    for (mine.word = start - start % Shadow::kWordBytes; mine.word < end; mine.word += Shadow::kWordBytes) {
      const uint64_t before_end =
          low_bits(static_cast<uint32_t>(std::min<uint64_t>(end - mine.word, Shadow::kWordBytes)));
      const uint64_t before_start = low_bits(static_cast<uint32_t>(start - std::min(start, mine.word)));
      mine.stamp = stamp.by(lane).on(static_cast<uint32_t>(before_end & ~before_start));
      touch_as_before(shadow, mine);
    }
  });
}

// Touches a word of a range, and reuses the outcome for the last word if this one had the same stamps. A
// stamp has the time, and no order changes without that advancing, so equal stamps meet with equal results.
void Races::touch_as_before(Shadow& shadow, const Touch& mine) {
  Shadow::Page& page = shadow.page_at(mine.word);
  LastWord now{mine.stamp, mine.warps, mine.dead_before == 0};
  const auto read_cell = [&](std::array<Stamp, 4>& stamps) {
    const std::span<const Stamp> cell = page.cell(mine.word);
    for (size_t i = 0; i < stamps.size() && i < cell.size(); ++i) stamps[i] = cell[i];
    return page.lossy_words == 0 && stamps.back().empty();
  };
  const bool is_small = read_cell(now.before);
  const bool is_known = is_small && now.stamp == last_word_.stamp && now.warps == last_word_.warps &&
                        now.is_global == last_word_.is_global && now.before == last_word_.before;
  if (is_known && (page.depth >= now.after.size() || last_word_.after[page.depth].empty())) {
    const std::span<Stamp> cell = page.cell(mine.word);
    for (size_t i = 0; i < now.after.size() && i < cell.size(); ++i) cell[i] = last_word_.after[i];
    return;
  }
  touch(shadow, mine);
  if (read_cell(now.after) && is_small) last_word_ = now;
}

void Races::check_batch(const Batch& batch) {
  const AccessSite& site = sites_[batch.site];
  const Stamp stamp(state_.time.now(), batch.site, site.is_strong || site.is_pending, site.writes());
  Touch mine = start_touch(batch.site, batch.area);
  mine.batch = &batch;
  Shadow& shadow = shadow_of(batch.area, batch.rank);
  const auto touch_slowly = [&](uint32_t lane, uint64_t word, uint32_t bytes) {
    mine.stamp = stamp.by(lane).on(bytes);
    mine.word = word;
    touch(shadow, mine);
  };
  const bool has_whole_words = batch.size % Shadow::kWordBytes == 0 && batch.used == UINT32_MAX &&
                               !site.is_pending && !batch.values.empty();
  if (!has_whole_words) {
    return batch.for_each([&](uint32_t lane, uint64_t address) {
      for_each_word(address, batch.size, batch.used,
                    [&](uint64_t word, uint32_t bytes) { touch_slowly(lane, word, bytes); });
    });
  }
  const Shortcut shortcut(*this, site, stamp, mine);
  const uint32_t first_lane = batch.warp * kWarpSize;
  for (uint32_t offset = 0; offset < batch.size; offset += Shadow::kWordBytes) {
    uint64_t page_number = UINT64_MAX;
    const Shadow::Page* page = nullptr;
    for (uint32_t left = batch.lanes; left != 0; left &= left - 1) {
      const auto bit = static_cast<uint32_t>(std::countr_zero(left));
      const uint64_t word = batch.addresses[bit] + offset;
      if (std::exchange(page_number, word / Shadow::kPageBytes) != word / Shadow::kPageBytes)
        page = &shadow.page_at(word);
      // A misaligned access is about to fault.
      if (!shortcut.try_touch(*page, word, first_lane + bit) && word % Shadow::kWordBytes == 0)
        touch_slowly(first_lane + bit, word, Stamp::kAllBytes);
    }
  }
}

void Races::settle(uint32_t pending_site, Area area, uint32_t lane, uint64_t address, uint32_t size) {
  if (is_too_large()) return;
  const uint32_t settled_site = pending_site + kSettledTarget;
  const Stamp stamp(state_.time.now(), settled_site, false, sites_[settled_site].writes());
  Shadow& shadow = shadow_of(area, block_.rank);
  Touch mine = start_touch(settled_site, area);
  for_each_word(address, size, UINT32_MAX, [&](uint64_t word, uint32_t bytes) {
    const std::span<Stamp> cell = shadow.page_at(word).cell(word);
    const auto own = std::ranges::find_if(cell, [&](Stamp each) {
      return !each.empty() && each.site() == pending_site && each.lane() == lane &&
             order_.is_own(each.time());
    });
    if (own != cell.end()) *std::shift_left(own, cell.end(), 1) = {};
    mine.stamp = stamp.by(lane).on(bytes);
    mine.word = word;
    touch(shadow, mine);
  });
}

// Accesses of one size that overlap cover the same bytes, since each is aligned.
bool Races::are_morally_strong(Stamp old, const Touch& mine) const {
  if (!old.is_special() || !mine.site->is_strong) return false;
  const AccessSite& site = sites_[old.site()];
  // Only its map knows the type of a tensor's reduction.
  const bool fit = site.element_size == mine.site->element_size || site.is_bulk || mine.site->is_bulk;
  if (!site.is_strong || !fit) return false;
  return (site.scope != Scope::Block && mine.site->scope != Scope::Block) || order_.is_own(old.time());
}

// Returns true if all that could race with `other` could race with `one` too, given that neither is ordered
// before it.
bool Races::stands_for(Stamp one, Stamp other) const {
  if (other.writes() && !one.writes()) return false;
  if (!one.is_special()) return true;
  const AccessSite& first = sites_[one.site()];
  const AccessSite& second = sites_[other.site()];
  if (first.is_async && !first.is_strong) return true;
  return first.is_strong && second.is_strong && first.element_size == second.element_size &&
         first.scope <= second.scope;
}

// Returns true if `mine` invalidates an mbarrier that `old` has used, which is not counted as a race. The
// last thread to leave a `cuda::pipeline` ends its mbarriers, and knows that it is the last from a relaxed
// counter alone. An arrival that does come after the end is a finding of `sync`.
bool Races::ends_mbarrier(Stamp old, const Touch& mine) const {
  return opcode_of(*mine.site->op) == Opcode::MbarrierInval && old.is_special() &&
         sites_[old.site()].op->source->info().family == Family::Mbarrier;
}

// Returns true if `mine` is ordered after `old`. An asynchronous access must have been waited for, except
// that the tensor core takes the instructions of `tcgen05` in the order in which they are issued.
bool Races::comes_after(Stamp old, const Touch& mine) const {
  const auto is_of_tensor_core = [](const AccessSite& site) {
    return site.is_async && site.op->source->info().family == Family::TensorMemory;
  };
  const bool needs_wait =
      is_async(old) && !(is_of_tensor_core(*mine.site) && is_of_tensor_core(sites_[old.site()]));
  const auto follows = [&](uint32_t lane) {
    if (is_async(old) && order_.knows(lane, state_.channels.of(old.time(), old.writes()), old.time()))
      return true;
    return !needs_wait && order_.follows(lane, old.lane(), old.time());
  };
  if (mine.warps == 0) return follows(mine.stamp.lane());
  bool do_all = true;
  for_each_bit(mine.warps, [&](uint32_t warp) { do_all = do_all && follows(warp * kWarpSize); });
  return do_all;
}

// A quicker comes_after() for two accesses that cannot race. It may return false where there is an order.
bool Races::plainly_comes_after(Stamp old, const Touch& mine) const {
  if (!is_async(old))
    return (mine.is_private || order_.is_own(old.time())) &&
           order_.plainly_follows(mine.stamp.lane(), old.lane(), old.time());
  const Channels& channels = state_.channels;
  if (!mine.site->is_async) return false;
  return channels.of(old.time(), old.writes()) == channels.of(mine.stamp.time(), mine.stamp.writes()) ||
         comes_after(old, mine);
}

// Returns true if a `fence.proxy` is missing between `old` and `mine`. Only an ordinary write needs one,
// since pipelines reuse a buffer without a fence after ordinary reads.
bool Races::lacks_proxy_fence(Stamp old, const Touch& mine) const {
  const AccessSite& earlier = sites_[old.site()];
  const Family family = earlier.op->source->info().family;
  // A buffer may have held an mbarrier before, or the address that `tcgen05.alloc` gave, and those are no
  // data.
  if (!old.writes() || earlier.is_async || family == Family::Mbarrier || family == Family::TensorMemory)
    return false;
  // What has been read since has plainly arrived, and so cannot land on top of a later copy.
  const auto is_later_read = [&](Stamp each) {
    return !each.empty() && !each.writes() && each.time() >= old.time();
  };
  if (mine.site->access == Access::Write &&
      std::ranges::any_of(shadow_of(mine.batch->area, mine.batch->rank).page_at(mine.word).cell(mine.word),
                          is_later_read))
    return false;
  const uint32_t lane = mine.warps != 0 ? std::countr_zero(mine.warps) * kWarpSize : mine.stamp.lane();
  return !state_.proxy_fences.lies_between(mine.site->proxy, order_, old.lane(), old.time(), lane);
}

// Compares the new access with one old stamp on its bytes, and returns what is left of that stamp.
Stamp Races::meet(Stamp old, const Touch& mine) {
  const bool are_strong = are_morally_strong(old, mine);
  const bool conflicts = (old.writes() || mine.stamp.writes()) && mine.batch != nullptr;
  const bool is_ordered =
      !is_pending(old) && (conflicts && !are_strong ? comes_after(old, mine) || ends_mbarrier(old, mine)
                                                    : plainly_comes_after(old, mine));
  if (conflicts && is_ordered && mine.site->proxy != Proxy::Generic && lacks_proxy_fence(old, mine))
    report_proxy(old, mine);
  if (conflicts && !is_ordered && !are_strong) report(old, mine);
  if (conflicts && !is_ordered && are_strong && mine.batch->area == Area::Shared)
    warn_of_volatile_warp(old, mine);
  // A write that a thread has seen comes before all that the thread does next, though nothing else comes with
  // it.
  const bool is_seen = are_strong && old.writes() && mine.site->observes;
  const bool is_replaced = is_seen || (is_ordered && stands_for(mine.stamp, old));
  if (mine.site->proxy == Proxy::TensorMap) return old;
  return is_replaced ? old.on(old.bytes() & ~mine.stamp.bytes()) : old;
}

void Races::touch(Shadow& shadow, const Touch& mine) {
  Shadow::Page& page = shadow.page_at(mine.word);
  const std::span<Stamp> cell = page.cell(mine.word);
  Witnesses witnesses(*this, mine);
  size_t kept = 0;
  size_t seen = 0;
  bool is_merged = false;
  for (; seen < cell.size() && !cell[seen].empty(); ++seen) {
    Stamp old = cell[seen];
    if (old.time() < mine.dead_before && !is_pending(old)) continue;
    if ((old.bytes() & mine.stamp.bytes()) != 0) old = meet(old, mine);
    if (old.bytes() == 0) continue;
    // A thread that goes through a word byte by byte needs only one stamp.
    if (old.on(0) == mine.stamp.on(0) && !mine.site->is_pending) {
      old = old.on(old.bytes() | mine.stamp.bytes());
      is_merged = true;
    }
    witnesses.consider(old);
    cell[kept++] = old;
  }
  std::fill(cell.begin() + static_cast<ptrdiff_t>(kept), cell.begin() + static_cast<ptrdiff_t>(seen),
            Stamp());
  if (const uint64_t own_bit = uint64_t{1} << Shadow::word_of(mine.word); (page.lossy_words & own_bit) != 0) {
    const bool is_past = mine.dead_before != 0 && kept == 0;
    if (!is_past && mine.stamp.writes() && !mine.site->is_strong) state_.log.note(Caveat::ManyAccesses);
    if (is_past) page.lossy_words &= ~own_bit;
  }
  if (!is_merged && !witnesses.are_enough()) record(shadow, page, mine, kept);
}

// `count` is how many stamps the word has.
void Races::record(Shadow& shadow, Shadow::Page& page, const Touch& mine, size_t count) {
  // Every thread of a block may poll an mbarrier, and only its next `init` or `inval` could race with that.
  if (mine.site->access == Access::Read && mine.site->op->source->info().family == Family::Mbarrier) return;
  // The ISA does not say for how long a copy needs its tensor map, so a later change to that is not held
  // against it.
  if (mine.site->proxy == Proxy::TensorMap) return;
  if (count < page.depth || shadow.deepen(page)) {
    page.cell(mine.word)[count] = mine.stamp;
    return;
  }
  page.lossy_words |= uint64_t{1} << Shadow::word_of(mine.word);
  if (!mine.stamp.writes()) return;
  state_.log.note(Caveat::ManyAccesses);
  page.cell(mine.word).back() = mine.stamp;
}

}  // namespace kernspect::exec
