#include "exec/grid/grid.hpp"

#include <cfenv>

#include "base/parallel.hpp"
#include "exec/grid/parking.hpp"
#include "exec/grid/team.hpp"
#include "exec/state/special_registers.hpp"

namespace kernspect::exec {
namespace {

// Gives a worker the default floating-point environment. The host program may have changed the rounding mode,
// or asked for subnormals to be flushed.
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

// The memory in which `grid.sync()` counts arrivals. On a GPU, the driver provides it.
class GridWorkspace {
 public:
  explicit GridWorkspace(Launch& launch) : launch_(launch) {
    constexpr uint64_t kBytes = 64;
    if (launch.shape.is_cooperative) launch.grid_workspace = launch.memory.allocate({.size = kBytes})->start;
  }
  GridWorkspace(const GridWorkspace&) = delete;
  GridWorkspace& operator=(const GridWorkspace&) = delete;

  ~GridWorkspace() {
    if (launch_.grid_workspace != 0) launch_.memory.release(launch_.grid_workspace, false);
  }

 private:
  Launch& launch_;
};

// Shares the blocks of a launch among workers, of which the caller is the first. Waking the others costs more
// than a small launch does, so they are called only if the launch is plainly large, or has lasted for a
// while.
class GridRunner {
 public:
  GridRunner(Launch& launch, Executable& executable)
      : launch_(launch),
        actions_(executable.actions()),
        compiled_(launch.control.engine == Engine::Interpreter || launch.observer != nullptr
                      ? nullptr
                      : &executable.compiled_for(launch.shape.block)),
        blocks_(grid_of_clusters(launch.shape).volume()),
        parking_(launch) {
    if (launch.seed) shuffle_.emplace(*launch.seed, blocks_, parking_.most_resident());
  }

  void run() {
    {
      Team team([this] { work(); });
      launch_.on_tick = [this, &team] {
        if (!has_helpers_ && launch_.stopwatch.milliseconds() > kAloneMs) call_helpers(team);
      };
      launch_.cancel_cluster = [this] { return cancel_cluster(); };
      const uint64_t ops_for_each = warps_in(launch_.shape.block.volume()) * launch_.program.ops.size();
      if (blocks_ > kOpsAlone / ops_for_each) call_helpers(team);
      work();
    }
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  static constexpr uint64_t kLargestBatch = 64;
  // The caller starts alone if the launch has at most this many operations. Each counts once for every warp
  // of the grid, however often a loop may repeat it.
  static constexpr uint64_t kOpsAlone = 4096;
  // After this long, the caller gets helpers in any case.
  static constexpr double kAloneMs = 0.05;

  void call_helpers(Team& team) {
    has_helpers_ = true;
    if (launch_.observer != nullptr) return;
    const uint64_t threads = std::min<uint64_t>(thread_count(launch_.control.threads), blocks_);
    batch_ = std::clamp<uint64_t>(blocks_ / threads / kLargestBatch, 1, kLargestBatch);
    team.invite(static_cast<unsigned>(threads - 1));
  }

  uint64_t number_at(uint64_t position) { return shuffle_ ? shuffle_->block_at(position) : position; }

  std::optional<Dim3> cancel_cluster() {
    const std::optional<uint64_t> position = parking_.cancel_one();
    if (!position) return std::nullopt;
    return block_in_cluster(launch_.shape, number_at(*position), 0);
  }

  void work() {
    const DefaultFloatEnvironment environment;
    uint64_t block = 0;
    try {
      take_jobs(block);
      return;
    } catch (...) {
      launch_.is_stopping = true;
      const std::lock_guard lock(launch_.mutex);
      if (block < failed_block_) failure_ = std::current_exception();
      failed_block_ = std::min(failed_block_, block);
    }
    parking_.wake_all();
  }

  // Runs blocks until none are left. `block` always holds the number of the running one, so that the caller
  // knows whose fault it has caught.
  void take_jobs(uint64_t& block) {
    CrewPtr crew;
    Parking::Job job = parking_.first_job(batch_);
    while (job.parked || !job.unstarted.empty()) {
      if (job.parked) {
        crew = std::move(job.parked);
      } else {
        if (!crew) crew = std::make_unique<Crew>(launch_, actions_, compiled_);
        crew->start(number_at(job.unstarted.first++));
      }
      block = crew->number();
      const Pause pause = crew->resume();
      if (pause == Pause::Cancelled) return;
      if (pause == Pause::Polling) {
        job = parking_.park(std::exchange(crew, nullptr), job.unstarted);
      } else if (job.unstarted.empty()) {
        job = parking_.next_job(batch_);
      }
    }
  }

  Launch& launch_;
  const Actions& actions_;
  jit::CompiledKernel* compiled_;
  const uint64_t blocks_;  // or clusters, in a launch that has those
  Parking parking_;
  std::optional<BlockShuffle> shuffle_;
  bool has_helpers_ = false;
  uint64_t batch_ = 1;
  uint64_t failed_block_ = UINT64_MAX;
  std::exception_ptr failure_;
};

}  // namespace

void run_grid(Launch& launch, Executable& executable) {
  const GridWorkspace workspace(launch);
  if (launch.shape.grid.volume() != 0) GridRunner(launch, executable).run();
  launch.jit.time_ms = launch.compile_ms;
  if (launch.control.jit != nullptr) *launch.control.jit = launch.jit;
}

}  // namespace kernspect::exec
