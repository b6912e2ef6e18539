// Turns an exception into the status that CUDA would give, and tells the user what a status cannot.
// Requires, for both: an exception is being handled.
#pragma once

#include "dropin/abi/types.hpp"

namespace kernspect::dropin {

// Reports the failure of the call that this thread is in, and returns its status.
Status report_failed_call();

// Reports the failure of a command that was running, and returns its status, which is never success.
Status report_failed_command();

}  // namespace kernspect::dropin
