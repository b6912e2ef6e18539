#pragma once

#include <cstddef>
#include <functional>

namespace kernspect {

// `requested`, or for 0 the number of cores that this process may use.
unsigned thread_count(unsigned requested);

// Calls `work(i)` for each i below `count`, starting them in order on up to `threads` threads, the
// caller's among them. After an exception no more are started, and that of the lowest i is rethrown.
void parallel_for(size_t count, unsigned threads, const std::function<void(size_t)>& work);

}  // namespace kernspect
