// Small kernels for the checks. The comment before each gives the kind of its finding, or `nothing`, and then any
// words of its message. A line that ends with "here" must be among the places. Each runs as two blocks of 64
// threads, on 1,024 zeros, with `n` as 50.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cuda_fp16.h>
#include <mma.h>

#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>

namespace cg = cooperative_groups;

#define KERNEL(name) extern "C" __global__ void name(int* out, int n)
#define T (int(threadIdx.x))
#define I (int(blockIdx.x * 64 + threadIdx.x))

// ---- Races ----

// race: another block
KERNEL(blocks_write_one_word) {
  if (T == 0) out[0] = blockIdx.x + 1;  // here
}

// warning race: stores the same value
KERNEL(all_raise_one_flag) { out[0] = 1; }

// nothing
KERNEL(a_swap_loop_starts_with_a_plain_load) {
  auto* word = reinterpret_cast<unsigned long long*>(out);
  unsigned long long seen = *word, assumed;
  do {
    assumed = seen;
    seen = atomicCAS(word, assumed, __double_as_longlong(__longlong_as_double(assumed) + n));
  } while (seen != assumed);
}

// race: atomic update
KERNEL(the_last_thread_reads_a_sum_too_early) {
  __shared__ int sum;
  if (T == 0) sum = 0;
  __syncthreads();
  atomicAdd(&sum, T);
  if (T == 63) out[blockIdx.x] = sum;  // here
}

__device__ void shift_in_place(int* cells, bool waits) {
  __shared__ int tile[64];
  volatile int* is_read = cells + 1000;
  tile[T] = cells[I];  // here
  __syncthreads();
  if (T == 0 && blockIdx.x == 0) *is_read = 1;
  while (waits && T == 0 && blockIdx.x == 1 && *is_read == 0) {
  }
  __syncthreads();
  if (blockIdx.x == 1) cells[T] = tile[63 - T] + 1;
}

// warning race: relaxed flag
KERNEL(a_block_overwrites_a_tile_behind_a_relaxed_flag) { shift_in_place(out, true); }

// race: another block
KERNEL(a_block_overwrites_a_tile_and_ignores_the_flag) { shift_in_place(out, false); }

// nothing
KERNEL(the_last_ticket_resets_its_counter) {
  if (T == 0 && atomicAdd(out, 1) == gridDim.x - 1) out[0] = 0;
}

// race: another thread of its warp
KERNEL(a_shuffle_orders_no_memory) {
  __shared__ int tile[64];
  tile[T] = T;
  const int other = __shfl_xor_sync(~0U, T, 1);
  out[I] = tile[other];  // here
}

// race: another thread of its warp
KERNEL(half_a_warp_syncs_alone) {
  __shared__ int tile[64];
  tile[T] = T;
  __syncwarp(0xffffU << (T & 16));
  out[I] = tile[T ^ 16];  // here
}

// nothing
KERNEL(tiles_sync_within_themselves) {
  __shared__ int tile[64];
  tile[T] = T;
  cg::tiled_partition<8>(cg::this_thread_block()).sync();
  out[I] = tile[T ^ 7];
}

// nothing
KERNEL(a_tile_of_two_warps_syncs_and_reduces) {
  __shared__ int tile[64];
  const auto both = cg::tiled_partition<64>(cg::this_thread_block());
  tile[T] = T;
  both.sync();
  out[I] = cg::reduce(both, tile[63 - T], cg::plus<int>());
}

// nothing
KERNEL(threads_write_and_exit_before_a_barrier) {
  __shared__ int tile[64];
  tile[T] = T;
  if (T >= n) return;
  __syncthreads();
  out[I] = tile[63 - T];
}

// nothing
KERNEL(the_grid_syncs) {
  out[I] = I;
  cg::this_grid().sync();
  out[128 + I] = out[127 - I];
}

// race: another block
KERNEL(a_fence_of_the_block_publishes_to_another) {
  if (I == 0) {
    out[1] = n;  // here
    __threadfence_block();
    atomicExch(out, 1);
  } else if (I == 64) {
    while (atomicAdd(out, 0) == 0) {}
    __threadfence();
    out[2] = out[1];
  }
}

