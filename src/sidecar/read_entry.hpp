#pragma once

#include "sidecar/object_reader.hpp"

namespace kernspect {

// Reads one kernel's entry in a sidecar of ours, or of VL.CudaGraph's.
SidecarKernel read_entry(ObjectReader& in);

}  // namespace kernspect
