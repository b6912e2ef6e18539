// Runs a kernel to its end.
#include <cstdio>

#include "hip/runtime/fault.hpp"
#include "hip/runtime/output.hpp"
#include "hip/runtime/streams.hpp"
#include "model/layout.hpp"
#include "vortex/image_metadata.hpp"

namespace kernspect::hip {
namespace {

constexpr uint64_t kSchedulerStack = 4096;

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

// Copies the memory that the host shares to the device, and later brings back what the kernel changed.
// Bytes that it left alone stay as they are, since another thread of the host may be filling them.
class SharedMemory {
 public:
  explicit SharedMemory(VortexDevice& device) : device_(device) {
    for (const auto& [address, region] : device.regions()) {
      if (region.kind != RegionKind::Shared) continue;
      const auto* bytes = static_cast<const uint8_t*>(to_pointer(address));
      device.write(address, sent_[address] = {bytes, bytes + region.size});
    }
  }

  void bring_back() {
    for (const auto& [address, before] : sent_) {
      std::vector<uint8_t> after(before.size());
      device_.read(address, after);
      if (after == before) continue;
      auto* bytes = static_cast<uint8_t*>(to_pointer(address));
      for (size_t i = 0; i < after.size(); ++i) {
        if (after[i] != before[i]) bytes[i] = after[i];
      }
    }
  }

 private:
  VortexDevice& device_;
  std::map<uint64_t, std::vector<uint8_t>> sent_;
};

class Run {
 public:
  // One buffer holds the LaunchBlock, the arguments, the output and the stacks, in that order.
  Run(VortexDevice& device, const DeviceFunction& function, const MarshaledLaunch& launch)
      : device_(device),
        image_(*function.image),
        block_(lay_out(function, launch)),
        scratch_(device, block_.scheduler_stack) {
    for (uint64_t* offset : {&block_.arguments, &block_.output, &block_.stacks, &block_.scheduler_stack})
      *offset += scratch_.address();
    device.write(block_.arguments, launch.arguments);
  }

  RunOutcome finish() {
    const uint64_t timeout = timeout_milliseconds();
    RunOutcome outcome;
    do {
      block_.output_size = 0;
      device_.write(scratch_.address(), {reinterpret_cast<const uint8_t*>(&block_), sizeof block_});
      outcome.is_timed_out = !device_.run(image_, scratch_.address(), timeout);
      outcome.trap = device_.last_trap();
      const auto left = device_.read<LaunchBlock>(scratch_.address());
      outcome.status = block_.status = left.status;
      print_output(std::min(left.output_size, block_.output_capacity), outcome);
    } while (outcome.status == Status::OutputFull && !outcome.is_timed_out && !outcome.trap);
    return outcome;
  }

 private:
  LaunchBlock lay_out(const DeviceFunction& function, const MarshaledLaunch& launch) const {
    const auto [grid, block] = std::pair(launch.shape.grid, launch.shape.block);
    LaunchBlock result{.entry = device_.address_of(image_, std::string(kEntryPrefix) + function.kernel->name),
                       .arguments = sizeof result,
                       .stack_size = device_.stack_size,
                       .output_capacity = device_.output_size,
                       .grid = {grid.x, grid.y, grid.z},
                       .block = {block.x, block.y, block.z}};
    result.output = result.arguments + launch.arguments.size();
    result.stacks = align_up(result.output + result.output_capacity, 16);
    result.scheduler_stack = result.stacks + block.volume() * result.stack_size + kSchedulerStack;
    return result;
  }

  void print_output(uint32_t size, RunOutcome& outcome) {
    output_.resize(output_.size() + size);
    device_.read(block_.output, {reinterpret_cast<uint8_t*>(output_.data()) + output_.size() - size, size});
    std::vector<std::string> texts = take_records(output_);
    if (outcome.status == Status::AssertionFailed && !texts.empty()) {
      outcome.assertion = std::move(texts.back());
      texts.pop_back();
    }
    for (const std::string& text : texts) std::fwrite(text.data(), 1, text.size(), stdout);
    if (!texts.empty()) std::fflush(stdout);
  }

  VortexDevice& device_;
  const DeviceImage& image_;
  LaunchBlock block_;
  Scratch scratch_;
  std::string output_;
};

void launch_kernel(const DeviceFunction& function, void* const* values, const LaunchRequest& request) {
  VortexDevice& device = VortexDevice::current();
  const MarshaledLaunch launch = marshal(function, values, request, device);
  Run run(device, function, launch);
  SharedMemory shared(device);
  const RunOutcome outcome = run.finish();
  if (!outcome.has_failed()) return shared.bring_back();
  const Failure failure = explain_failure(outcome, function, launch, device);
  device.mark_failed(failure.code);
  throw failure;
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
