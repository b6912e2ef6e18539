// Finds the races among the threads of one launch.
//
// Two accesses race if they overlap, one writes, nothing orders them, and they are not both strong in a way
// that fits (PTX ISA, section 8.7). Each access is compared with the stamps that earlier ones left on its
// word. Every stamp is a real access, and order comes only from BlockOrder, so a race that is reported is a
// real one.
//
// To miss none, a word keeps each stamp unless others make it needless:
//
//   - A later access replaces one that it comes after, if all that could race with that would race with
//     it too.
//   - Where only barriers give order, two reads by different threads are enough until the next barrier,
//     since any writer differs from one of them. With `__syncwarp()` the two must be of different warps.
//   - Where nothing can order blocks, an access of a block that has finished is enough for ever.
//
// So a word has at most a write and two reads in most kernels, whatever the order in which threads ran.
#pragma once

#include "exec/check/cluster_records.hpp"
#include "exec/check/launch_state.hpp"
#include "exec/check/race/spare_copies.hpp"

namespace kernspect::exec {

class AsyncCopies;

class Races {
 public:
  Races(LaunchState& state, const Block& block, const BlockOrder& order, const AsyncCopies& copies,
        ClusterRecords& records)
      : state_(state),
        sites_(state.sites),
        block_(block),
        order_(order),
        copies_(copies),
        records_(records),
        spares_(state) {}

  // Checks one operation, which has not run yet. `batches` are all of its batches.
  void check(std::span<const Batch> batches);

  // Checks one range of a bulk access, which has run. `warps` is as in Range.
  void check_range(const Batch& batch, uint32_t warps);
  void finish_block() { spares_.finish_block(); }

  // Turns one side of a lane's pending copy into an ordinary access of that lane, made now.
  void settle(uint32_t pending_site, Area area, uint32_t lane, uint64_t address, uint32_t size);

 private:
  // One access to one word.
  struct Touch {
    Stamp stamp;
    const AccessSite* site = nullptr;
    const Batch* batch = nullptr;  // null if it is only to be recorded
    // Its memory is the block's alone, so all stamps there are the block's, and a barrier settles them.
    bool is_private = false;
    uint64_t word = 0;     // its address
    uint32_t warps = 0;    // as in Range
    Time dead_before = 0;  // Older stamps are settled, or of an earlier block's memory.
  };

  class Shortcut;
  class Witnesses;

  bool is_too_large();
  void note_flag(const AccessSite& site);
  Touch start_touch(uint32_t site, Area area) const;
  Shadow& shadow_of(Area area, uint32_t rank) const;
  void check_batch(const Batch& batch);
  void touch_as_before(Shadow& shadow, const Touch& mine);
  void touch(Shadow& shadow, const Touch& mine);
  Stamp meet(Stamp old, const Touch& mine);
  void record(Shadow& shadow, Shadow::Page& page, const Touch& mine, size_t count);
  bool is_pending(Stamp stamp) const { return stamp.is_special() && sites_[stamp.site()].is_pending; }
  bool is_async(Stamp stamp) const { return stamp.is_special() && sites_[stamp.site()].is_async; }
  bool comes_after(Stamp old, const Touch& mine) const;
  bool plainly_comes_after(Stamp old, const Touch& mine) const;
  bool lacks_proxy_fence(Stamp old, const Touch& mine) const;
  bool are_morally_strong(Stamp old, const Touch& mine) const;
  bool ends_mbarrier(Stamp old, const Touch& mine) const;
  bool stands_for(Stamp one, Stamp other) const;

  // These are in race_report.cpp.
  void report(Stamp old, const Touch& mine);
  void report_proxy(Stamp old, const Touch& mine);
  void warn_of_volatile_warp(Stamp old, const Touch& mine);
  bool is_behind_a_flag(Stamp old, const Touch& mine) const;
  bool may_be_spare_copy(Stamp old, const Touch& mine) const;
  bool stores_the_same(Stamp old, const Touch& mine) const;
  uint8_t byte_stored_by(Stamp old, const Touch& mine, uint64_t address) const;
  Finding describe(Stamp old, const Touch& mine, std::string_view relation) const;
  std::string advise(Stamp old, const Touch& mine) const;

  LaunchState& state_;
  const Sites& sites_;
  const Block& block_;
  const BlockOrder& order_;
  const AsyncCopies& copies_;
  ClusterRecords& records_;
  SpareCopies spares_;
  std::span<const Batch> batches_;
  Time last_poll_ = 0;
  // What the last word of a range had before it was touched, and after. Its neighbours mostly have the same.
  struct LastWord {
    Stamp stamp;
    uint32_t warps = 0;
    bool is_global = false;
    std::array<Stamp, 4> before = {};
    std::array<Stamp, 4> after = {};
  } last_word_;
};

}  // namespace kernspect::exec
