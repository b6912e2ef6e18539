// What Triton leaves beside NAME.ptx in its cache folder, read as a sidecar.
//
// NAME.json has what Triton's own launcher needs: the block, the shared memory, the cluster and the scratch
// memory. It has no arguments. Those are in NAME.ttir, the kernel in Triton's IR:
//
//   tt.func public @fill(%out: !tt.ptr<f32> {tt.divisibility = 16 : i32},
//                        %n: i32 {tt.divisibility = 16 : i32})
//
// The attributes matter most. Triton compiles a kernel for the arguments that it has seen, so this one guards
// four elements with one comparison, and gives a wrong result for an `n` that is no multiple of 16.
#pragma once

#include "sidecar/object_reader.hpp"

namespace kernspect {

// Gives `kernel` the parameters of the public function in NAME.ttir. Throws InvalidFormat if there is none.
void read_triton_ir(const Blob& stored, const std::string& path, SidecarKernel& kernel,
                    std::span<const TensorBox> boxes = {});

// `in` is the root of NAME.json, and `ir_path` is where NAME.ttir would be.
SidecarKernel read_triton_entry(ObjectReader& in, const std::string& ir_path, const SidecarSource& source);

}  // namespace kernspect
