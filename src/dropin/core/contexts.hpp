// Which context a thread is in, and what it takes to wait for one or to end it.
// Requires, for all of these: the call lock is held.
#pragma once

#include "dropin/core/gpu.hpp"

namespace kernspect::dropin {

Context& create_context(SimulatedGpu& owner, uint32_t flags);

// The calling thread's contexts. The last is current.
std::vector<Context*>& context_stack();

// The runtime takes the primary context where the thread has none.
Context& current_context();

// The same for a call that uses the device, and so fails once a fault has been seen.
Context& working_context();

// The runtime holds the primary context once, from its first use.
void hold_primary_for_runtime();

void append_pending_work(const Context& context, std::vector<TaskPtr>& tasks);

// Lets other calls in while it waits. Afterwards the program sees what kernels have printed, and any fault.
void wait_in(Context& context, const TaskPtr& task);
void wait_for_all_work(Context& context);

// Refuses with the fault of the context, if it has had one.
void reveal_fault(Context& context);

// Waits for its work, and frees all that it owns. It can then be used again, as the primary one is.
void reset_context(Context& context);

// A module or a library goes, with the handles of its functions.
void unload_library(Library& library);

}  // namespace kernspect::dropin
