// For a program that is a list of scenarios, each of which launches kernels and checks their results.
#pragma once

#include <cstring>
#include <initializer_list>
#include <utility>

#include "check.h"

// Returns true if each of the first `count` elements is what `expected` gives for its index.
template <class T, class Expected>
bool each_is(const T* buffer, int count, Expected expected) {
  const std::vector<T> values = to_host(buffer, count);
  for (int i = 0; i < count; ++i) {
    if (values[i] == T(expected(i))) continue;
    std::printf("element %d is %g, and not %g\n", i, double(values[i]), double(T(expected(i))));
    return false;
  }
  return hipGetLastError() == hipSuccess;
}

template <class T>
bool all_are(const T* buffer, int count, double expected) {
  return each_is(buffer, count, [&](int) { return expected; });
}

// Launches a kernel whose only parameter is an array of zeros, with an element for each thread and some to
// spare.
inline int* output_of(void (*kernel)(int*), dim3 grid, dim3 block, size_t shared = 0) {
  int* out = zeros<int>(grid.x * block.x * block.y + 16);
  kernel<<<grid, block, shared>>>(out);
  return out;
}

// Runs every scenario, or only the one that is named. The device is reset so that one failure causes no
// other.
inline int run_scenarios(std::initializer_list<std::pair<const char*, bool (*)()>> scenarios,
                         const char* only) {
  for (const auto& [name, run] : scenarios) {
    if (only != nullptr && std::strcmp(only, name) != 0) continue;
    check(run(), name, 0);
    hipDeviceReset();
    hipGetLastError();
  }
  return finish();
}
