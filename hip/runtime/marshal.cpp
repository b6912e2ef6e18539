#include "hip/runtime/marshal.hpp"

#include "hip/device/protocol.hpp"
#include "hip/runtime/mirrors.hpp"
#include "hip/runtime/readable.hpp"
#include "hip/runtime/status.hpp"
#include "runtime/check_argument.hpp"

namespace kernspect::hip {
namespace {

// Below 4 GiB an address may be both the host's and a little outside a buffer of the device's.
bool is_host_memory(uint64_t address, const VortexDevice& device) {
  return address > UINT32_MAX && device.find_region(address) == nullptr &&
         is_readable(to_pointer(address), 1);
}

std::vector<uint8_t> convert(const Kernel& kernel, const Parameter& parameter, const std::vector<Move>& plan,
                             const uint8_t* value, std::vector<NamedPointer>& pointers,
                             VortexDevice& device) {
  std::vector<uint8_t> converted(parameter.size);
  for (const Move& move : plan) {
    try {
      convert_field(move, Toward::Device, value, converted.data(), device);
    } catch (const Error& error) {
      refuse(kernel, fmt::format("in {}, {}", label_of(parameter), error.diagnostic().message));
    }
    if (move.kind != MoveKind::Pointer) continue;
    NamedPointer& pointer = pointers.emplace_back(NamedPointer{move.name});
    std::memcpy(&pointer.address, &converted[move.device_offset], move.device_size);
  }
  return converted;
}

Argument pointer_argument(const Kernel& kernel, const Parameter& parameter, uint64_t address,
                          const VortexDevice& device) {
  if (is_host_memory(address, device))
    refuse(kernel, fmt::format("{} is {:#x}, which is host memory and no device pointer", label_of(parameter),
                               address));
  return {.kind = address == 0 ? ArgumentKind::Null : ArgumentKind::Buffer, .address = address};
}

}  // namespace

DeviceLimits vortex_limits() {
  return {.threads_per_block = kMostThreads,
          .block = {kMostThreads, kMostThreads, kMostThreads},
          .shared_memory = kDynamicSharedBytes};
}

MarshaledLaunch marshal(const DeviceFunction& function, void* const* values, const LaunchRequest& request,
                        VortexDevice& device) {
  const Kernel& kernel = *function.kernel;
  MarshaledLaunch launch;
  std::vector<std::vector<uint8_t>> converted;
  std::vector<Argument> arguments;
  for (const Parameter& parameter : kernel.parameters) {
    if (values == nullptr || values[parameter.index] == nullptr)
      refuse(kernel, fmt::format("{} is missing", label_of(parameter)));
    const auto* value = static_cast<const uint8_t*>(values[parameter.index]);
    converted.push_back(
        convert(kernel, parameter, function.plans[parameter.index], value, launch.pointers, device));
    arguments.push_back(parameter.is_pointer.is(true)
                            ? pointer_argument(kernel, parameter, launch.pointers.back().address, device)
                            : Argument{.kind = ArgumentKind::Raw, .bytes = converted.back()});
  }
  LaunchPlan plan;
  check_launch(kernel, arguments, request, vortex_limits(), plan);
  pack_arguments(kernel, plan, launch.arguments);
  launch.shape = plan.shape;
  return launch;
}

}  // namespace kernspect::hip
