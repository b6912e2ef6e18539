// The driver, and one GPU's primary context, which PyTorch and CuPy also use.
#pragma once

#include <string>

#include "base/error.hpp"
#include "devices/cuda/driver_api.hpp"
#include "runtime/unreported_faults.hpp"

namespace kernspect::cuda {

// Returns the driver's functions, and opens libcuda on first use. Throws DeviceUnavailable, with the reason,
// if that fails.
const Driver& driver();

// Throws unless `result` is success. The message is "cannot <doing>: " and then the driver's own words.
void check(Result result, std::string_view doing, const Place& place = {}, std::string_view details = "");

class Context {
 public:
  explicit Context(int ordinal);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  int device() const { return device_; }
  uint32_t attribute(int which) const;

  // Keeps a failure for the device's next wait. This is for a place that cannot throw, such as a destructor.
  void keep_failure(Result result) const noexcept;
  UnreportedFaults& unreported_faults() const { return unreported_; }

  // Makes the context current on this thread while it exists, and then restores the caller's own.
  class Scope {
   public:
    explicit Scope(const Context& context) noexcept
        : is_pushed_(api().cuCtxPushCurrent(context.handle_) == kSuccess) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    bool is_pushed_;
  };

  // Requires: driver() has succeeded, as it has wherever there is a context.
  static const Driver& api() noexcept;

 private:
  int device_ = 0;
  Handle handle_ = nullptr;
  mutable UnreportedFaults unreported_;
};

}  // namespace kernspect::cuda
