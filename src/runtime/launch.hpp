// The one way from a caller's arguments to a running kernel, which every front end takes:
//
//   1. Find where each buffer is now.
//   2. Check the launch (launch_check.hpp).
//   3. Allocate what is missing, borrow the caller's memory, and pack the arguments.
//      Only now can the bare addresses within structs be looked up (check_addresses.hpp).
//   4. Run it and wait, or submit it to a stream.
//
// A front end only turns its own kind of values into Arguments, and shows what comes back.
#pragma once

#include "runtime/stream.hpp"
#include "runtime/variable_value.hpp"

namespace kernspect {

// What to do about an output that the caller left out, and that has a shape rule.
enum class MissingOutputs : uint8_t { Refuse, Allocate };

class CheckedLaunch {
 public:
  // Does steps 1 to 3, and throws if the launch is refused. It adds to `warnings` even then. The bytes of a
  // Fresh argument must outlive this object.
  CheckedLaunch(const KernelSlot& kernel, std::span<Argument> arguments, const LaunchRequest& request,
                MissingOutputs outputs, Diagnostics& warnings);

  // Does the same for arguments that are packed already, whose pointers are addresses on the device.
  CheckedLaunch(const KernelSlot& kernel, Bytes packed, const LaunchRequest& request, Diagnostics& warnings);

  const LoadedKernel& kernel() const { return *submission_.kernel; }
  const LaunchPlan& plan() const { return plan_; }

  // Returns the memory that this launch has allocated for a parameter, or null.
  const Buffer* fresh_buffer(uint32_t parameter) const;

  // Launches, and waits. A fault that no wait has reported yet is thrown first, and then nothing is launched.
  void run(const LaunchControl& control);

  void submit(Stream& stream, LaunchControl control) &&;

  // Puts the fresh buffers, the module's variables and the device's heap back as they are before any launch,
  // and then writes `settings`. Requires: nothing else uses the device.
  void start_afresh(std::span<const VariableValue> settings);

 private:
  const Kernel& take_version(const KernelSlot& slot);
  void pass_buffer(const Argument& argument, uint32_t offset, std::shared_ptr<const Buffer> memory);
  void finish_packing();

  std::unique_lock<std::mutex> gate_;
  Submission submission_;
  LaunchPlan plan_;
  std::map<uint32_t, std::shared_ptr<const Buffer>> fresh_;
  bool has_run_ = false;
};

// Does only steps 1 and 2, which allocate nothing unless a rule or a warning is involved. With a null
// `device`, the limits are the largest of any GPU.
void plan_launch(const Kernel& kernel, const Device* device, std::span<Argument> arguments,
                 const LaunchRequest& request, LaunchPlan& plan, Diagnostics& warnings);

// Returns a shape that the kernel allows, for a caller who wants only the arguments checked.
LaunchRequest request_of_any_shape(const Kernel& kernel);

// Checks and packs arguments for a caller who launches by other means. There is no device here, so a launch
// that needs a buffer or a tensor map to be made is refused.
void pack_launch(const Kernel& kernel, std::span<Argument> arguments, const LaunchRequest& request,
                 LaunchPlan& plan, std::vector<uint8_t>& packed, Diagnostics& warnings);

}  // namespace kernspect
