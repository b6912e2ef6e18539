// Idioms that are right on AMD's GPUs only because a warp's lanes move in step, and meet again after a
// branch.
#include "scenarios.h"

constexpr int kWarp = 32;

// The last lane of each warp publishes a value.
__global__ void broadcast(int* out) {
  __shared__ volatile int slots[2];
  const int warp = threadIdx.x / warpSize;
  if (threadIdx.x % warpSize == warpSize - 1) {
    slots[warp] = 1;
    for (int i = 2; i <= 5 + warp; ++i) slots[warp] = slots[warp] * i;
  }
  out[threadIdx.x] = slots[warp];
}

// The last steps of a reduction have no barrier.
__device__ void finish_sum(volatile int* values, int t) {
  for (int step = warpSize; step > 0; step /= 2) values[t] += values[t + step];
}

__global__ void reduce(int* out) {
  extern __shared__ int values[];
  const int t = threadIdx.x;
  values[t] = t + 1;
  __syncthreads();
  if (t < 64) values[t] += values[t + 64];
  __syncthreads();
  if (t < warpSize) finish_sum(values, t);
  if (t == 0) out[blockIdx.x] = values[0];
}

// Each row of a block of two dimensions is a warp.
template <class Element>
__global__ void scan_rows(int* out) {
  __shared__ int rows[2][kWarp];
  Element* row = rows[threadIdx.y];
  const int lane = threadIdx.x;
  row[lane] = lane + 1;
  for (int step = 1; step < warpSize; step *= 2) {
    if (lane >= step) row[lane] += row[lane - step];
  }
  out[threadIdx.y * warpSize + lane] = row[lane];
}

// Every lane reads its neighbour's element before any lane writes its own.
template <class Element>
__global__ void rotate_global(int* out) {
  Element* ring = out + blockIdx.x * warpSize;
  ring[threadIdx.x] = threadIdx.x;
  for (int turn = 0; turn < 3; ++turn) ring[threadIdx.x] = ring[(threadIdx.x + 1) % warpSize];
}

// In the next four, an index looks like a lane's own, and yet other lanes reach the same element.
__global__ void slot_of_group(int* out) {
  __shared__ int slots[kWarp];
  const int t = threadIdx.x, first = t - t % 4;
  if (t % 4 == 3) slots[first] = t;
  out[t] = slots[first];
}

__global__ void doubling_walk(int* out) {
  for (int distance = 1; distance <= 4; distance *= 2)
    out[threadIdx.x + distance] = out[threadIdx.x + distance] * 10 + distance;
}

__global__ void strided_walk(int* out, int stride) {
  for (int i = 1, at = threadIdx.x; i <= 3; ++i, at += stride) out[at] = out[at] * 10 + i;
}

__global__ void shift(int* to, const int* from) {
  to[threadIdx.x + 1] = from[threadIdx.x] + 1;
}

bool walks_in_step() {
  int* out = zeros<int>(2 * kWarp);
  strided_walk<<<1, kWarp>>>(out, 1);
  return all_are(out + 2, kWarp - 2, 123);
}

bool shifts_in_place() {
  int* out = zeros<int>(2 * kWarp);
  shift<<<1, kWarp>>>(out, out);
  return all_are(out + 1, kWarp, 1);
}

struct Pair {
  int first, second;
};

__global__ void reverse_structs(int* out) {
  __shared__ Pair pairs[kWarp];
  const int t = threadIdx.x;
  pairs[t] = {t, 100 * t};
  pairs[t] = pairs[warpSize - 1 - t];
  out[t] = pairs[t ^ 1].first + pairs[t ^ 1].second;
}

// With no atomics, lanes that write to one bin read it back to learn who won, and the losers try again.
__global__ void tagged_histogram(int* out) {
  __shared__ volatile unsigned bins[4];
  const unsigned t = threadIdx.x, bin = t % 4;
  bins[bin] = 0;
  unsigned count;
  do {
    count = t << 27 | ((bins[bin] & 0xffff) + 1);
    bins[bin] = count;
  } while (bins[bin] != count);
  if (t < 4) out[t] = bins[t] & 0xffff;
}

// One lane takes slots for all that are in the branch.
__global__ void aggregated_atomic(int* out) {
  if (threadIdx.x % 3 != 0) return;
  const unsigned long long present = __ballot(1);
  const int lane = threadIdx.x % warpSize, leader = __ffsll(present) - 1;
  int first = 0;
  if (lane == leader) first = atomicAdd(&out[0], __popcll(present));
  ++out[1 + __shfl(first, leader) + __popcll(present & ((1ULL << lane) - 1))];
}

// The same through shared memory, which an atomic updates.
__global__ void count_then_read(int* out) {
  __shared__ int count;
  if (threadIdx.x == 5) count = 0;
  if (threadIdx.x % 2 == 0) atomicAdd(&count, 1);
  out[threadIdx.x] = count;
}

__global__ void masks_in_and_after_a_loop(int* out) {
  int seen = 0;
  for (unsigned i = 0; i < threadIdx.x % 4; ++i) seen += __popcll(__activemask());
  out[threadIdx.x] = 100 * seen + __popcll(__activemask());
}

