// Loads the kernels of kernels.hip while it runs, from the file that its argument names.
#include <hip/hip_runtime_api.h>

#include <cstdio>

#include "kernels.h"

int main(int count, char** words) {
  if (count != 2) return 2;
  float values[] = {1, 2, 3, 4};
  Span span = {nullptr, 4, 2.5F};
  hipMalloc(&span.data, sizeof values);
  hipMemcpy(span.data, values, sizeof values, hipMemcpyHostToDevice);

  hipModule_t module = nullptr;
  hipFunction_t scale = nullptr;
  void* arguments[] = {&span};
  if (hipModuleLoad(&module, words[1]) != hipSuccess) return 1;
  if (hipModuleGetFunction(&scale, module, "scale") != hipSuccess) return 1;
  if (hipModuleLaunchKernel(scale, 1, 1, 1, 32, 1, 1, 0, nullptr, arguments, nullptr) != hipSuccess) return 1;

  hipMemcpy(values, span.data, sizeof values, hipMemcpyDeviceToHost);
  std::printf("%g %g %g %g\n", values[0], values[1], values[2], values[3]);
}
