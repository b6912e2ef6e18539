// With -fgpu-rdc, a file's device code is not linked until the program is. Until then it travels in the
// file's ordinary object, in a section that is not loaded.
//
// The host's linker then does the hard part for us. It decides which members of an archive the program needs,
// and joins those sections as it joins any others, so a first link yields exactly the device code to link.
// For it to take a member that only device code needs, each object also has a marker symbol for every device
// symbol that it defines or uses. An object that calls `f()` on the device thus has an undefined
// `__kernspect_device._Z1fv`, which draws in the member that defines `f()`.
#pragma once

#include "hip/driver/device_link.hpp"

namespace kernspect::hip {

inline constexpr std::string_view kRelocatableSection = ".kernspect_rdc";

// Every such object refers to this symbol, which only our link defines. So a link that would leave the
// kernels out fails, and the linker's message says what to do.
inline constexpr std::string_view kLinkGuard = "objects_from_fgpu_rdc_must_be_linked_by_kernspect_hipcc";

// Writes an object for the host that carries `unit`.
void write_carrier(const DeviceUnit& unit, const std::string& output, const Toolchain& tools);

// The units that a linked file carries, with their bitcode in files that start with `stem`. Throws if two
// define one symbol.
std::vector<DeviceUnit> read_carried_units(const std::string& linked, const std::string& stem,
                                           const Toolchain& tools);

// Writes an object that defines the guard, and the markers that `units` use. A shared library would otherwise
// ask its users for those that the device's C library answers.
void write_markers(std::span<const DeviceUnit> units, const std::string& output, const Toolchain& tools);

}  // namespace kernspect::hip
