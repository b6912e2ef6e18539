// Which context a thread is in, and what it takes to wait for one or to end it.
// Requires, for all of these: the call lock is held.
#pragma once

#include "dropin/core/gpu.hpp"

namespace kernspect::dropin {

Context& create_context(SimulatedGpu& owner, uint32_t flags);

// Returns the calling thread's contexts. The last is the current one.
std::vector<Context*>& context_stack();

// Returns the current context. If the thread has none, a call of the runtime takes the primary one.
Context& current_context();

// Returns the current context for a call that uses the device, and so fails once a fault has been seen.
Context& working_context();

// The runtime holds the primary context once, from its first use.
void hold_primary_for_runtime();

void append_pending_work(const Context& context, std::vector<TaskPtr>& tasks);

// Waits for `task`, and lets other calls in meanwhile. Afterwards the program sees what kernels have printed,
// and any fault.
void wait_in(Context& context, const TaskPtr& task);
void wait_for_all_work(Context& context);

// Refuses with the fault of the context, if it has had one.
void reveal_fault(Context& context);

// Waits for the context's work, and frees all that it owns. It can then be used again, as the primary one is.
void reset_context(Context& context);

// Unloads a module or a library, and ends the handles of its functions.
void unload_library(Library& library);

}  // namespace kernspect::dropin
