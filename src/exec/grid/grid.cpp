#include "exec/grid/grid.hpp"

#include <cfenv>

#include "base/parallel.hpp"
#include "exec/state/machine.hpp"

namespace kernspect::exec {
namespace {

// The host program may have changed the rounding mode, or asked for subnormals to be flushed.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;
  ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

// Blocks start in order, as on a GPU, so one that waits for an earlier one does not wait for ever.
class GridRunner {
 public:
  explicit GridRunner(Launch& launch)
      : launch_(launch),
        blocks_(launch.shape.grid.volume()),
        threads_(static_cast<unsigned>(std::min<uint64_t>(thread_count(launch.control.threads), blocks_))),
        batch_(std::clamp<uint64_t>(blocks_ / threads_ / kLargestBatch, 1, kLargestBatch)) {}

  void run() {
    const AddressSpace::Pin pin(launch_.memory);
    parallel_for(threads_, threads_, [this](size_t) { work(); });
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  static constexpr uint64_t kLargestBatch = 64;

  void work() {
    const DefaultFloatEnvironment environment;
    uint64_t block = 0;
    try {
      Machine machine(launch_);
      for (uint64_t first = 0; (first = next_.fetch_add(batch_)) < blocks_;) {
        for (block = first; block < std::min(first + batch_, blocks_); ++block) {
          if (!machine.run_block(block)) return;
        }
      }
    } catch (...) {
      launch_.is_stopping = true;
      const std::lock_guard lock(launch_.mutex);
      if (block < failed_block_) failure_ = std::current_exception();
      failed_block_ = std::min(failed_block_, block);
    }
  }

  Launch& launch_;
  uint64_t blocks_;
  unsigned threads_;
  uint64_t batch_;
  std::atomic<uint64_t> next_ = 0;
  uint64_t failed_block_ = UINT64_MAX;
  std::exception_ptr failure_;
};

}  // namespace

void run_grid(Launch& launch) {
  if (launch.shape.grid.volume() != 0) GridRunner(launch).run();
  launch.jit.time_ms = launch.compile_ms;
  if (launch.control.jit != nullptr) *launch.control.jit = launch.jit;
}

}  // namespace kernspect::exec
