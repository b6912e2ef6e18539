// Turns an exception into the status that CUDA would give, and tells the user what a status cannot.
// Requires, for both: an exception is being handled.
#pragma once

#include "dropin/abi/types.hpp"

namespace kernspect::dropin {

// For the call that this thread is in.
Status report_failed_call();

// For a command that was running. The result is never success.
Status report_failed_command();

}  // namespace kernspect::dropin
