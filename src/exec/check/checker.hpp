// The checks of one CPU device. docs/checks.md says what each finds, and docs/executor.md how they fit
// together.
//
// A checker outlives its launches. It keeps what one launch leaves for the next: the marks of the streams,
// the blocks on the heap, and the profile.
#pragma once

#include <mutex>

#include "exec/check/streams/history.hpp"
#include "exec/state/launch.hpp"

namespace kernspect::exec {

// Who hears of what is found. Any thread may call these.
struct CheckerOutput {
  std::function<void(Incident)> report;
  std::function<void(Caveats)> note;
};

// Safe to share between threads.
class Checker {
 public:
  Checker(const CheckOptions& options, CheckerOutput output);

  const CheckOptions& options() const { return options_; }

  // Calls `run`, which runs the launch, with an observer on it. What was found is reported even if that
  // throws.
  void watch(Launch& launch, const std::function<void()>& run);

  // Returns null unless races are checked, and the device has had streams.
  History* history() { return has_streams_ ? &history_ : nullptr; }
  void expect_streams() { has_streams_ = options_.race; }

  // Returns true if a block of some launch has had to give way, as one does that waits for the host.
  bool is_any_launch_waiting() const { return waiting_launches_ != 0; }

  // Marks memory that CUDA leaves undefined. With a seed, it is also filled with noise.
  // Requires: nothing uses it yet.
  void make_undefined(const Allocation& allocation) const;

  void note(Caveat caveat) const { output_.note(bit_of(caveat)); }

  // Reports each block of the heap that is still there, and has not been reported yet.
  void report_heap_leaks();

  std::map<ProfiledLine, LineCounts> take_profile();

 private:
  friend class BlockChecker;
  friend class LaunchChecker;

  struct HeapBlock {
    std::weak_ptr<const Allocation> allocation;
    std::shared_ptr<const ThreadPlace> call;  // with its kernel, and with no thread
    Dim3 block;
    Dim3 thread;
  };

  void add_heap_block(HeapBlock block);

  const CheckOptions options_;
  const CheckerOutput output_;
  History history_;
  std::atomic<bool> has_streams_ = false;
  std::atomic<uint32_t> waiting_launches_ = 0;

  std::mutex mutex_;
  std::vector<HeapBlock> heap_;
  size_t next_sweep_ = 0;
  std::map<ProfiledLine, LineCounts> profile_;
};

// Fills memory with bytes that depend only on `seed` and `salt`.
void fill_with_noise(uint8_t* bytes, uint64_t size, uint64_t seed, uint64_t salt);

// Whoever writes an allocation from outside a kernel says so with one of these.
void mark_defined(const Allocation& allocation, uint64_t address, uint64_t size);
void copy_definedness(const Allocation& to, uint64_t to_address, const Allocation* from,
                      uint64_t from_address, uint64_t size);

}  // namespace kernspect::exec
