#include "hip/runtime/launch.hpp"

#include <cstdio>

#include "hip/runtime/fault.hpp"
#include "hip/runtime/mirrors.hpp"
#include "hip/runtime/output.hpp"
#include "hip/runtime/placement.hpp"
#include "hip/runtime/streams.hpp"
#include "model/layout.hpp"

namespace kernspect::hip {
namespace {

constexpr uint64_t kAlignment = 256;

uint64_t timeout_milliseconds() {
  constexpr double kDay = 86400;  // the most that Vortex waits
  const char* text = std::getenv("KERNSPECT_HIP_TIMEOUT");
  char* end = nullptr;
  const double seconds = text != nullptr ? std::strtod(text, &end) : kDay;
  if (!(seconds > 0) || (end != nullptr && *end != '\0'))
    fail(hipErrorInvalidValue, "KERNSPECT_HIP_TIMEOUT is '{}', which is no number of seconds", text);
  return static_cast<uint64_t>(std::min(seconds, kDay) * 1000);
}

// Device memory for one launch.
class Scratch {
 public:
  Scratch(VortexDevice& device, uint64_t size)
      : device_(device), address_(device.allocate(size, RegionKind::Internal)) {}
  Scratch(const Scratch&) = delete;
  ~Scratch() { device_.release(address_); }

  uint64_t address() const { return address_; }

 private:
  VortexDevice& device_;
  uint64_t address_;
};

template <class T>
Bytes bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const uint8_t*>(values.data()), values.size_bytes()};
}

std::vector<Index> list_threads(const Index& block) {
  std::vector<Index> threads;
  for (uint32_t z = 0; z < block.z; ++z) {
    for (uint32_t y = 0; y < block.y; ++y) {
      for (uint32_t x = 0; x < block.x; ++x) threads.push_back({x, y, z});
    }
  }
  return threads;
}

class Run {
 public:
  // One buffer holds the LaunchBlock, the arguments, the threads' indices and the workers' areas, in that
  // order.
  Run(VortexDevice& device, const DeviceFunction& function, const MarshaledLaunch& launch)
      : device_(device),
        image_(*function.image),
        placement_(place(function, launch, device)),
        block_(placement_.launch),
        scratch_(device, lay_out(launch.arguments.size())),
        outputs_(block_.worker_count) {
    block_.arguments = align_up(scratch_.address() + block_.arguments, kAlignment);
    block_.indices = block_.arguments + block_.indices;
    block_.workers = block_.arguments + block_.workers;
    block_.build = device.address_of(image_, placement_.build);
    if ((block_.traits & kUsesHeap) != 0) block_.heap = device.heap();
    device.write(scratch_.address(), bytes_of<LaunchBlock>({&block_, 1}));
    device.write(block_.arguments, launch.arguments);
    device.write(block_.indices, bytes_of<Index>(list_threads(block_.block)));
    for (uint32_t i = 0; i < block_.worker_count; ++i)
      device.write(worker_area(i), bytes_of<Worker>({&placement_.workers[i], 1}));
  }

  RunOutcome finish() {
    const uint64_t timeout = timeout_milliseconds();
    RunOutcome outcome;
    do {
      outcome.is_timed_out = !device_.run(image_, scratch_.address(), timeout);
      outcome.trap = device_.last_trap();
      outcome.worker = {.status = Status::Done};
      for (uint32_t i = 0; i < block_.worker_count; ++i) hear_worker(i, outcome);
    } while (outcome.worker.status == Status::OutputFull && !outcome.is_timed_out && !outcome.trap);
    return outcome;
  }

 private:
  // Leaves offsets from the arguments in the block's addresses, and returns the size of the buffer.
  uint64_t lay_out(uint64_t argument_bytes) {
    block_.arguments = sizeof block_;
    block_.indices = align_up(argument_bytes, kAlignment);
    block_.workers =
        align_up(block_.indices + padded_thread_count(block_.thread_count) * sizeof(Index), kAlignment);
    return sizeof block_ + kAlignment + block_.workers + block_.worker_count * block_.worker_bytes;
  }

  uint64_t worker_area(uint32_t worker) const { return block_.workers + worker * block_.worker_bytes; }

