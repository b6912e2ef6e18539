#pragma once

#include <cstddef>
#include <functional>

namespace kernspect {

// Returns `requested`, or if that is 0, the number of cores that this process may use.
unsigned thread_count(unsigned requested);

// Calls `work(i)` for each i below `count`, on up to `threads` threads, of which the caller's is one. The
// calls start in order. Once one has thrown, no more start, and the exception with the lowest i is rethrown,
// so the error does not depend on timing.
void parallel_for(size_t count, unsigned threads, const std::function<void(size_t)>& work);

}  // namespace kernspect
