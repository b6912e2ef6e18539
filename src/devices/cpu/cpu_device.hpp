#pragma once

#include "report/suppressions.hpp"
#include "runtime/device.hpp"

namespace kernspect {

namespace exec {
class AddressSpace;
}

namespace cpu {
class DeviceChecks;
}

// Returns a new CPU device. With a GPU to imitate, it takes the PTX that this GPU would, has its limits, and
// lays parameters out as it does.
std::shared_ptr<Device> make_cpu_device(std::optional<Gpu> imitated = {});

// Returns a CPU device with checks. Its findings wait for take_report().
std::shared_ptr<Device> make_checked_cpu_device(std::optional<Gpu> imitated, const CheckOptions& checks,
                                                Suppressions suppressions);

// Returns a CPU device over an address space that the caller uses too. `checks` may be null.
std::shared_ptr<Device> make_cpu_device(std::optional<Gpu> imitated,
                                        std::shared_ptr<exec::AddressSpace> memory,
                                        std::shared_ptr<cpu::DeviceChecks> checks);

}  // namespace kernspect
