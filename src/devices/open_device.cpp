#include "devices/open_device.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "devices/cpu/cpu_device.hpp"
#include "devices/cuda/cuda_device.hpp"

namespace kernspect {

std::shared_ptr<Device> open_device(std::string_view name) {
  if (name == "cpu") return make_cpu_device();
  if (name.starts_with("cpu:")) {
    const NamedGpu named = parse_gpu(name.substr(4));
    if (named.gpu) return make_cpu_device(named.gpu);
    throw Error(ErrorCode::InvalidArgument, {}, "the CPU device can be only one of NVIDIA's GPUs, and not {}",
                named.name);
  }
  if (name == "cuda") return make_cuda_device(0);
  if (name == "auto") {
    try {
      return make_cuda_device(0);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::DeviceUnavailable) throw;
      return make_cpu_device();
    }
  }
  const std::optional<uint64_t> ordinal =
      name.starts_with("cuda:") ? parse_unsigned(name.substr(5)) : std::nullopt;
  if (ordinal && *ordinal <= INT32_MAX) return make_cuda_device(static_cast<int>(*ordinal));
  throw Error(ErrorCode::InvalidArgument, {},
              "the device must be auto, cpu, cpu:GPU, cuda or cuda:N, but is '{}'", printable(name));
}

}  // namespace kernspect