// race: another block
KERNEL(a_write_comes_after_the_fence) {
  if (I == 0) {
    __threadfence();
    out[1] = n;  // here
    atomicExch(out, 1);
  } else if (I == 64) {
    while (atomicAdd(out, 0) == 0) {}
    __threadfence();
    out[2] = out[1];
  }
}

// nothing
KERNEL(every_thread_takes_a_lock) {
  cuda::atomic_ref<int, cuda::thread_scope_device> lock(out[0]);
  while (lock.exchange(1, cuda::memory_order_acquire) != 0) {}
  out[2 + out[1]++] = I;
  lock.store(0, cuda::memory_order_release);
}

// warning sync: is not ordered with a volatile
KERNEL(a_warp_reduces_through_volatile) {
  __shared__ int sums[64];
  volatile int* each = sums;
  sums[T] = T;
  __syncthreads();
  for (int step = 32; step > 0 && T < 32; step /= 2) each[T] += each[T + step];
  if (T == 0) out[blockIdx.x] = each[0];
}

// ---- Asynchronous copies and mbarriers ----

// nothing
KERNEL(a_group_copies_and_waits) {
  __shared__ int tile[64];
  const auto block = cg::this_thread_block();
  cg::memcpy_async(block, tile, out + 512, cuda::aligned_size_t<4>(sizeof tile));
  cg::wait(block);
  out[I] = tile[63 - T];
}

// race: asynchronous write
KERNEL(a_wait_covers_only_its_own_copy) {
  __shared__ int tile[64];
  __syncthreads();
  __pipeline_memcpy_async(&tile[T], &out[512 + T], 4);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  out[I] = tile[63 - T];  // here
}

// race: asynchronous read
KERNEL(the_source_of_a_copy_is_overwritten) {
  __shared__ int tile[64];
  __pipeline_memcpy_async(&tile[T], &out[I], 4);
  __pipeline_commit();
  out[I] = n;  // here
  __pipeline_wait_prior(0);
  out[512 + I] = tile[T];
}

#pragma nv_diag_suppress static_var_with_dynamic_init

// nothing
KERNEL(a_barrier_waits_for_copies) {
  __shared__ cuda::barrier<cuda::thread_scope_block> filled;
  __shared__ int tile[64];
  if (T == 0) init(&filled, 64);
  __syncthreads();
  for (int round = 0; round < 3; ++round) {
    cuda::memcpy_async(cg::this_thread_block(), tile, out + 512, cuda::aligned_size_t<4>(sizeof tile), filled);
    filled.arrive_and_wait();
    out[I] += tile[63 - T];
    filled.arrive_and_wait();
  }
}

// nothing
KERNEL(one_warp_feeds_another_through_a_pipeline) {
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  __shared__ int stages[2][32];
  auto pipe = cuda::make_pipeline(cg::this_thread_block(), &state, 32);
  for (int round = 0; round < 6; ++round) {
    if (T < 32) {
      pipe.producer_acquire();
      cuda::memcpy_async(&stages[round % 2][T], out + 512 + T, cuda::aligned_size_t<4>(4), pipe);
      pipe.producer_commit();
    } else {
      pipe.consumer_wait();
      out[I] += stages[round % 2][63 - T];
      pipe.consumer_release();
    }
  }
}

// race: mbarrier.init
KERNEL(an_mbarrier_is_used_with_no_barrier_after_its_init) {
  __shared__ __mbarrier_t barrier;
  if (T == 0) __mbarrier_init(&barrier, 64);  // here
  __syncwarp();
  __nanosleep(1);
  __mbarrier_arrive(&barrier);
}

// sync: initialised a second time
KERNEL(an_mbarrier_is_initialised_twice) {
  __shared__ __mbarrier_t barrier;
  for (int round = 0; round < n && T == 0; ++round) __mbarrier_init(&barrier, 1);  // here
}

