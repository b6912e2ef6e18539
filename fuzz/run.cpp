// Runs the first kernels of a PTX module on the CPU device, with arguments that fit their signatures.
#include <algorithm>
#include <deque>

#include "devices/cpu/cpu_device.hpp"
#include "runtime/launch.hpp"
#include "runtime/loaded_binary.hpp"
#include "targets.hpp"

namespace kernspect::fuzz {
namespace {

constexpr size_t kMostKernels = 3;
constexpr uint64_t kBufferBytes = 16384;
constexpr uint64_t kDynamicSharedBytes = 4096;
constexpr double kTimeoutSeconds = 0.02;
constexpr uint8_t kScalarValue = 33;  // as a count, it ends within the second warp

class Arguments {
 public:
  explicit Arguments(const Kernel& kernel) {
    for (const Parameter& parameter : kernel.parameters) {
      const bool may_be_pointer = !parameter.is_pointer.is(false) && parameter.size == kernel.pointer_size;
      list_.push_back(may_be_pointer ? make_buffer() : make_value(parameter.size));
    }
  }

  std::span<Argument> list() { return list_; }

 private:
  static Argument make_buffer() {
    return {.kind = ArgumentKind::Buffer, .storage = Storage::Fresh, .size = kBufferBytes};
  }

  Argument make_value(uint32_t size) {
    std::vector<uint8_t>& bytes = values_.emplace_back(size);
    if (size != 0) bytes[0] = kScalarValue;
    return {.kind = ArgumentKind::Raw, .bytes = bytes};
  }

  std::vector<Argument> list_;
  std::deque<std::vector<uint8_t>> values_;
};

LaunchRequest request_for(const Kernel& kernel) {
  LaunchRequest request{.grid = Dim3{2}, .block = kernel.req_threads.value_or(Dim3{64})};
  if (kernel.uses_dynamic_shared.value_or(false)) request.dynamic_shared = kDynamicSharedBytes;
  return request;
}

void launch(const KernelSlot& slot) {
  const std::shared_ptr<const LoadedKernel> loaded = slot.current();
  Arguments arguments(loaded->kernel);
  Diagnostics warnings;
  CheckedLaunch(slot, arguments.list(), request_for(loaded->kernel), MissingOutputs::Allocate, warnings)
      .run({.threads = 1,
            .timeout_seconds = kTimeoutSeconds,
            .print = [](std::string_view) {},
            .warn = [](const Diagnostic&) {},
            .is_alone = true});
}

}  // namespace

void run_ptx(const Blob& input) {
  // Validation is off, as with --no-validate, so that the device has only its own checks.
  const Config config{.validate = false, .optimize = input.size() % 4 != 0, .threads = 1};
  const auto binary = std::make_shared<OpenBinary>(Binary::from_memory(input, "input", config),
                                                   std::make_shared<ModuleCache>());
  const Inspection inspection = binary->binary().inspect({Depth::Listing});
  DeviceHold device(make_cpu_device());
  for (size_t i = 0; i < std::min(inspection.kernels.size(), kMostKernels); ++i) {
    try {
      launch(*binary->kernel(device, inspection.kernels[i].name));
    } catch (const Error&) {  // the next kernel may get further
    }
  }
}

}  // namespace kernspect::fuzz
