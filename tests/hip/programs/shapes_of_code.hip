// Code that is awkward to run on lanes: barriers in unusual places, values of every kind that live across a
// barrier, and operations that the back end turns into branches or calls.
#include <cmath>

#include "scenarios.h"

// Each warp has a role, and so reaches a barrier of its own. AMD's GPUs only count the warps that arrive.
__global__ void producer_and_consumer(int* out) {
  __shared__ int buffer[32];
  const int lane = threadIdx.x % warpSize;
  if (threadIdx.x >= warpSize) {
    for (int round = 1; round <= 3; ++round) {
      buffer[lane] = round * lane;
      __syncthreads();
      __syncthreads();
    }
  } else {
    for (int round = 0; round < 3; ++round) {
      __syncthreads();
      out[lane] += buffer[31 - lane];
      __syncthreads();
    }
  }
}

__global__ void warps_leave_in_turn(int* out) {
  for (unsigned round = 0; round <= threadIdx.x / warpSize; ++round)
    out[threadIdx.x] += __syncthreads_count(threadIdx.x % 2 == 0);
}

// Every thread goes round until no thread has work left.
__global__ void until_all_are_done(int* out) {
  int left = threadIdx.x % 5, rounds = 0;
  while (__syncthreads_or(left > 0)) {
    left -= left > 0;
    ++rounds;
  }
  out[threadIdx.x] = rounds + 10 * __syncthreads_and(left == 0);
}

__global__ void halves_of_a_warp(int* out) {
  const bool is_low = threadIdx.x % 32 < 16;
  const unsigned long long mask = is_low ? 0xffff : 0xffff0000;
  double sum = threadIdx.x;
  for (int step = is_low ? 8 : 1; step > 0; step /= 2) sum += __shfl_xor_sync(mask, sum, step, 16);
  __syncwarp();
  out[threadIdx.x] = int(sum) + 1000 * __popcll(__match_any_sync(~0ULL, threadIdx.x % 3));
}

struct Table {
  int values[9];
  int* out;
};

// Each thread has its own copy of a parameter.
__global__ void edits_parameters(Table table, int n) {
  table.values[threadIdx.x % 9] += threadIdx.x;
  n += threadIdx.x;
  __syncthreads();
  table.out[threadIdx.x] = table.values[threadIdx.x % 9] + table.values[(threadIdx.x + 1) % 9] + n;
}

bool has_own_parameters() {
  const Table table = {{}, zeros<int>(40)};
  edits_parameters<<<1, 40>>>(table, 7);
  return each_is(table.out, 40, [](int t) { return 2 * t + 7; });
}

__device__ __attribute__((noinline)) int* shared_of_a_function() {
  alignas(512) __shared__ int own[40];
  return own;
}

__shared__ int first_table[40], second_table[40];

__global__ void addresses_of_shared(int* out) {
  int* const tables[] = {first_table, second_table, shared_of_a_function()};
  for (int i = 0; i < 3; ++i) tables[(i + threadIdx.x) % 3][threadIdx.x] = blockIdx.x + (i + threadIdx.x) % 3;
  __syncthreads();
  out[blockIdx.x * 40 + threadIdx.x] =
      first_table[39] + second_table[0] + shared_of_a_function()[20] + uintptr_t(tables[2]) % 512;
}

// These run on the host too, which gives the expected results. There `meet` does nothing.
__host__ __device__ void meet() {
#ifdef __HIP_DEVICE_COMPILE__
  __syncthreads();
#endif
}

__host__ __device__ int keeps_every_kind(int t) {
  using Vector = float __attribute__((ext_vector_type(3)));
  const volatile int seed = t;
  const bool flag = seed % 3 == 0;
  const signed char small = -seed;
  const _Float16 half = seed * 0.5F;
  const double wide = seed / 3.0;
  const long long large = (long long)seed << 35;
  Vector vector = {float(seed), 2, float(seed % 4)};
  int array[5] = {};
  int* pointer = &array[seed % 5];
  meet();
  vector = flag ? vector * vector : vector.zxy;
  *pointer = 7;
  meet();
  return flag + small + int(half * 2) + int(wide * 9) + int(large >> 33) + int(vector[t % 3]) + array[2];
}

