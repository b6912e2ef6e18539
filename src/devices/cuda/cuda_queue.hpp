// A stream of the CUDA driver, with its events.
#pragma once

#include "devices/cuda/context.hpp"
#include "runtime/stream.hpp"

namespace kernspect::cuda {

// `native` is the caller's own stream. With none, the queue makes one.
std::unique_ptr<Queue> make_queue(std::shared_ptr<const Context> context, std::optional<void*> native);

}  // namespace kernspect::cuda
