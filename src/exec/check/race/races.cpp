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
    if (!mine_.is_shared && old.time() < races_.state_.time.start_of_oldest_block()) {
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
  Shortcut(const Races& races, const AccessSite& site, Stamp stamp, bool is_shared)
      : stamp_(stamp.on(Stamp::kAllBytes)),
        dead_before_(is_shared ? races.order_.floor() : 0),
        live_from_(std::max(races.order_.floor(), is_shared ? 0 : races.order_.start_of_run())),
        own_from_(is_shared ? 0 : races.order_.start_of_run()),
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

void Races::check_batch(const Batch& batch) {
  const AccessSite& site = sites_[batch.site];
  const Stamp stamp(state_.time.now(), batch.site, site.is_strong || site.is_pending, site.writes());
  Touch mine{.site = &site, .batch = &batch, .is_shared = batch.area == Area::Shared};
  Shadow& shadow = mine.is_shared ? shared_shadow_ : state_.global_shadow;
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
  const Shortcut shortcut(*this, site, stamp, mine.is_shared);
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
  Shadow& shadow = area == Area::Shared ? shared_shadow_ : state_.global_shadow;
  for_each_word(address, size, UINT32_MAX, [&](uint64_t word, uint32_t bytes) {
    const std::span<Stamp> cell = shadow.page_at(word).cell(word);
    const auto own = std::ranges::find_if(cell, [&](Stamp each) {
      return !each.empty() && each.site() == pending_site && each.lane() == lane &&
             order_.is_own(each.time());
    });
    if (own != cell.end()) *std::shift_left(own, cell.end(), 1) = {};
    touch(shadow, {stamp.by(lane).on(bytes), &sites_[settled_site], nullptr, area == Area::Shared, word});
  });
}

// Accesses of one size that overlap cover the same bytes, since each is aligned.
bool Races::are_morally_strong(Stamp old, const Touch& mine) const {
  if (!old.is_special() || !mine.site->is_strong) return false;
  const AccessSite& site = sites_[old.site()];
  if (!site.is_strong || site.element_size != mine.site->element_size) return false;
  return (site.scope != Scope::Block && mine.site->scope != Scope::Block) || order_.is_own(old.time());
}

// Whether all that could race with `other` could race with `one` too, if neither is ordered before it.
bool Races::stands_for(Stamp one, Stamp other) const {
  if (other.writes() && !one.writes()) return false;
  if (!one.is_special()) return true;
  const AccessSite& first = sites_[one.site()];
  const AccessSite& second = sites_[other.site()];
  return first.is_strong && second.is_strong && first.element_size == second.element_size &&
         first.scope <= second.scope;
}

// The last thread to leave a `cuda::pipeline` ends its mbarriers, and knows that it is the last from a
// relaxed counter alone. An arrival that does come after the end is a finding of `sync`.
bool Races::ends_mbarrier(Stamp old, const Touch& mine) const {
  return opcode_of(*mine.site->op) == Opcode::MbarrierInval && old.is_special() &&
         sites_[old.site()].op->source->info().family == Family::Mbarrier;
}

// Compares the new access with one old stamp on its bytes, and returns what is left of that stamp.
Stamp Races::meet(Stamp old, const Touch& mine) {
  const uint32_t lane = mine.stamp.lane();
  const bool is_near = mine.is_shared || order_.is_own(old.time());
  const bool are_strong = are_morally_strong(old, mine);
  const bool conflicts = (old.writes() || mine.stamp.writes()) && mine.batch != nullptr;
  const bool is_ordered =
      !is_pending(old) &&
      (conflicts && !are_strong ? order_.follows(lane, old.lane(), old.time()) || ends_mbarrier(old, mine)
                                : is_near && order_.plainly_follows(lane, old.lane(), old.time()));
  if (conflicts && !is_ordered && !are_strong) report(old, mine);
  if (conflicts && !is_ordered && are_strong && mine.is_shared) warn_of_volatile_warp(old, mine);
  // A write that a thread has seen comes before all that the thread does next, though nothing else comes with
  // it.
  const bool is_seen = are_strong && old.writes() && mine.site->observes;
  const bool is_replaced = is_seen || (is_ordered && stands_for(mine.stamp, old));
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
    if (mine.is_shared && old.time() < order_.floor() && !is_pending(old)) continue;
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
    const bool is_past = mine.is_shared && kept == 0;
    if (!is_past && mine.stamp.writes() && !mine.site->is_strong) state_.log.note(Caveat::ManyAccesses);
    if (is_past) page.lossy_words &= ~own_bit;
  }
  if (!is_merged && !witnesses.are_enough()) record(shadow, page, mine, kept);
}

// `count` is how many stamps the word has.
void Races::record(Shadow& shadow, Shadow::Page& page, const Touch& mine, size_t count) {
  // Every thread of a block may poll an mbarrier, and only its next `init` or `inval` could race with that.
  if (mine.site->access == Access::Read && mine.site->op->source->info().family == Family::Mbarrier) return;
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
