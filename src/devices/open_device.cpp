#include "devices/open_device.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "devices/cpu/cpu_device.hpp"
#include "devices/cpu/process_device.hpp"
#include "devices/cuda/cuda_device.hpp"
#include "report/journal.hpp"

namespace kernspect {

std::shared_ptr<Device> open_checked_device(std::string_view name, const CheckOptions& checks,
                                            Suppressions suppressions) {
  if (name.starts_with("cpu:"))
    return make_checked_cpu_device(parse_gpu_to_imitate(name.substr(4)), checks, std::move(suppressions));
  if (name == "cpu" || name == "auto") return make_checked_cpu_device({}, checks, std::move(suppressions));
  throw Error(ErrorCode::InvalidArgument, {},
              "checks, seeds, profiles and reports need the CPU device, but the device is '{}'",
              printable(name));
}

std::shared_ptr<Device> open_device(std::string_view name) {
  if (name == "cpu") return make_cpu_device();
  if (name.starts_with("cpu:")) return make_cpu_device(parse_gpu_to_imitate(name.substr(4)));
  if (name == "cuda") return make_cuda_device(0);
  if (name == "auto") {
    if (is_under_exec()) return process_device().device;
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
