#pragma once

#include "runtime/device.hpp"

namespace kernspect {

// With a GPU to imitate, it takes the PTX that this GPU would, and lays parameters out as it does.
std::shared_ptr<Device> make_cpu_device(std::optional<Gpu> imitated = {});

}  // namespace kernspect
