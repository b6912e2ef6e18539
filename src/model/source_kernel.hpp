// Kernels whose parameters are known as source types, whoever reports them.
#pragma once

#include "base/error.hpp"
#include "model/kernel.hpp"

namespace kernspect {

// The section that our header's `__global__` puts kernels in.
inline constexpr std::string_view kKernelSection = "hip_kernels";

// Debug information may leave a type's alignment open. A `struct { char; T; }` gives it away by the offset of
// T, and the names of such probes start with this.
inline constexpr std::string_view kProbePrefix = "kernspect_probe";

// Lays `parameters` out from offset 0, as the members of a C struct. `target` is rv32, rv64 or a host.
Kernel describe_source_kernel(std::string symbol, const Target& target, std::vector<Field> parameters,
                              Source source);

// Describes a Vortex kernel of which only the name is known.
Kernel describe_named_kernel(std::string symbol, const Target& target);

// Numbers parameters that share a name, as "args#0" and "args#1". The members of a parameter pack all have
// one name, which would send a named argument to the wrong one.
void number_namesakes(std::span<Field> parameters);

// Returns the pointers within a struct or an array, except those in unions. It stops after a few hundred.
std::vector<PointerField> find_pointer_fields(const Field& layout);

// Takes the parameter's size, type and pointers from `layout`.
void set_layout(Parameter& parameter, Field layout, Source source);

// Sets each offset, and param_bytes, as far as the alignments decide them.
// Requires: every parameter has a layout.
void lay_out_as_struct(Kernel& kernel);

// Returns an error for each parameter that cannot cross to the device. `places` has the place of each
// parameter.
Diagnostics check_source_kernel(const Kernel& kernel, std::span<const Place> places);

// If a parameter's offset is unknown because an alignment is, returns a message that says so and gives the
// cure.
std::optional<std::string> explain_unknown_offset(const Kernel& kernel);

}  // namespace kernspect
