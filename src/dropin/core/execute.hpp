// Carries commands out. None of this takes the call lock.
#pragma once

#include "dropin/core/context.hpp"

namespace kernspect::dropin {

// Carries out one command, and never throws. A failure is reported, and becomes the context's fault, after
// which only callbacks are still carried out.
void execute(Context& context, const Command& command);

// Returns a task that carries out `command` once all of `after` are done.
TaskPtr submit_command(Context& context, CommandPtr command, std::span<const TaskPtr> after);

// Returns a task that is done when all steps are.
// Requires: the call lock is held if the plan records events or waits for them.
TaskPtr submit_plan(Context& context, const Plan& plan, const TaskPtr& first);

}  // namespace kernspect::dropin
