// Where in the host's code a call came from. Every allocation keeps its return addresses, which is quick, and
// only a finding pays for turning them into a function and a line.
#pragma once

#include <vector>

#include "model/incident.hpp"

namespace kernspect::dropin {

struct CallSite {
  const char* name = "";
  std::vector<void*> returns = {};  // innermost first

  // Returns the site of the call that this thread is in.
  static CallSite here();

  // Returns the site of the instruction that has raised the signal which this thread is handling.
  static CallSite of_signal(const void* instruction);

  // Describes the innermost frame that is the program's own, and not of CUDA's headers, Thrust or the C++
  // library. `stub` is the symbol of a kernel that was being launched, whose namesake on the host is passed
  // over too.
  HostCall describe(std::string_view stub = "") const;
};

// Returns the path of the program or library that holds `address`, or "".
std::string binary_at(const void* address);

}  // namespace kernspect::dropin
