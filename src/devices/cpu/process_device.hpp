// The one CPU device that stands for the GPU of a whole program. CUDA's runtime, its driver and our own API
// all use it, so that a pointer from one means the same to the others.
#pragma once

#include <functional>

#include "devices/cpu/cpu_device.hpp"

namespace kernspect {

// The device is an sm_80 unless something asks for another architecture.
inline constexpr uint32_t kUsualArchitecture = 80;

struct ProcessDevice {
  Gpu gpu;
  std::shared_ptr<exec::AddressSpace> memory;
  std::shared_ptr<cpu::DeviceChecks> checks;  // those that `exec` has asked for
  std::shared_ptr<Device> device;
};

// Returns the process's device. The first call decides which GPU it is: the one that KERNSPECT_GPU names, or
// else the architecture that `needed` gives. Throws for a name that is not of one of NVIDIA's GPUs.
const ProcessDevice& process_device(const std::function<uint32_t()>& needed = {});

// Throws unless the CPU device can be the GPU with that name.
Gpu parse_gpu_to_imitate(std::string_view name);

}  // namespace kernspect