  // The launch's outcome is that of the first worker that has failed, or else of any that has more to print.
  void hear_worker(uint32_t number, RunOutcome& outcome) {
    const auto worker = device_.read<Worker>(worker_area(number));
    std::vector<std::string> texts =
        take_output(number, std::min(worker.output_size, block_.output_capacity));
    std::string assertion;
    if (worker.status == Status::AssertionFailed && !texts.empty()) {
      assertion = std::move(texts.back());
      texts.pop_back();
    }
    for (const std::string& text : texts) std::fwrite(text.data(), 1, text.size(), stdout);
    if (!texts.empty()) std::fflush(stdout);
    const Status so_far = outcome.worker.status;
    if (worker.status == Status::Done || (so_far != Status::Done && so_far != Status::OutputFull)) return;
    outcome.worker = worker;
    outcome.assertion = std::move(assertion);
  }

  std::vector<std::string> take_output(uint32_t worker, uint32_t size) {
    std::string& output = outputs_[worker];
    output.resize(output.size() + size);
    device_.read(worker_area(worker) + kWorkerRecordBytes,
                 {reinterpret_cast<uint8_t*>(output.data()) + output.size() - size, size});
    return take_records(output);
  }

  VortexDevice& device_;
  const DeviceImage& image_;
  Placement placement_;
  LaunchBlock& block_;
  Scratch scratch_;
  std::vector<std::string> outputs_;  // Each worker's last record may be incomplete.
};

void check_residency(const DeviceFunction& function, const LaunchShape& shape, const VortexDevice& device) {
  const uint32_t most = most_resident_blocks(function, static_cast<uint32_t>(shape.block.volume()), device);
  if (shape.grid.volume() <= most) return;
  fail(hipErrorCooperativeLaunchTooLarge,
       "kernel '{}' has {} blocks, but only {} of that size can be resident", function.kernel->display_name(),
       shape.grid.volume(), most);
}

struct CallConfiguration {
  dim3 grid, block;
  size_t shared = 0;
  hipStream_t stream = nullptr;
};

// A stack, since working out one launch's arguments may involve another. It has no destructor, so that a
// program's own destructors can still launch.
thread_local std::array<CallConfiguration, 16> configurations;
thread_local size_t configuration_count = 0;

}  // namespace

void launch_kernel(const DeviceFunction& function, void* const* values, const LaunchRequest& request,
                   LaunchKind kind) {
  VortexDevice& device = VortexDevice::current();
  const MarshaledLaunch launch = marshal(function, values, request, device);
  if (kind == LaunchKind::Cooperative) check_residency(function, launch.shape, device);
  Run run(device, function, launch);
  SharedMemory shared(device);
  const RunOutcome outcome = run.finish();
  if (!outcome.has_failed()) return shared.bring_back();
  const Failure failure = explain_failure(outcome, function, launch, device);
  device.mark_failed(failure.code);
  throw failure;
}

}  // namespace kernspect::hip

using namespace kernspect::hip;

hipError_t hipLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared,
                           hipStream_t stream) {
  using kernspect::Dim3;
  return guarded(__func__, [&] {
    check_stream(stream);
    launch_kernel(find_function(kernel), arguments,
                  {Dim3{grid.x, grid.y, grid.z}, Dim3{block.x, block.y, block.z}, shared});
  });
}

hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t shared, hipStream_t stream) {
  return guarded(__func__, [&] {
    if (configuration_count == configurations.size())
      fail(hipErrorInvalidConfiguration, "launches are nested too deeply");
    configurations[configuration_count++] = {grid, block, shared, stream};
  });
}

// Clang launches whatever this returns, so a failure leaves a grid that is refused.
hipError_t __hipPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, hipStream_t* stream) {
  const bool is_missing = configuration_count == 0;
  const CallConfiguration top =
      is_missing ? CallConfiguration{.grid = 0} : configurations[--configuration_count];
  *grid = top.grid;
  *block = top.block;
  *shared = top.shared;
  *stream = top.stream;
  return is_missing ? hipErrorMissingConfiguration : hipSuccess;
}
