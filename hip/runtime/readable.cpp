#include "hip/runtime/readable.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace kernspect::hip {

// With MS_ASYNC, msync does nothing on Linux but check the range.
bool is_readable(const void* start, uint64_t size) {
  const auto address = reinterpret_cast<uintptr_t>(start);
  const uintptr_t within_page = address % static_cast<uintptr_t>(::sysconf(_SC_PAGESIZE));
  if (start == nullptr || size > INT64_MAX) return false;
  return ::msync(reinterpret_cast<void*>(address - within_page), within_page + size, MS_ASYNC) == 0;
}

}  // namespace kernspect::hip
