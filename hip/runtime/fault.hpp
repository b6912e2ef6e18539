// Says why a launch did not finish.
#pragma once

#include "hip/device/protocol.hpp"
#include "hip/runtime/marshal.hpp"
#include "hip/runtime/status.hpp"

namespace kernspect::hip {

struct RunOutcome {
  Status status = Status::Starting;
  bool is_timed_out = false;
  std::optional<Trap> trap = {};
  std::string assertion = {};

  bool has_failed() const { return status != Status::Done || is_timed_out || trap; }
};

// Requires: it has failed, and the device's memory is as the run left it.
Failure explain_failure(const RunOutcome& outcome, const DeviceFunction& function,
                        const MarshaledLaunch& launch, VortexDevice& device);

}  // namespace kernspect::hip
