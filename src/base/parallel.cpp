#include "base/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace kernspect {

unsigned thread_count(unsigned requested) {
  if (requested != 0) return requested;
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) == 0)
    return static_cast<unsigned>(CPU_COUNT(&allowed));
  return std::max(1U, std::thread::hardware_concurrency());
}

void parallel_for(size_t count, unsigned threads, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::exception_ptr failure;
  size_t failed_index = count;

  const auto drain = [&] {
    for (size_t i = next++; i < count; i = next++) {
      try {
        work(i);
      } catch (...) {
        next = count;
        const std::lock_guard lock(mutex);
        if (i > failed_index) continue;
        failed_index = i;
        failure = std::current_exception();
      }
    }
  };

  std::vector<std::jthread> helpers;
  for (size_t i = 1; i < std::min<size_t>(count, thread_count(threads)); ++i) {
    try {
      helpers.emplace_back(drain);
    } catch (const std::system_error&) {
      break;  // the threads that did start share the work
    }
  }
  drain();
  helpers.clear();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace kernspect
