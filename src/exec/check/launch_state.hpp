// What the checks of all blocks of one launch share.
#pragma once

#include "exec/check/access/batch.hpp"
#include "exec/check/launch_log.hpp"
#include "exec/check/order/channels.hpp"
#include "exec/check/order/proxy_fences.hpp"
#include "exec/check/order/releases.hpp"
#include "exec/check/order/unfenced_flags.hpp"
#include "exec/check/race/shadow.hpp"

namespace kernspect::exec {

struct LaunchState {
  const Launch& launch;
  const CheckOptions options;
  Sites sites{launch.program, launch.kernel.is_from_triton};
  BatchFinder finder{launch, sites};
  LaunchLog log{launch};
  LaunchTime time = {};
  LaunchReleases releases = {};
  UnfencedFlags flags = {};
  Channels channels{launch.shape.grid.volume()};
  ProxyFences proxy_fences = {};
  Shadow global_shadow = {};
};

}  // namespace kernspect::exec
