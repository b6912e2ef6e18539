// Sidecars that have each parameter's field tree, and so describe kernels whole.
#pragma once

#include "sidecar/sidecar.hpp"

namespace kernspect {

// Returns the text of such a sidecar. `extra` is empty, or a JSON object of further keys.
std::string write_described_kernels(std::span<const Kernel> kernels, std::string_view extra = "");

// Returns a kernel for each entry that describes one whole. Throws the sidecar's first error, if it has any.
std::vector<Kernel> read_described_kernels(const Sidecar& sidecar, Source source);

}  // namespace kernspect
