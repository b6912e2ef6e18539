// Kernels whose parameters are known as source types, whoever reports them.
#pragma once

#include "base/error.hpp"
#include "model/kernel.hpp"

namespace kernspect {

// The section that our header's `__global__` puts kernels in.
inline constexpr std::string_view kKernelSection = "hip_kernels";

// How the name starts of a `struct { char; T; }`, whose layout gives away T's alignment.
inline constexpr std::string_view kProbePrefix = "kernspect_probe";

// Lays `parameters` out from offset 0, as the members of a C struct. `target` is rv32, rv64 or a host.
Kernel describe_source_kernel(std::string symbol, const Target& target, std::vector<Field> parameters,
                              Source source);

// A Vortex kernel of which only the name is known.
Kernel describe_named_kernel(std::string symbol, const Target& target);

// The members of a pack share one name, which would send an argument to the wrong one. This numbers them.
void number_namesakes(std::span<Field> parameters);

// The pointers within a struct or an array, outside unions. Past a few hundred, the rest are left out.
std::vector<PointerField> find_pointer_fields(const Field& layout);

// Takes the parameter's size, type and pointers from `layout`.
void set_layout(Parameter& parameter, Field layout, Source source);

// Sets each offset, and param_bytes, as far as the alignments decide them.
// Requires: every parameter has a layout.
void lay_out_as_struct(Kernel& kernel);

// An error for each parameter that cannot cross to the device.
// `places` has one for each parameter.
Diagnostics check_source_kernel(const Kernel& kernel, std::span<const Place> places);

// Why the first parameter with an unknown offset has one, and what to do, if that is for want of an
// alignment.
std::optional<std::string> explain_unknown_offset(const Kernel& kernel);

}  // namespace kernspect
