// The launch check turns a caller's arguments into a plan, or refuses them. It is made of pure functions,
// which every device and front end shares. For a kernel `scale(f32* x, f32* out, u32 n)` whose sidecar calls
// `n` the element count and gives `out` the shape of `x`, a caller need pass only `x`:
//
//   1. Bind each argument to its parameter, and check it alone (check_argument.hpp, struct_value.hpp).
//   2. Supply what was left out. Here `n` is the length of `x`, and `out` becomes a NeededBuffer.
//   3. Check the arguments against each other, by the sidecar's rules (check_rules.hpp).
//   4. Choose and check the grid and the shared memory (check_shape.hpp).
//
// What is known to be wrong is refused, and what is only likely to be wrong is a warning. A plain launch
// allocates nothing here, except for a message or a rule.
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

// The result of the check. A plan can be used again, and then reuses its storage.
struct LaunchPlan {
  LaunchShape shape;
  std::vector<Argument> arguments;   // one for each parameter; each is Scalar, Raw, Null or Buffer
  std::vector<NeededBuffer> needed;  // their arguments are Fresh, and have no address yet
  Diagnostics warnings;
  std::vector<uint8_t> structs = {};  // laid out as the packed block is; a Struct becomes Raw bytes here
  std::vector<InnerPointer> pointers = {};  // their places in `structs` are still zeros

  // Returns true if the grid's rule has found nothing to do, as for an empty array.
  bool is_empty() const { return shape.grid.volume() == 0; }
};

// Fills in `plan`. Throws ParameterMismatch, with the kernel's signature, for an argument that does not fit,
// and LimitExceeded for a shape that is not allowed.
void check_launch(const Kernel& kernel, std::span<const Argument> arguments, const LaunchRequest& request,
                  const DeviceLimits& limits, LaunchPlan& plan);

// Does the same for a block of arguments that is packed already, as the CUDA driver takes one. The hidden
// parameters are among them, so `plan.needed` stays empty.
void check_packed_launch(const Kernel& kernel, Bytes packed, const LaunchRequest& request,
                         const DeviceLimits& limits, LaunchPlan& plan);

// Writes the argument block. Its padding is zeros, and it ends where the last parameter does. Tensor maps are
// left for the device to encode.
void pack_arguments(const Kernel& kernel, const LaunchPlan& plan, std::vector<uint8_t>& packed);

}  // namespace kernspect
