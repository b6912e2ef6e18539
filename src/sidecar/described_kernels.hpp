// Sidecars that have each parameter's field tree, and so describe kernels whole.
#pragma once

#include "sidecar/sidecar.hpp"

namespace kernspect {

// The text of a sidecar for `kernels`. `extra` is empty, or a JSON object of further keys.
std::string write_described_kernels(std::span<const Kernel> kernels, std::string_view extra = "");

// Those of its entries that describe a kernel whole. Throws the sidecar's first error.
std::vector<Kernel> read_described_kernels(const Sidecar& sidecar, Source source);

}  // namespace kernspect
