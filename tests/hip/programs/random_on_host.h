// Just enough of HIP for the generated kernels to run on the host. random.h includes it.
#pragma once

#include <ucontext.h>

#define __global__
#define __device__
#define __shared__ static

struct dim3 {
  uint32_t x, y, z;
};

inline dim3 threadIdx, blockIdx, blockDim, gridDim;

struct HostThread {
  ucontext_t context;
  bool has_ended;
  char stack[65536];
};

inline HostThread host_threads[kMostThreads];
inline HostThread* running;
inline ucontext_t scheduler;
inline int votes,
    last_votes;  // at the barrier that threads are reaching, and at the one that they are leaving

inline int __syncthreads_count(bool condition) {
  votes += condition;
  swapcontext(&running->context, &scheduler);
  return last_votes;
}

inline void __syncthreads() {
  __syncthreads_count(false);
}

inline uint32_t replace(uint32_t* address, uint32_t value) {
  const uint32_t old = *address;
  *address = value;
  return old;
}

#define atomicAdd(address, value)             \
  ({                                          \
    uint32_t *at = (address), more = (value); \
    replace(at, *at + more);                  \
  })
#define atomicXor(address, value)             \
  ({                                          \
    uint32_t *at = (address), more = (value); \
    replace(at, *at ^ more);                  \
  })
#define atomicMax(address, value)             \
  ({                                          \
    uint32_t *at = (address), more = (value); \
    replace(at, *at > more ? *at : more);     \
  })
#define __clz(value)                      \
  ({                                      \
    uint32_t bits = (value);              \
    bits == 0 ? 32 : __builtin_clz(bits); \
  })
#define __ffs __builtin_ffs
#define __popc __builtin_popcount

inline dim3 position_in(dim3 size, uint32_t index) {
  return {index % size.x, index / size.x % size.y, index / size.x / size.y};
}

// Each round takes every thread that has not ended to its next barrier.
inline void run_block(void (*body)()) {
  const uint32_t count = blockDim.x * blockDim.y * blockDim.z;
  for (running = host_threads; running < host_threads + count; ++running) {
    getcontext(&running->context);
    running->context.uc_stack = {running->stack, 0, sizeof running->stack};
    running->context.uc_link = &scheduler;
    running->has_ended = false;
    makecontext(&running->context, body, 0);
  }
  for (uint32_t left = count; left > 0; last_votes = votes, votes = 0) {
    for (running = host_threads; running < host_threads + count; ++running) {
      if (running->has_ended) continue;
      threadIdx = position_in(blockDim, running - host_threads);
      swapcontext(&scheduler, &running->context);
      left -= running->has_ended;
    }
  }
}

inline bool launch(Kernel kernel, dim3 grid, dim3 block, Data& data) {
  static Kernel current;
  static Data* arguments;
  current = kernel;
  arguments = &data;
  gridDim = grid;
  blockDim = block;
  for (uint32_t i = 0; i < grid.x * grid.y * grid.z; ++i) {
    blockIdx = position_in(grid, i);
    run_block([] {
      current(arguments->in, arguments->out, arguments->totals, kArgument);
      running->has_ended = true;
    });
  }
  return true;
}
