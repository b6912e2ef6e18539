// What the test programs share. Each prints "ok" and its number of checks, or each check that failed.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdio>
#include <vector>

inline int checks = 0;
inline int failures = 0;

inline void check(bool holds, const char* text, int line) {
  ++checks;
  failures += holds ? 0 : 1;
  if (!holds) std::printf("line %d: %s\n", line, text);
}

#define CHECK(...) check((__VA_ARGS__), #__VA_ARGS__, __LINE__)

inline int finish() {
  CHECK(hipDeviceSynchronize() == hipSuccess && hipGetLastError() == hipSuccess);
  if (failures == 0) std::printf("ok %d\n", checks);
  return failures == 0 ? 0 : 1;
}

template <class T>
T* to_device(const std::vector<T>& values) {
  T* buffer = nullptr;
  hipMalloc(&buffer, values.size() * sizeof(T));
  hipMemcpy(buffer, values.data(), values.size() * sizeof(T), hipMemcpyHostToDevice);
  return buffer;
}

template <class T>
T* zeros(size_t count) {
  return to_device(std::vector<T>(count));
}

template <class T>
std::vector<T> to_host(const T* buffer, size_t count) {
  std::vector<T> values(count);
  hipMemcpy(values.data(), buffer, count * sizeof(T), hipMemcpyDeviceToHost);
  return values;
}
