#include <stdint.h>

static __device__ int secret = 2;
static __global__ void same_name(int64_t* out) { *out = 20 + secret; }

void launch_other_same_name(int64_t* out) { same_name<<<1, 1>>>(out); }

// This image is the second, so it is not loaded where it was linked, and these pointers must move with it,
// as must the addresses of the C library's tables.
__device__ const char* words[] = {"xx", "yy"};

__global__ void defined_elsewhere(long n, int64_t* out) { *out = words[n][1] + int(log(double(n + 1)) * 1000) - 693; }
