#include "hip/runtime/fault.hpp"

#include "base/text.hpp"

namespace kernspect::hip {
namespace {

constexpr uint64_t kNearby = 65536;

// An access is put down to the nearest buffer that an argument points into.
std::string describe_address(uint64_t address, const MarshaledLaunch& launch, const VortexDevice& device) {
  std::string text =
      fmt::format("at {:#x}, which is {}", address,
                  address < kNearby ? "a null pointer, or near one" : "in no buffer that it may use");
  uint64_t nearest = kNearby;
  for (const NamedPointer& pointer : launch.pointers) {
    const Region* region = device.find_region(pointer.address);
    const uint64_t start = region != nullptr ? region->address : pointer.address;
    const uint64_t size = region != nullptr ? region->size : 0;
    const uint64_t distance = address < start ? start - address : address - start - size;
    if (distance >= nearest || pointer.address == 0) continue;
    nearest = distance;
    text = fmt::format("at {}, ", static_cast<int64_t>(address - start));
    text += region == nullptr
                ? fmt::format("through `{}`, which is freed or is no device pointer", pointer.name)
                : fmt::format("{} of `{}` ({})", address < start ? "before the start" : "past the end",
                              pointer.name, count_of(size, "byte"));
  }
  return text;
}

Failure describe_trap(const Trap& trap, const MarshaledLaunch& launch, const VortexDevice& device) {
  switch (trap.kind) {
    case Trap::Kind::Read:
      return {hipErrorIllegalAddress, "read " + describe_address(trap.address, launch, device)};
    case Trap::Kind::Write:
      return {hipErrorIllegalAddress, "write " + describe_address(trap.address, launch, device)};
    case Trap::Kind::Jump:
      return {hipErrorIllegalAddress, fmt::format("call of {:#x}, which is no code", trap.address)};
    case Trap::Kind::Instruction: return {hipErrorLaunchFailure, "an illegal instruction"};
    default: return {hipErrorLaunchFailure, "the emulator has ended"};
  }
}

Failure describe_status(const RunOutcome& outcome, const VortexDevice& device) {
  const auto failure = [](std::string message) { return Failure{hipErrorLaunchFailure, std::move(message)}; };
  switch (outcome.worker.status) {
    case Status::AssertionFailed: return {hipErrorAssert, outcome.assertion};
    case Status::Trapped: return failure("it aborted");
    case Status::StackOverflow:
      return failure(
          fmt::format("it needs more than {} of stack; see hipDeviceSetLimit(hipLimitStackSize, ...)",
                      human_size(device.stack_size)));
    case Status::Deadlock:
      return failure("deadlock: each thread waits, at a barrier or for lanes or blocks that never come");
    case Status::LaneNotInMask: return failure("its lane is not in the mask of a shuffle or vote");
    case Status::BadFree: return failure("it freed a pointer that is not a live allocation of the heap");
    default: return failure("the device stopped before the kernel had ended");
  }
}

std::string describe_place(const Worker& worker, const Dim3& block) {
  if (worker.status == Status::Starting || worker.status == Status::Done) return "";
  std::string place = fmt::format(", block ({},{},{})", worker.block.x, worker.block.y, worker.block.z);
  if (worker.thread >= block.volume()) return place;
  return fmt::format("{}, thread ({},{},{})", place, worker.thread % block.x,
                     worker.thread / block.x % block.y, worker.thread / block.x / block.y);
}

}  // namespace

Failure explain_failure(const RunOutcome& outcome, const DeviceFunction& function,
                        const MarshaledLaunch& launch, const VortexDevice& device) {
  const bool is_trap_the_cause =
      outcome.trap && (outcome.trap->is_at_once || outcome.worker.status == Status::Done);
  Failure failure =
      is_trap_the_cause ? describe_trap(*outcome.trap, launch, device) : describe_status(outcome, device);
  if (outcome.is_timed_out)
    failure = {hipErrorLaunchTimeOut, "it was still running when KERNSPECT_HIP_TIMEOUT ran out"};

  const std::string place = describe_place(outcome.worker, launch.shape.block);
  return {failure.code,
          fmt::format("kernel '{}'{}: {}", function.kernel->display_name(), place, failure.message)};
}

}  // namespace kernspect::hip
