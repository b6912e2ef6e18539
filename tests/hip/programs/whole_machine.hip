// Atomics and blocks of every size, which must be right however many cores, warps and lanes share the work.
#include <type_traits>

#include "scenarios.h"

constexpr int kBlocks = 9, kThreads = 11, kAll = kBlocks * kThreads;

template <class T>
struct Cells {
  T sum, least, most, swapped, taken, counted;
};

template <class T>
__device__ void add_one_by_swapping(T* address) {
  using Bits = std::conditional_t<sizeof(T) == 8, unsigned long long,
                                  std::conditional_t<sizeof(T) == 4, unsigned, unsigned short>>;
  Bits old = 0, assumed;
  do {
    assumed = old;
    const T sum = __builtin_bit_cast(T, assumed) + 1;
    old = atomicCAS(reinterpret_cast<Bits*>(address), assumed, __builtin_bit_cast(Bits, sum));
  } while (old != assumed);
}

template <class T>
__device__ void update(Cells<T>& cells, int id) {
  atomicAdd(&cells.sum, T(id));
  atomicMin(&cells.least, T(200 - id));
  atomicMax(&cells.most, T(id));
  // Every value that is put in is taken out by another thread, but for the last.
  atomicAdd(&cells.taken, atomicExch(&cells.swapped, T(id)));
  add_one_by_swapping(&cells.counted);
}

template <class T>
__global__ void update_global(Cells<T>* cells) {
  update(*cells, blockIdx.x * blockDim.x + threadIdx.x);
}

template <class T>
__global__ void update_shared(Cells<T>* cells) {
  __shared__ Cells<T> own;
  if (threadIdx.x == 0) own = cells[blockIdx.x];
  __syncthreads();
  update(own, threadIdx.x);
  __syncthreads();
  if (threadIdx.x == 0) cells[blockIdx.x] = own;
}

template <class T>
bool has_taken(const Cells<T>& cells, int threads) {
  const T sum = threads * (threads - 1) / 2;
  return cells.sum == sum && cells.least == T(201 - threads) && cells.most == T(threads - 1) &&
         cells.swapped + cells.taken == sum && cells.counted == T(threads);
}

template <class T>
bool updates_atomically() {
  Cells<T>* cells = to_device(std::vector<Cells<T>>(3, {0, 1000}));
  update_global<<<kBlocks, kThreads>>>(cells + 2);
  update_shared<<<2, 35>>>(cells);
  const std::vector<Cells<T>> found = to_host(cells, 3);
  return has_taken(found[0], 35) && has_taken(found[1], 35) && has_taken(found[2], kAll);
}

__global__ void bits_and_counters(unsigned* words) {
  const unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
  if (id < 32) atomicOr(&words[0], 1U << id);
  if (id % 3 == 0 && id < 90) atomicAnd(&words[1], ~(1U << id / 3));
  atomicXor(&words[2], id);
  atomicSub(&words[3], 2U);
  atomicInc(&words[4], 9U);
  atomicDec(&words[5], 9U);
  // One instruction and a loop of compare-and-swap must not lose each other's updates.
  if (id % 2 == 0) {
    atomicAdd(&words[6], 1U);
  } else {
    atomicInc(&words[6], 1000U);
  }
}

bool has_bits_and_counters() {
  unsigned* words = to_device<unsigned>({0, ~0U, 0, 1000, 0, 0, 0});
  bits_and_counters<<<kBlocks, kThreads>>>(words);
  return to_host(words, 7) == std::vector<unsigned>{~0U, 0xc0000000, 99, 802, 9, 1, kAll};
}

// The bytes of one word are updated at once, and one of them with no atomic.
__global__ void neighbours(unsigned char* bytes) {
  __atomic_fetch_add(bytes, 1, __ATOMIC_RELAXED);
  __atomic_fetch_add(reinterpret_cast<unsigned short*>(bytes + 2), 257, __ATOMIC_RELAXED);
  if (blockIdx.x != 1 || threadIdx.x != 0) return;
  for (int i = 0; i < 50; ++i) static_cast<volatile unsigned char*>(bytes)[1] += 1;
}

