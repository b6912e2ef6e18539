#pragma once

#include "runtime/device.hpp"

namespace kernspect {

// "cpu", "cpu:H100" for the CPU as that GPU, "cuda", "cuda:1", or "auto" for a GPU if there is one.
std::shared_ptr<Device> open_device(std::string_view name);

}  // namespace kernspect
