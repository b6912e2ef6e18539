// kernspect-hipcc --arch rv32 scale.hip kernels.hip -o scale && ./scale
#include <hip/hip_runtime.h>

#include <cstdio>

#include "kernels.h"

__global__ void scale(Span span);

int main() {
  float values[] = {1, 2, 3, 4};
  float* data = nullptr;
  hipMalloc(&data, sizeof values);
  hipMemcpy(data, values, sizeof values, hipMemcpyHostToDevice);
  scale<<<1, 32>>>({data, 4, 2.5f});
  if (hipMemcpy(values, data, sizeof values, hipMemcpyDeviceToHost) != hipSuccess) return 1;
  std::printf("%g %g %g %g\n", values[0], values[1], values[2], values[3]);
}
