// Launches a kernel that was compiled apart, through the handle that its stub registers.
#include <hip/hip_runtime_api.h>

#include <cstdio>

#include "kernels.h"

extern "C" void* scale_handle;

int main() {
  float values[] = {1, 2, 3, 4};
  Span span = {nullptr, 4, 2.5F};
  hipMalloc(&span.data, sizeof values);
  hipMemcpy(span.data, values, sizeof values, hipMemcpyHostToDevice);
  void* arguments[] = {&span};
  if (hipLaunchKernel(scale_handle, dim3(1), dim3(32), arguments, 0, nullptr) != hipSuccess) return 1;
  hipMemcpy(values, span.data, sizeof values, hipMemcpyDeviceToHost);
  std::printf("%g %g %g %g\n", values[0], values[1], values[2], values[3]);
}
