// What a feature of PTX needs of its module's `.target` and `.version`. The tables write that briefly:
//
//   @80/7.0        sm_80 or later, and PTX 7.0 or later. Either half may be left out.
//   @90a,100f/8.0  Only sm_90a, or an `a` or `f` target of sm_100's family from sm_100 on.
//   ~70/6.4        Withdrawn where the target is sm_70 or later and the version is 6.4 or later too.
#pragma once

#include <vector>

#include "model/target.hpp"

namespace kernspect::ptx {

struct Needs {
  uint32_t oldest_target = 0;
  std::vector<Target> only_targets;
  PtxVersion oldest_version;

  bool is_withdrawn = false;
  uint32_t withdrawn_target = 0;
  PtxVersion withdrawn_version;

  bool is_met(const Target& target, PtxVersion version) const;

  // Returns a clause such as "needs sm_80 or newer, but the module's .target is sm_75".
  // Requires: the needs are not met.
  std::string explain(const Target& target, PtxVersion version) const;
};

// Requires: `text` is in the notation above, with spaces between its parts.
Needs parse_needs(std::string_view text);

}  // namespace kernspect::ptx