// There are more live values than registers.
__host__ __device__ int spills(int t) {
  unsigned values[48];
#pragma unroll
  for (int i = 0; i < 48; ++i) values[i] = t * (i + 3) ^ i;
  for (int round = 0; round < t % 4; ++round) {
#pragma unroll
    for (int i = 0; i < 48; ++i) values[i] = values[i] * 3 + values[(i + 7) % 48];
  }
  meet();
  unsigned sum = 0;
#pragma unroll
  for (int i = 0; i < 48; ++i) sum = sum * 5 + values[i];
  return sum >> 8;
}

__host__ __device__ int calls_libraries(int t) {
  int exponent = 0;
  float whole = 0;
  char text[40] = "some letters, and room for a few more";
  __builtin_memmove(text + t % 3, text + t % 7, t % 30);
  const float sum =
      frexpf(t + 1, &exponent) + modff(t * 0.25F, &whole) + powf(2, t % 5) + cbrtf(t % 3 * 8 % 16);
  return int(lroundf(sum * 64)) + exponent + int(whole) + text[t % 20] + int(lround(hypot(3.0 * t, 4.0 * t)));
}

__host__ __device__ int has_hidden_branches(int t) {
  const float value = t % 7 == 0 ? NAN : t % 7 == 1 ? INFINITY : (t - 20) * 0.75F;
  const unsigned long long large = 0x9e3779b97f4a7c15 * t;
  long long product = 0;
  int sum = __builtin_mul_overflow((long long)large >> t, 1LL << 20, &product) +
            __builtin_ctzll(large | 1ULL << 50);
  sum += 2 * __builtin_isnan(value) + 4 * __builtin_isinf(value) +
         8 * __builtin_signbit(value * 0 == 0 ? value : 1);
  sum += int(fminf(fmaxf(value, -3), 9)) + __builtin_fpclassify(1, 2, 3, 4, 5, value);
  sum += __builtin_elementwise_add_sat(large, large) % 251 + __builtin_rotateleft64(large, t) % 241;
  return sum + int(float(large) / 0x1p58F) + __builtin_bitreverse32(t) % 239 + __builtin_clrsb(t - 20);
}

// On RV64 each of these is an arithmetic shift by 32 or more.
__host__ __device__ int extends_signs(int t) {
  const volatile long long value = 0x9e3779b97f4a7c15 * t;
  return (value >> 32) % 1009 + (value >> 45) + (value >> 63) + (signed char)value + short(value);
}

template <int Compute(int)>
__global__ void computes(int* out) {
  out[threadIdx.x] = Compute(threadIdx.x);
}

template <int Compute(int)>
bool agrees_with_host() {
  return each_is(output_of(computes<Compute>, 1, 43), 43, Compute);
}

__global__ void counts_visits(int* out) {
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  out[block * 6 + threadIdx.z * 2 + threadIdx.y] += 1;
}

bool visits_each_thread_once() {
  for (const dim3 grid : {dim3(1, 1, 37), dim3(1, 35, 2), dim3(3, 5, 7), dim3(17, 2, 2)}) {
    const int count = grid.x * grid.y * grid.z * 6;
    int* out = zeros<int>(count);
    counts_visits<<<grid, dim3(1, 2, 3)>>>(out);
    if (!all_are(out, count, 1)) return false;
  }
  return true;
}

int sum_of_half(int t) {
  return (t < 16 ? 120 : 2 * (t | 1) - 1) + (t % 3 == 2 ? 10000 : 11000);
}

int main(int, char** words) {
  return run_scenarios(
      {{"roles",
        [] {
          return each_is(output_of(producer_and_consumer, 1, 64), 32, [](int t) { return 6 * (31 - t); });
        }},
       {"leaving",
        [] {
          return each_is(output_of(warps_leave_in_turn, 1, 96), 96, [](int t) {
            return t < 32 ? 48 : t < 64 ? 80 : 96;
          });
        }},
       {"until_done", [] { return all_are(output_of(until_all_are_done, 1, 50), 50, 14); }},
       {"halves", [] { return each_is(output_of(halves_of_a_warp, 1, 32), 32, sum_of_half); }},
       {"parameters", has_own_parameters},
       {"shared",
        [] {
          return each_is(output_of(addresses_of_shared, 9, 40), 360, [](int i) { return i / 40 * 3 + 3; });
        }},
       {"kinds", agrees_with_host<keeps_every_kind>},
       {"spills", agrees_with_host<spills>},
       {"libraries", agrees_with_host<calls_libraries>},
       {"hidden_branches", agrees_with_host<has_hidden_branches>},
       {"signs", agrees_with_host<extends_signs>},
       {"grids", visits_each_thread_once}},
      words[1]);
}