// sync: no initialised mbarrier
KERNEL(an_mbarrier_is_used_after_its_end) {
  __shared__ __mbarrier_t barrier;
  if (T != 0) return;
  __mbarrier_init(&barrier, 1);
  const __mbarrier_token_t token = __mbarrier_arrive(&barrier);
  __mbarrier_inval(&barrier);
  out[I] = __mbarrier_test_wait(&barrier, token);  // here
}

// sync: an ordinary access reaches the live mbarrier
KERNEL(an_mbarrier_is_overwritten) {
  __shared__ __mbarrier_t words[4];
  if (T != 0) return;
  __mbarrier_init(&words[2], 1);
  words[n % 4] = 0;  // here
}

// ---- Masks and barriers ----

// sync: is not in its own mask
KERNEL(a_lane_is_outside_its_mask) {
  out[I] = __ballot_sync(0xffff, T < n);  // here
}

// sync: a shuffle reads a lane
KERNEL(a_shuffle_reads_outside_its_mask) {
  if (T % 32 < 16) out[I] = __shfl_down_sync(0xffff, T, 8) + 1;  // here
}

// nothing
KERNEL(what_comes_from_an_absent_lane_is_dropped) {
  if (T >= n) return;
  int sum = T;
  for (int step = 16; step > 0; step /= 2) {
    const int above = __shfl_down_sync(~0U, sum, step);
    if (T % 32 + step < 32 && T + step < n) sum += above;
  }
  out[I] = sum;
}

// warning sync: two different barriers
KERNEL(whole_warps_take_different_barriers) {
  if (T < 32) {
    out[I] = 1;
    __syncthreads();
    out[128 + I] = n;
  } else {
    __syncthreads();
    out[I] = out[I - 32];
  }
}

// ---- Undefined values ----

// uninitialized: a branch depends on it
KERNEL(a_branch_tests_an_unwritten_flag) {
  __shared__ int flags[64];
  if (T < n) flags[T] = 1;
  __syncthreads();
  if (flags[63 - T] != 0) atomicAdd(out, 1);  // here
}

// uninitialized: an address depends on it
KERNEL(an_unwritten_index_is_followed) {
  __shared__ int indices[64];
  if (T < n) indices[T] = T;
  __syncthreads();
  out[I] = out[512 + (indices[63 - T] & 63)];  // here
}

// uninitialized: the shared array `counts`
KERNEL(counters_are_never_cleared) {
  __shared__ int counts[8];
  atomicAdd(&counts[T % 8], 1);  // here
  __syncthreads();
  if (T < 8) out[I] = counts[T];
}

// uninitialized: a block from malloc
KERNEL(the_heap_starts_undefined) {
  int* cells = static_cast<int*>(malloc(8 * sizeof(int)));
  for (int i = 1; i < 8; ++i) cells[i] = i;
  out[I] = cells[T % 8] + n;  // here
  free(cells);
}

__device__ __noinline__ int sum_down(const int* cells, int count) {
  return count == 0 ? 0 : cells[count - 1] * 3 + sum_down(cells, count - 1) * 2;  // here
}

// uninitialized: a result that depends on it is stored
KERNEL(an_undefined_value_returns_from_a_recursion) {
  int cells[8];
  for (int i = 1; i < n % 42; ++i) cells[i] = i;
  out[I] = sum_down(cells, T % 2);  // here
}

// nothing
KERNEL(a_recursion_reads_what_was_written) {
  int cells[8];
  for (int i = 0; i < n % 43; ++i) cells[i] = i;
  out[I] = sum_down(cells, T % 8);
}

struct Flags {
  unsigned low : 3;
  unsigned unset : 9;
  int high : 20;
};

// nothing
KERNEL(bit_fields_are_set_one_by_one) {
  __shared__ Flags all[64];
  all[T].low = T;
  __syncthreads();
  all[63 - T].high = -T;
  __syncthreads();
  reinterpret_cast<Flags*>(out)[128 + I] = all[T];
  if (all[T].high < -n) out[I] = all[T].low + all[T].high;
}

