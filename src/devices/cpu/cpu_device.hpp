#pragma once

#include "runtime/device.hpp"

namespace kernspect {

namespace exec {
class AddressSpace;
}

// With a GPU to imitate, it takes the PTX that this GPU would, and lays parameters out as it does.
std::shared_ptr<Device> make_cpu_device(std::optional<Gpu> imitated = {});

// The same, over an address space that the caller uses too.
std::shared_ptr<Device> make_cpu_device(std::optional<Gpu> imitated,
                                        std::shared_ptr<exec::AddressSpace> memory);

}  // namespace kernspect
