// The parts of the launch check that hold arguments against a sidecar's stride rules and conditions.
//
// A kernel sees only a pointer, so it can use a strided view only if it is told the strides. A stride rule
// says how it is told. With ["row_step", 1], the view's first stride must equal the argument `row_step`, and
// its second must be 1. A caller may leave `row_step` out, and it is then taken from the view.
#pragma once

#include "runtime/launch_check.hpp"

namespace kernspect {

// Evaluates a rule, and refuses the launch if that fails. `owner` says what the rule is for.
std::optional<Shape> evaluate_for(std::string_view owner, const std::string& rule, const Kernel& kernel,
                                  const RuleValues& values);

// Refuses a view with strides that the parameter has no rule for, or that lead beyond its memory.
void check_view(const Kernel& kernel, const Parameter& parameter, const Argument& argument);

// Gives each missing argument that is a stride the value that its array has, where that is known.
void fill_strides(const Kernel& kernel, const RuleValues& values, LaunchPlan& plan);

// Refuses an array whose strides are not those that the kernel will use.
// `held` is how many elements its memory has room for, if that is known.
void check_strides(const Kernel& kernel, const Parameter& parameter, const Argument& argument,
                   std::optional<uint64_t> held, const RuleValues& values);

// Refuses the launch unless each of the sidecar's conditions, such as "n <= 1024", is known to hold.
void check_conditions(const Kernel& kernel, const RuleValues& values);

}  // namespace kernspect
