// What every device offers. All members are safe to call from many threads.
//
// An image reaches a device in two steps, because its parts have different owners. DeviceCode never changes,
// so a cache may share it among all who open the same bytes. A DeviceModule is that code with variables of
// its own, and belongs to whoever opened the file.
#pragma once

#include <functional>
#include <memory>
#include <set>

#include "model/gpu.hpp"
#include "model/launch_control.hpp"
#include "model/launch_shape.hpp"
#include "model/tensor_map.hpp"
#include "model/variable.hpp"
#include "report/journal.hpp"
#include "runtime/unreported_faults.hpp"

namespace kernspect {

namespace ptx {
struct Module;
}

class Queue;

struct ImageToLoad {
  Blob content;
  std::shared_ptr<const ptx::Module> module;  // the scan of `content`, or null for a cubin
  std::string name;
  bool optimize = true;
  std::optional<uint32_t> max_registers = {};
};

class DeviceModule {
 public:
  virtual ~DeviceModule() = default;

  // Does whatever must be done once before `kernel` can be launched.
  virtual void prepare(const Kernel& kernel) = 0;

  // May return before the kernel has finished; see Device::synchronize.
  // Requires: the launch has passed check_launch, and the bytes are as pack_arguments made them.
  virtual void launch(const Kernel& kernel, const LaunchShape& shape, const PackedArguments& arguments,
                      const LaunchControl& control) = 0;

  virtual std::optional<DeviceVariable> find_variable(const std::string& name) = 0;

  // Gives each variable its initial value again, perhaps at a new address. Requires: no launch is running.
  virtual void reset_variables() = 0;

  // The last step of a reload: variables that keep their value take it from `predecessor`.
  // Requires: this module was instantiated with that predecessor.
  virtual void take_over(DeviceModule& predecessor) = 0;
};

// The module that a reload replaces.
struct Predecessor {
  DeviceModule* module = nullptr;
  // The variables that must not keep their values, since their types have changed.
  std::set<std::string> afresh = {};
};

class DeviceCode {
 public:
  virtual ~DeviceCode() = default;

  // Returns a module with this code and variables of its own. `name` is for messages. The predecessor, if
  // there is one, stays as it is until take_over().
  // Requires: this code outlives the result.
  virtual std::unique_ptr<DeviceModule> instantiate(const std::string& name,
                                                    const Predecessor& predecessor) = 0;

  // Returns roughly how much memory the code holds. That grows as its kernels are compiled.
  virtual uint64_t footprint() const = 0;
};

// What callers must know of how a device works. None of it follows from which GPU the device is or imitates.
struct DeviceTraits {
  bool runs_on_host = false;      // kernels can use the host's memory, and LaunchControl has an effect
  bool copies_variables = false;  // take_over() copies values, so no launch may start during it
};

// What a device knows of an address.
enum class AddressKind : uint8_t {
  Unknown,
  Reachable,  // in or very near its memory
  Freed,
  Foreign,  // It knows of no memory there.
};

class Device {
 public:
  virtual ~Device() = default;

  virtual std::string name() const = 0;
  virtual DeviceLimits limits() const = 0;
  virtual ImageDemand demand() const = 0;
  virtual DeviceTraits traits() const = 0;

  // Returns the address of new memory, which is filled with zeros and aligned to 256 bytes.
  virtual uint64_t allocate(uint64_t size) = 0;
  virtual void release(uint64_t address) noexcept = 0;

  // Returns the address by which kernels reach memory that the caller owns. Throws ParameterMismatch if the
  // device needs the size and has none.
  virtual uint64_t borrow(void* memory, std::optional<uint64_t> size, bool is_read_only) = 0;
  virtual void end_loan(DeviceRange range, bool is_read_only) noexcept = 0;

  // Says what lies at an address. The launch check asks this about one that was passed with no buffer.
  virtual AddressKind classify(uint64_t address) = 0;

  virtual void write(uint64_t address, Bytes bytes) = 0;
  virtual void read(uint64_t address, std::span<uint8_t> bytes) = 0;

  // Copies within the device, and waits until that is done.
  // Requires: the two ranges would pass check_copy().
  virtual void copy(uint64_t to, uint64_t from, uint64_t size) = 0;

  // Writes the 128 bytes by which this device's kernels know the map. Requires: it has no flaw, and is tiled.
  virtual void encode(const TensorMap& map, uint8_t* bytes) = 0;

  // Frees all that kernels have taken with malloc, if the device can. Requires: no launch is running.
  virtual void empty_heap() = 0;

  virtual std::unique_ptr<DeviceCode> load(const ImageToLoad& image) = 0;

  // Returns a new queue. If `native` is given, the queue uses that CUstream of the caller's, where null means
  // the default stream.
  // Requires: this device outlives the result.
  virtual std::unique_ptr<Queue> create_queue(std::optional<void*> native) = 0;

  // Waits for the launches that were given no queue, and throws if one of them failed.
  virtual void synchronize() = 0;

  virtual UnreportedFaults& unreported_faults() = 0;

  // Returns what the device's checks have found since the last call. With `is_final`, the blocks that are
  // still on the heap are leaks. Throws unless the device was opened with checks.
  virtual Execution take_report(bool /*is_final*/) {
    throw Error(ErrorCode::InvalidArgument, {},
                "this device was not opened with checks, so it has no report");
  }
};

}  // namespace kernspect