// The optimiser would like to merge these equal calls, which different lanes make.
__global__ void masks_in_a_switch(int* out) {
  switch (threadIdx.x % 8) {
    case 0: out[threadIdx.x] = __popcll(__ballot(1)); break;
    case 1:
    case 2: out[threadIdx.x] = __popcll(__ballot(1)); break;
    default: out[threadIdx.x] = __popcll(__ballot(1));
  }
}

// The optimiser would like to copy this ballot into both sides of the first branch.
__global__ void ballot_between_equal_branches(int* out) {
  const bool is_odd = threadIdx.x % 2 != 0;
  if (is_odd) out[threadIdx.x] = 1;
  const int present = __popcll(__ballot(1));
  if (is_odd) out[threadIdx.x] += 2;
  out[threadIdx.x] += present;
}

__device__ int sum_recursively(int value, int step) {
  if (step == 0) return value;
  const int below = sum_recursively(value, step / 2);
  return below + __shfl_xor(below, step);
}

__global__ void recursive_sum(int* out) {
  out[threadIdx.x] = sum_recursively(threadIdx.x, warpSize / 2);
}

// Lanes at different depths are at the same instruction, and yet are not together.
__device__ int count_on_return(int depth) {
  const int deeper = depth > 0 ? count_on_return(depth - 1) : 0;
  return deeper * 100 + __popcll(__ballot(1));
}

__global__ void uneven_recursion(int* out) {
  out[threadIdx.x] = count_on_return(threadIdx.x % 4);
}

struct Exchange {
  __device__ virtual int apply(int value) const { return __shfl_xor(value, 2); }
};

struct CountingExchange : Exchange {
  __device__ int apply(int value) const override {
    return __shfl_xor(value, 4) + 100 * __popcll(__ballot(1));
  }
};

__device__ __attribute__((noinline)) int apply(const Exchange& exchange, int value) {
  return exchange.apply(value);
}

__global__ void virtual_shuffles(int* out) {
  const Exchange plain;
  const CountingExchange counting;
  const int value = apply(threadIdx.x % 2 == 0 ? plain : counting, threadIdx.x);
  out[threadIdx.x] = __shfl_xor(value, 1);
}

int triangle(int i) {
  return (i % kWarp + 1) * (i % kWarp + 2) / 2;
}

int rotated(int i) {
  return (i + 3) % kWarp;
}

int main(int, char** words) {
  static constexpr int kSeen[] = {32, 2432, 4032, 4832}, kDepths[] = {32, 2432, 162432, 8162432};
  return run_scenarios(
      {{"broadcast",
        [] { return each_is(output_of(broadcast, 1, 64), 64, [](int i) { return i < 32 ? 120 : 720; }); }},
       {"reduce", [] { return all_are(output_of(reduce, 3, 128, 512), 3, 128 * 129 / 2); }},
       {"volatile_scan",
        [] { return each_is(output_of(scan_rows<volatile int>, 1, {32, 2}), 64, triangle); }},
       {"plain_scan", [] { return each_is(output_of(scan_rows<int>, 1, {32, 2}), 64, triangle); }},
       {"volatile_global",
        [] { return each_is(output_of(rotate_global<volatile int>, 3, 32), 96, rotated); }},
       {"plain_global", [] { return each_is(output_of(rotate_global<int>, 3, 32), 96, rotated); }},
       {"slot_of_group",
        [] { return each_is(output_of(slot_of_group, 1, 32), 32, [](int i) { return i | 3; }); }},
       {"doubling_walk", [] { return all_are(output_of(doubling_walk, 1, 32) + 4, 29, 124); }},
       {"strided_walk", walks_in_step},
       {"in_place", shifts_in_place},
       {"structs",
        [] {
          return each_is(output_of(reverse_structs, 1, 32), 32, [](int i) { return 101 * (31 - (i ^ 1)); });
        }},
       {"tagged_histogram", [] { return all_are(output_of(tagged_histogram, 1, 32), 4, 8); }},
       {"aggregated_atomic",
        [] {
          return each_is(output_of(aggregated_atomic, 3, 45), 50,
                         [](int i) { return i == 0 ? 45 : i <= 45; });
        }},
       {"count_then_read", [] { return all_are(output_of(count_then_read, 1, 32), 32, 16); }},
       {"loop",
        [] {
          return each_is(output_of(masks_in_and_after_a_loop, 1, 64), 64, [](int i) { return kSeen[i % 4]; });
        }},
       {"switch",
        [] {
          return each_is(output_of(masks_in_a_switch, 1, 32), 32, [](int i) {
            return i % 8 == 0 ? 4 : i % 8 < 3 ? 8 : 20;
          });
        }},
       {"equal_branches",
        [] {
          return each_is(output_of(ballot_between_equal_branches, 1, 32), 32,
                         [](int i) { return 32 + i % 2 * 3; });
        }},
       {"recursion", [] { return all_are(output_of(recursive_sum, 1, 32), 32, 31 * 32 / 2); }},
       {"uneven_recursion",
        [] { return each_is(output_of(uneven_recursion, 1, 32), 32, [](int i) { return kDepths[i % 4]; }); }},
       {"virtual_calls",
        [] {
          return each_is(output_of(virtual_shuffles, 1, 32), 32,
                         [](int i) { return i % 2 == 0 ? (i ^ 5) + 1600 : i ^ 3; });
        }}},
      words[1]);
}
