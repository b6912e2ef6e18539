// What the files of this program declare for each other.
#pragma once

#include <cstddef>

// kernels.hip
extern __constant__ int bias[2];
extern __device__ long counter;
extern __managed__ int calls;
template <class T>
__device__ T triple(T value);
template <class T>
__global__ void fill(T* out, T value);
__global__ void shift(int* out, size_t index);
int run_private_kernel();

// functions.hip, which has nothing for the host.
__device__ int sum_of_block(int value);

template <class T>
__device__ T seed = T(7);

template <class T>
__global__ void read_seed(T* out) {
  *out = seed<T>;
}
