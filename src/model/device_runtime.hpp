// The part of CUDA's runtime that kernels call, as they do to launch other kernels. The executor only carries
// such calls out of a kernel. Whoever makes the launch answers them.
#pragma once

#include <span>

#include "model/finding.hpp"

namespace kernspect {

// Returns true if a function that PTX declares, and does not define, belongs to that runtime.
inline bool is_of_device_runtime(std::string_view name) {
  return name.starts_with("__cudaCDP2") ||
         (name.starts_with("cuda") && name.size() > 4 && name[4] >= 'A' && name[4] <= 'Z');
}

// The kernel's thread that has made such a call.
class CallingThread {
 public:
  virtual ~CallingThread() = default;

  // Returns the number of its block, and its own number within that block.
  virtual std::pair<uint64_t, uint32_t> identity() const = 0;

  // Returns the bytes at a generic address. It is a fault of the thread if it may not use them so.
  virtual uint8_t* reach(uint64_t address, uint64_t size, bool writes) = 0;

  // Ends the launch at this call. With no `kind`, the kernel has no bug, and the cause is a feature that we
  // lack.
  [[noreturn]] virtual void fail(std::optional<FindingKind> kind, std::string message) = 0;
};

class DeviceRuntime {
 public:
  virtual ~DeviceRuntime() = default;

  // Runs `function` on the bytes of its arguments, and returns its result. Any worker of the launch may call
  // this.
  virtual uint64_t call(std::string_view function, std::span<const std::string> arguments,
                        CallingThread& caller) = 0;
};

}  // namespace kernspect