bool leaves_neighbours_alone() {
  unsigned char* bytes = zeros<unsigned char>(4);
  neighbours<<<kBlocks, kThreads>>>(bytes);
  return to_host(bytes, 4) == std::vector<unsigned char>{kAll, 50, kAll, kAll};
}

// On RV32 each addition changes both halves, and no thread may see one half changed without the other.
__global__ void both_halves(unsigned long long* words) {
  const unsigned long long added = atomicAdd(words, 0x100000001ULL),
                           read = __atomic_load_n(words, __ATOMIC_RELAXED);
  if (added >> 32 == unsigned(added) && read >> 32 == unsigned(read)) atomicAdd(&words[1], 0x100000001ULL);
}

bool tears_nothing() {
  auto* words = zeros<unsigned long long>(2);
  both_halves<<<kBlocks, kThreads>>>(words);
  return all_are(words, 2, kAll * 0x100000001ULL);
}

__global__ void tickets(int* out) {
  ++out[1 + atomicAdd(out, 1)];
}

// This loop ends on an atomic's result, and yet it waits for nobody.
__global__ void work_queue(int* out) {
  for (int item; (item = atomicAdd(out, 1)) < 100;) out[1 + item] += item;
}

__global__ void index_only(int* out) {
  out[blockIdx.x * blockDim.x + threadIdx.x] += blockIdx.x * blockDim.x + threadIdx.x;
}

// Every block fills all of `Words`, so a block that saw another's memory would give a wrong result.
template <int Words>
__global__ void reverse(int* out) {
  __shared__ int words[Words];
  for (int i = threadIdx.x; i < Words; i += blockDim.x) words[i] = blockIdx.x * 100000 + i;
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = words[Words - 1 - threadIdx.x] + words[threadIdx.x];
}

template <int Words>
bool reverses(int blocks, int threads) {
  return each_is(output_of(reverse<Words>, blocks, threads), blocks * threads,
                 [&](int i) { return i / threads * 200000 + Words - 1; });
}

__global__ void static_and_dynamic(int* out) {
  __shared__ char fixed[5];
  extern __shared__ double more[];
  if (threadIdx.x < 5) fixed[threadIdx.x] = blockIdx.x;
  more[threadIdx.x * 100] = blockIdx.x + threadIdx.x;
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = fixed[4] + int(more[(blockDim.x - 1) * 100]);
}

// A large private array lives across a barrier.
__global__ void private_array(int* out) {
  int own[300];
  for (int i = 0; i < 300; ++i) own[(i + threadIdx.x) % 300] = i;
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = own[(2 * threadIdx.x) % 300];
}

int identity(int i) {
  return i;
}

int main(int, char** words) {
  return run_scenarios(
      {{"int", updates_atomically<int>},
       {"unsigned", updates_atomically<unsigned>},
       {"short", updates_atomically<unsigned short>},
       {"long", updates_atomically<unsigned long long>},
       {"float", updates_atomically<float>},
       {"double", updates_atomically<double>},
       {"bits", has_bits_and_counters},
       {"neighbours", leaves_neighbours_alone},
       {"halves", tears_nothing},
       {"tickets",
        [] { return each_is(output_of(tickets, 32, 11), 353, [](int i) { return i == 0 ? 352 : 1; }); }},
       {"work_queue", [] { return each_is(output_of(work_queue, kBlocks, kThreads) + 1, 100, identity); }},
       {"many_blocks", [] { return each_is(output_of(index_only, 128, 7), 128 * 7, identity); }},
       {"largest_blocks", [] { return each_is(output_of(index_only, 3, 1024), 3 * 1024, identity); }},
       {"small_shared", [] { return reverses<40>(32, 33); }},
       {"nearly_local", [] { return reverses<500>(9, 5) && reverses<1000>(9, 5); }},
       {"largest_barrier", [] { return reverses<1024>(2, 1024) && reverses<1024>(1, 1023); }},
       {"large_shared", [] { return reverses<12000>(5, 64); }},
       {"dynamic_shared",
        [] {
          return each_is(output_of(static_and_dynamic, 9, 8, 6400), 72, [](int i) { return i / 8 * 2 + 7; });
        }},
       {"private_array",
        [] { return each_is(output_of(private_array, 2, 20), 40, [](int i) { return i % 20; }); }}},
      words[1]);
}
