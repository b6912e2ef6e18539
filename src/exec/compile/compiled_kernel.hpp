// The machine code of one kernel for one shape of block, which grows as parts of it get hot.
//
// Code is compiled once interpreting it has cost about as much as compiling it will. That never takes more
// than twice as long as the better choice. The cost is counted, not timed, so runs repeat.
#pragma once

#include "base/process.hpp"
#include "exec/compile/plan.hpp"

namespace kernspect::jit {

// Safe to share between threads.
class CompiledKernel {
 public:
  // `footprint` counts the memory that the machine code takes, unless it is null.
  CompiledKernel(const exec::Program& program, Dim3 block, std::atomic<uint64_t>* footprint)
      : program_(program), block_(block), footprint_(footprint) {}

  // Null until there is one.
  const Plan* plan() const { return ready_plan_.load(std::memory_order_acquire); }

  // Null until it is compiled. Requires: a plan.
  SegmentCode code(uint32_t segment) const { return code_[segment].load(std::memory_order_acquire); }

  // The work that was interpreted: of the whole kernel until it has a plan, and then of each part.
  void add_work(uint64_t work) { work_ += work; }
  void add_work(uint32_t part, uint64_t work) { part_work_[part] += work; }
  bool is_worth_planning() const;
  bool is_worth_compiling(uint32_t part) const;

  // For Engine::Jit, these wait for other threads and throw if LLVM is missing. Otherwise they may do
  // nothing, as they do for either once the program is exiting.
  void make_plan(exec::Launch& launch);
  void compile(uint32_t part, exec::Launch& launch);

  // Replaces a segment's code by one that does not rely on guesses about its addresses.
  void stop_guessing(uint32_t segment, exec::Launch& launch);

 private:
  void attempt(exec::Launch& launch, const std::function<void()>& step);
  void build(uint32_t first, uint32_t end, bool may_guess, exec::Launch& launch);

  const exec::Program& program_;
  const Dim3 block_;
  std::atomic<uint64_t>* footprint_;
  std::atomic<uint64_t> work_ = 0;
  std::atomic<bool> has_failed_ = false;
  std::atomic<const Plan*> ready_plan_ = nullptr;
  std::vector<std::atomic<SegmentCode>> code_;  // by segment
  std::vector<std::atomic<uint64_t>> part_work_;

  ForkSafeMutex mutex_;
  Plan plan_;
  std::set<uint32_t> without_guesses_;
  std::vector<std::unique_ptr<LoadedObject>> objects_;
};

}  // namespace kernspect::jit
