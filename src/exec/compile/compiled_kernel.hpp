// The machine code of one kernel for one shape of block, which grows as regions of it get hot.
//
// A region is compiled once interpreting it has cost about as much as compiling it will. That never takes
// more than twice as long as the better choice. The cost is counted, not timed, so runs repeat.
#pragma once

#include "base/process.hpp"
#include "exec/compile/frame.hpp"
#include "exec/compile/region_writer.hpp"

namespace kernspect::jit {

// An operation at which lanes have come to a region.
struct Entry {
  Region region;
  std::atomic<RegionCode> code = nullptr;
  std::atomic<uint64_t> work = 0;  // that has been interpreted from here on
  Experience experience = {};
};

// Lanes came to `entry`, and its code had guessed wrong about `row`.
struct Refusal {
  const Entry* entry = nullptr;
  uint32_t row = 0;
};

// Safe to share between threads.
class CompiledKernel {
 public:
  // `footprint` counts the memory that the machine code takes, unless it is null.
  CompiledKernel(const exec::Program& program, Dim3 block, std::atomic<uint64_t>* footprint)
      : program_(program), block_(block), footprint_(footprint) {}

  // Returns null until make_plan() has succeeded.
  const Plan* plan() const { return ready_plan_.load(std::memory_order_acquire); }

  // Counts work that was interpreted before there was a plan.
  void add_work(uint64_t work) { work_ += work; }
  bool is_worth_planning() const;

  // These require a plan.
  bool may_enter_at(uint32_t op) const { return may_enter_[op] != 0; }
  Entry& entry_at(uint32_t op) {
    Entry* known = entries_[op].load(std::memory_order_acquire);
    return known != nullptr ? *known : add_entry(op);
  }

  // Returns the entry at which a whole block that has come to `op` together goes on at once. That is `op`
  // itself, or the next operation if `op` is a plain barrier. The result is null if no lanes have entered
  // there before.
  Entry* entry_beyond(uint32_t op) const {
    return entries_[op + is_plain_barrier_[op]].load(std::memory_order_acquire);
  }

  // Returns how much interpreted work takes about as long as compiling `region`.
  static uint64_t cost_of(const Region& region);

  // Works out the Plan. With Engine::Jit, this and the functions below wait for other threads, and throw if
  // LLVM is missing. With the automatic engine they may do nothing instead. Once the program is exiting, they
  // always do nothing.
  void make_plan(exec::Launch& launch);

  // Compiles the region of `entry`. `refusal` is the last wrong guess, if no region has run since. The lanes
  // that it turned away come to each block of its region in turn, so a region from there that guessed the
  // same would be compiled in vain.
  void compile(Entry& entry, std::optional<Refusal> refusal, exec::Launch& launch);

  // Replaces a region's code by one that does not rely on a guess about `row`.
  void stop_guessing(Entry& entry, uint32_t row, exec::Launch& launch);

  // Replaces a region's code by one that runs each lane alone.
  void stop_using_vectors(Entry& entry, exec::Launch& launch);

 private:
  Entry& add_entry(uint32_t op);
  void attempt(exec::Launch& launch, const std::function<void()>& step);
  bool doubt(Entry& entry, uint32_t row);
  void build(Entry& entry, exec::Launch& launch);

  const exec::Program& program_;
  const Dim3 block_;
  std::atomic<uint64_t>* footprint_;
  std::atomic<uint64_t> work_ = 0;
  std::atomic<bool> has_failed_ = false;
  std::atomic<const Plan*> ready_plan_ = nullptr;
  std::vector<uint8_t> may_enter_;            // by operation
  std::vector<uint8_t> is_plain_barrier_;     // likewise
  std::vector<std::atomic<Entry*>> entries_;  // likewise

  ForkSafeMutex entries_mutex_;  // which is never held for long
  std::vector<std::unique_ptr<Entry>> owned_entries_;

  ForkSafeMutex mutex_;
  std::unique_ptr<Plan> plan_;
  std::vector<std::unique_ptr<LoadedObject>> objects_;
};

}  // namespace kernspect::jit
