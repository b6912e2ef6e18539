// Says why a launch did not finish.
#pragma once

#include "hip/device/protocol.hpp"
#include "hip/runtime/marshal.hpp"
#include "hip/runtime/status.hpp"

namespace kernspect::hip {

struct RunOutcome {
  Worker worker = {};  // The first that did not finish, if any did not.
  bool is_timed_out = false;
  std::optional<Trap> trap = {};
  std::string assertion = {};

  bool has_failed() const { return worker.status != Status::Done || is_timed_out || trap; }
};

// Requires: it has failed.
Failure explain_failure(const RunOutcome& outcome, const DeviceFunction& function,
                        const MarshaledLaunch& launch, const VortexDevice& device);

}  // namespace kernspect::hip
