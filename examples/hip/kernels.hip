#include "kernels.h"

__global__ void scale(Span span) {
  if (threadIdx.x < span.count) span.data[threadIdx.x] *= span.factor;
}
