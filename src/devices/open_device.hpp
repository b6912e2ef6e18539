#pragma once

#include "report/suppressions.hpp"
#include "runtime/device.hpp"

namespace kernspect {

// Opens "cpu", "cpu:H100" for the CPU device as that GPU, "cuda", "cuda:1", or "auto" for a GPU if there is
// one. Under `kernspect exec`, "auto" is the device that the program's CUDA calls go to.
std::shared_ptr<Device> open_device(std::string_view name);

// Opens the CPU device with checks. No other device has them, so here "auto" means the CPU device too.
std::shared_ptr<Device> open_checked_device(std::string_view name, const CheckOptions& checks,
                                            Suppressions suppressions);

}  // namespace kernspect
