// Runs the first kernels of a PTX module on the CPU device, with arguments that fit their signatures.
#include <algorithm>
#include <deque>

#include "devices/cpu/cpu_device.hpp"
#include "runtime/launch_check.hpp"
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
  Arguments(const Kernel& kernel, const std::shared_ptr<Device>& device) {
    for (const Parameter& parameter : kernel.parameters) {
      const bool may_be_pointer = !parameter.is_pointer.is(false) && parameter.size == kernel.pointer_size;
      list_.push_back(may_be_pointer ? make_buffer(device) : make_value(parameter.size));
    }
  }

  std::span<const Argument> list() const { return list_; }

 private:
  Argument make_buffer(const std::shared_ptr<Device>& device) {
    const DeviceBuffer& buffer = buffers_.emplace_back(device, kBufferBytes);
    return {.kind = ArgumentKind::Buffer, .address = buffer.address(), .size = buffer.size()};
  }

  Argument make_value(uint32_t size) {
    std::vector<uint8_t>& bytes = values_.emplace_back(size);
    if (size != 0) bytes[0] = kScalarValue;
    return {.kind = ArgumentKind::Raw, .bytes = bytes};
  }

  std::vector<Argument> list_;
  std::deque<DeviceBuffer> buffers_;
  std::deque<std::vector<uint8_t>> values_;
};

LaunchRequest request_for(const Kernel& kernel) {
  LaunchRequest request{.grid = Dim3{2}, .block = kernel.req_threads.value_or(Dim3{64})};
  if (kernel.uses_dynamic_shared.value_or(false)) request.dynamic_shared = kDynamicSharedBytes;
  return request;
}

void launch(const Kernel& kernel, DeviceModule& module, const std::shared_ptr<Device>& device) {
  const Arguments arguments(kernel, device);
  LaunchPlan plan;
  check_launch(kernel, arguments.list(), request_for(kernel), device->limits(), plan);
  std::vector<uint8_t> packed;
  pack_arguments(kernel, plan, packed);
  module.launch(kernel, plan.shape, packed,
                {.threads = 1, .timeout_seconds = kTimeoutSeconds, .print = [](std::string_view) {}});
}

}  // namespace

void run_ptx(const Blob& input) {
  // Validation is off, as with --no-validate, so that the device has only its own checks.
  const Binary binary = Binary::from_memory(input, "input", {.validate = false, .threads = 1});
  const Inspection inspection = binary.inspect({Depth::Validation});
  if (inspection.kernels.empty()) return;
  const std::shared_ptr<Device> device = make_cpu_device();
  const std::shared_ptr<DeviceModule> module =
      device->load({.content = binary.content_of(*binary.images()[0]),
                    .name = "input",
                    .optimize = input.size() % 4 != 0});
  for (size_t i = 0; i < std::min(inspection.kernels.size(), kMostKernels); ++i) {
    try {
      launch(inspection.kernels[i], *module, device);
    } catch (const Error&) {  // the next kernel may get further
    }
  }
}

}  // namespace kernspect::fuzz
