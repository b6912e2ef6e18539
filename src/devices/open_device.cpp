#include "devices/open_device.hpp"

#include "devices/cpu/cpu_device.hpp"

namespace kernspect {

std::shared_ptr<Device> open_device(std::string_view name) {
  if (name == "cpu" || name == "auto") return make_cpu_device();
  throw Error(ErrorCode::DeviceUnavailable, {}, "this build has no '{}' device; use --device cpu", name);
}

}  // namespace kernspect
