#include <hip/hip_runtime.h>

__device__ int square(int n) { return n * n; }
