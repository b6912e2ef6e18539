// Threads that wait for one another through memory. On a GPU each of these waits ends, since every warp of a
// small grid is running. Here the waiting thread has to give way.
#include "scenarios.h"

// Each of these returns once the flag is set.
__device__ void wait_volatile(int* flag) {
  while (*static_cast<volatile int*>(flag) == 0) {
  }
}

__device__ void wait_atomic(int* flag) {
  while (atomicAdd(flag, 0) == 0) {
  }
}

__device__ void wait_acquire(int* flag) {
  while (__atomic_load_n(flag, __ATOMIC_ACQUIRE) == 0) {
  }
}

__device__ void wait_with_fence(int* flag) {
  while (*flag == 0) __threadfence();
}

__device__ __attribute__((noinline)) bool is_set(volatile int* flag) {
  return *flag != 0;
}

__device__ void wait_through_call(int* flag) {
  while (!is_set(flag)) {
  }
}

__device__ void wait_with_vote(int* flag) {
  while (!__all(*static_cast<volatile int*>(flag))) {
  }
}

// This loop has work to do and a bound, so it does not look like a wait.
__device__ void wait_with_backoff(int* flag) {
  for (unsigned tries = 0; tries < 2000000000 && !is_set(flag); ++tries) {
    for (volatile unsigned pause = 0; pause < tries % 4; pause = pause + 1) {
    }
  }
}

__device__ void wait_with_clobber(int* flag) {
  while (*flag == 0) asm volatile("" ::: "memory");
}

// These two look like a walk over an array, which is no wait.
__device__ void wait_while_counting(int* flag) {
  for (int i = 0; i < 1;) i += static_cast<volatile int*>(flag)[i];
}

__device__ void wait_in_circles(int* flag) {
  for (unsigned i = 0; i != ~0U; ++i) {
    if (static_cast<volatile int*>(flag)[i % gridDim.y] != 0) break;
  }
}

// This looks like the loop that tries a compare-and-swap again, which is no wait either.
__device__ void wait_as_semaphore(int* flag) {
  int old = 1, assumed;
  do {
    assumed = old > 0 ? old : 1;
    old = atomicCAS(flag, assumed, assumed);
  } while (old != assumed);
}

__device__ int copies[32];

__device__ void wait_through_memory(int* flag) {
  while (copies[threadIdx.x] == 0) copies[threadIdx.x] = *static_cast<volatile int*>(flag);
}

__device__ void publish(int* flag, volatile int* message, int value) {
  *message = value;
  __threadfence();
  atomicExch(flag, 1);
}

template <void Wait(int*)>
__global__ void wait_for_later_warp(int* out) {
  __shared__ int flag, message;
  if (threadIdx.x == 0) flag = 0;
  __syncthreads();
  if (threadIdx.x == blockDim.x - 1) publish(&flag, &message, 42);
  if (threadIdx.x >= warpSize) return;
  Wait(&flag);
  out[threadIdx.x] = *static_cast<volatile int*>(&message);
}

template <void Wait(int*)>
bool hands_over() {
  return all_are(output_of(wait_for_later_warp<Wait>, 1, 70), 32, 42);
}

// The other lanes must not run ahead of the one that spins.
__global__ void one_lane_spins(int* out) {
  __shared__ int flag;
  __shared__ volatile int message, copy;
  if (threadIdx.x == 0) flag = copy = 0;
  __syncthreads();
  if (threadIdx.x == 40) publish(&flag, &message, 7);
  if (threadIdx.x >= warpSize) return;
  int value = 0;
  if (threadIdx.x == 3) {
    wait_volatile(&flag);
    copy = value = message;
  }
  out[threadIdx.x] = 10 * copy + __shfl(value, 3);
}

__global__ void ping_pong(int* out) {
  __shared__ volatile int turn;
  if (threadIdx.x == 0) turn = 0;
  __syncthreads();
  for (int mine = threadIdx.x / warpSize; mine < 6; mine += 2) {
    while (turn != mine) {
    }
    if (threadIdx.x % warpSize == 0) {
      out[0] = out[0] * 10 + mine + 1;
      __threadfence();
      turn = mine + 1;
    }
  }
}

// Each block waits for the one before it, or for the one after it. Its shared memory must last through the
// wait.
template <int Direction>
__global__ void chain_of_blocks(int* out) {
  __shared__ int own[8];
  own[threadIdx.x] = blockIdx.x + 1;
  __syncthreads();
  const unsigned other = blockIdx.x + Direction;
  if (threadIdx.x == 0 && other < gridDim.x) wait_volatile(&out[other]);
  __syncthreads();
  if (threadIdx.x == 7)
    atomicExch(&out[blockIdx.x], own[3] + (other < gridDim.x ? atomicAdd(&out[other], 0) : 0));
}

