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

#include "exec/check/launch_state.hpp"
#include "exec/check/race/spare_copies.hpp"

namespace kernspect::exec {

class AsyncCopies;

class Races {
 public:
  Races(LaunchState& state, const Block& block, const BlockOrder& order, const AsyncCopies& copies)
      : state_(state), sites_(state.sites), block_(block), order_(order), copies_(copies), spares_(state) {}

  // `batches` are all those of one operation, which has not run yet.
  void check(std::span<const Batch> batches);

  void finish_block() { spares_.finish_block(); }

  // Turns one side of a lane's pending copy into an ordinary access of that lane, made now.
  void settle(uint32_t pending_site, Area area, uint32_t lane, uint64_t address, uint32_t size);

 private:
  // One access to one word.
  struct Touch {
    Stamp stamp;
    const AccessSite* site = nullptr;
    const Batch* batch = nullptr;  // null if it is only to be recorded
    bool is_shared = false;
    uint64_t word = 0;  // its address
  };

  class Shortcut;
  class Witnesses;

  bool is_too_large();
  void note_flag(const AccessSite& site);
  void check_batch(const Batch& batch);
  void touch(Shadow& shadow, const Touch& mine);
  Stamp meet(Stamp old, const Touch& mine);
  void record(Shadow& shadow, Shadow::Page& page, const Touch& mine, size_t count);
  bool is_pending(Stamp stamp) const { return stamp.is_special() && sites_[stamp.site()].is_pending; }
  bool are_morally_strong(Stamp old, const Touch& mine) const;
  bool ends_mbarrier(Stamp old, const Touch& mine) const;
  bool stands_for(Stamp one, Stamp other) const;

  // These are in race_report.cpp.
  void report(Stamp old, const Touch& mine);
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
  SpareCopies spares_;
  Shadow shared_shadow_;  // What earlier blocks left here is below the floor.
  std::span<const Batch> batches_;
  Time last_poll_ = 0;
};

}  // namespace kernspect::exec