// uninitialized: the shared array `all`
KERNEL(an_unset_bit_field_is_used) {
  __shared__ Flags all[64];
  all[T].low = T;
  __syncthreads();
  out[I] = all[63 - T].unset + n;  // here
}

// nothing
KERNEL(half_of_a_pair_is_dropped) {
  __shared__ __half2 pairs[64];
  pairs[T].x = T;
  __syncthreads();
  out[I] = __half2int_rn(__hmul2(pairs[63 - T], pairs[T]).x);
}

// nothing
KERNEL(a_product_with_zero_drops_a_value) {
  __shared__ int tile[64];
  if (T < n) tile[T] = T;
  __syncthreads();
  out[I] = tile[63 - T] * (63 - T < n) + 1;
}

__device__ void multiply_padded(int* out, int rows_written, int rows_stored) {
  using namespace nvcuda::wmma;
  __shared__ alignas(32) __half a[16][16], b[16][16];
  __shared__ alignas(32) float c[16][16];
  for (int i = T; i < 256; i += 64) {
    if (i / 16 < rows_written) a[i / 16][i % 16] = 1;
    b[i / 16][i % 16] = 2;
  }
  __syncthreads();
  if (T < 32) {
    fragment<matrix_a, 16, 16, 16, __half, row_major> left;
    fragment<matrix_b, 16, 16, 16, __half, col_major> right;
    fragment<accumulator, 16, 16, 16, float> sums;
    fill_fragment(sums, 0);
    load_matrix_sync(left, a[0], 16);
    load_matrix_sync(right, b[0], 16);
    mma_sync(sums, left, right, sums);
    store_matrix_sync(c[0], sums, 16, mem_row_major);
  }
  __syncthreads();
  for (int i = T; i < rows_stored * 16; i += 64) out[blockIdx.x * 256 + i] = c[i / 16][i % 16];
}

// nothing
KERNEL(the_rows_that_pad_a_product_are_dropped) { multiply_padded(out, n / 10, n / 10); }

// uninitialized: of the shared array `a`
KERNEL(a_row_that_pads_a_product_is_stored) {
  multiply_padded(out, n / 10, n / 10 + 1);  // here
}

// ---- The bounds of arrays ----

__device__ __noinline__ void fill(int* cells, int count) {
  for (int i = 0; i < count; ++i) cells[i] = i;
}

// out_of_bounds: past the end of the shared array `first` (192 bytes)
KERNEL(a_callee_overruns_a_shared_array) {
  __shared__ int first[48], second[48], third[48];
  if (T != 0) return;
  fill(second, 48);
  fill(third, 48);
  fill(first, n);  // here
  out[I] = first[n % 7] + second[n % 7] + third[n % 7];
}

// out_of_bounds: of a local array
KERNEL(a_local_array_is_overrun_into_its_neighbour) {
  int first[8], second[8], third[8];
  for (int i = 0; i < n % 42; ++i) first[i] = second[i] = third[i] = i;
  out[I] = second[T % 9] + first[T % 8] + third[T % 8];  // here
}

// out_of_bounds: before the start of the shared array `rest`
KERNEL(dynamic_memory_is_underrun) {
  __shared__ int fixed[64];
  extern __shared__ int rest[];
  fixed[T] = rest[T] = T;
  __syncthreads();
  out[I] = rest[T - 1] + fixed[T ^ 1];  // here
}

// nothing
KERNEL(pointers_swap_between_two_arrays) {
  __shared__ int even[64], odd[64];
  int *from = even, *to = odd;
  from[T] = T;
  for (int round = 0; round < n; ++round) {
    __syncthreads();
    to[T] = from[63 - T];
    int* const spare = from;
    from = to;
    to = spare;
  }
  out[I] = from[T];
}

// nothing
KERNEL(an_offset_goes_from_one_array_to_another) {
  __shared__ int keys[64], values[64];
  __shared__ int* chosen[64];
  keys[T] = values[T] = T;
  chosen[T] = &keys[63 - T];
  __syncthreads();
  out[I] = values[chosen[T ^ 1] - keys] + *chosen[T];
}
