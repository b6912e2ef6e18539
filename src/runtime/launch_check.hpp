// The launch check: pure functions that every device and front end shares. They refuse what is
// known to be wrong, and allocate only for messages and rules.
#pragma once

#include "base/error.hpp"
#include "model/launch_shape.hpp"
#include "runtime/argument.hpp"
#include "sidecar/rule.hpp"

namespace kernspect {

// What the caller asks for. Anything left out comes from the kernel or its sidecar.
struct LaunchRequest {
  std::optional<Dim3> grid = {};
  std::optional<Dim3> block = {};
  std::optional<uint64_t> dynamic_shared = {};
  std::optional<Dim3> cluster = {};
  bool grid_counts_blocks = false;  // even for a kernel whose grid counts Triton's programs
  bool is_cooperative = false;      // even if no sidecar says so
  bool finds_memory = false;  // LaunchControl::find_memory may vouch for an address that is in no buffer
};

// A buffer that the launch needs, and that the caller did not give.
struct NeededBuffer {
  uint32_t parameter = 0;
  uint64_t size = 0;
  Shape shape = {};
};

// A pointer within a struct that was given by its members.
struct InnerPointer {
  uint32_t parameter = 0;
  uint32_t offset = 0;           // within the parameter
  std::string path;              // "params.positions", or "param_0+8" where the fields are unknown
  const Field* field = nullptr;  // null if it is unknown
  Argument argument;             // a Buffer, or a Scalar for an address that the caller vouches for
  std::shared_ptr<const Buffer> memory = {};  // what was allocated or borrowed for it, once it has an address
};

// Can be used again, and then keeps its storage.
struct LaunchPlan {
  LaunchShape shape;
  std::vector<Argument> arguments;   // one for each parameter; each is Scalar, Raw, Null or Buffer
  std::vector<NeededBuffer> needed;  // their arguments are Fresh, and have no address yet
  Diagnostics warnings;
  std::vector<uint8_t> structs = {};  // laid out as the packed block is; a Struct becomes Raw bytes here
  std::vector<InnerPointer> pointers = {};  // whose places in those bytes are still zeros

  bool is_empty() const { return shape.grid.volume() == 0; }  // a rule found nothing to do
};

// Throws ParameterMismatch or LimitExceeded, with the signature where that helps.
void check_launch(const Kernel& kernel, std::span<const Argument> arguments, const LaunchRequest& request,
                  const DeviceLimits& limits, LaunchPlan& plan);

// The same for a block of arguments that is packed already, as the CUDA driver takes one. Hidden parameters
// are among them, so `plan.needed` stays empty.
void check_packed_launch(const Kernel& kernel, Bytes packed, const LaunchRequest& request,
                         const DeviceLimits& limits, LaunchPlan& plan);

// The argument block, with zeroed padding and no tail. Tensor maps are left for the device to encode.
void pack_arguments(const Kernel& kernel, const LaunchPlan& plan, std::vector<uint8_t>& packed);

}  // namespace kernspect
