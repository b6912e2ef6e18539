#pragma once

#include <functional>
#include <string>
#include <vector>

namespace kernspect::cli {

// Runs a program as a shell would, with our own input, output and environment, and returns its exit code. If
// a signal ends it, the code is 128 plus the signal's number. `on_tick` is called a few times a second.
// Throws if the program cannot be started.
int run_child(const std::vector<std::string>& command, const std::function<void()>& on_tick);

}  // namespace kernspect::cli