__global__ void barrier_of_atomics(int* out) {
  int* const arrived = &out[gridDim.x];
  for (unsigned round = 1; round <= 2; ++round) {
    if (threadIdx.x == 1)
      atomicAdd(&out[(blockIdx.x + round) % gridDim.x], round == 1 ? 1 : 10 * out[gridDim.x + 1]);
    if (threadIdx.x == 2 && round == 1) atomicAdd(&out[gridDim.x + 1], 1);
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) {
      atomicAdd(arrived, 1);
      while (atomicAdd(arrived, 0) < int(round * gridDim.x)) {
      }
    }
    __syncthreads();
  }
}

// It is slow on purpose, so that two threads within it would lose a count.
__device__ void count_one(volatile int* count) {
  const int old = *count;
  __threadfence();
  *count = old + 1;
  __threadfence();
}

__global__ void lock_by_leaders(int* out) {
  if (threadIdx.x % warpSize != 0) return;
  while (atomicCAS(&out[1], 0, 1) != 0) {
  }
  count_one(out);
  atomicExch(&out[1], 0);
}

// The form that is safe in lockstep: the winner finishes within the loop.
__global__ void lock_within_loop(int* out) {
  for (bool is_done = false; !is_done;) {
    if (atomicExch(&out[1], 1) != 0) continue;
    count_one(out);
    atomicExch(&out[1], 0);
    is_done = true;
  }
}

// In strict lockstep the winner would wait for the losers for ever. Such code runs on NVIDIA's newer GPUs.
__global__ void lock_by_every_thread(int* out) {
  while (atomicCAS(&out[1], 0, 1) != 0) {
  }
  count_one(out);
  atomicExch(&out[1], 0);
}

// A thread that finds the place taken gives its ticket back, and tries again.
__global__ void counting_semaphore(int* out) {
  if (threadIdx.x % warpSize != 0) return;
  while (atomicAdd(&out[1], 1) >= 1) atomicSub(&out[1], 1);
  count_one(out);
  atomicSub(&out[1], 1);
}

__global__ void ticket_lock(int* out) {
  if (threadIdx.x % warpSize != 0) return;
  const int ticket = atomicAdd(&out[1], 1);
  while (atomicAdd(&out[2], 0) != ticket) {
  }
  count_one(out);
  atomicAdd(&out[2], 1);
}

__device__ unsigned finished_blocks = 0;

// Nothing waits here: the block that finishes last adds up the others' results.
__global__ void last_block_sums(int* out) {
  __shared__ bool is_last;
  if (threadIdx.x == 0) {
    out[1 + blockIdx.x] = blockIdx.x + 1;
    __threadfence();
    is_last = atomicInc(&finished_blocks, gridDim.x - 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (is_last && threadIdx.x < gridDim.x) atomicAdd(out, static_cast<volatile int*>(out)[1 + threadIdx.x]);
}

int main(int, char** words) {
  return run_scenarios(
      {{"volatile", hands_over<wait_volatile>},
       {"atomic", hands_over<wait_atomic>},
       {"acquire", hands_over<wait_acquire>},
       {"fence", hands_over<wait_with_fence>},
       {"call", hands_over<wait_through_call>},
       {"vote", hands_over<wait_with_vote>},
       {"backoff", hands_over<wait_with_backoff>},
       {"clobber", hands_over<wait_with_clobber>},
       {"counting", hands_over<wait_while_counting>},
       {"circles", hands_over<wait_in_circles>},
       {"semaphore", hands_over<wait_as_semaphore>},
       {"through_memory", hands_over<wait_through_memory>},
       {"one_lane", [] { return all_are(output_of(one_lane_spins, 1, 64), 32, 77); }},
       {"ping_pong", [] { return all_are(output_of(ping_pong, 1, 64), 1, 123456); }},
       {"earlier_block",
        [] {
          return each_is(output_of(chain_of_blocks<-1>, 20, 8), 20,
                         [](int i) { return (i + 1) * (i + 2) / 2; });
        }},
       {"later_block",
        [] {
          return each_is(output_of(chain_of_blocks<1>, 20, 8), 20,
                         [](int i) { return 210 - i * (i + 1) / 2; });
        }},
       {"barrier", [] { return all_are(output_of(barrier_of_atomics, 10, 35), 10, 101); }},
       {"leaders", [] { return all_are(output_of(lock_by_leaders, 9, 40), 1, 18); }},
       {"lock_within_loop", [] { return all_are(output_of(lock_within_loop, 5, 6), 1, 30); }},
       {"every_thread", [] { return all_are(output_of(lock_by_every_thread, 5, 6), 1, 30); }},
       {"counting_semaphore", [] { return all_are(output_of(counting_semaphore, 9, 40), 1, 18); }},
       {"ticket", [] { return all_are(output_of(ticket_lock, 9, 40), 1, 18); }},
       {"last_block", [] { return all_are(output_of(last_block_sums, 12, 20), 1, 78); }}},
      words[1]);
}
