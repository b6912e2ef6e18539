// Cooperative groups, and the warp functions beside them. With an argument, it makes that mistake instead.
#include <hip/hip_cooperative_groups.h>

#include <algorithm>
#include <numeric>
#include <string>

#include "check.h"

namespace cg = cooperative_groups;

constexpr int kThreads = 76;  // two warps and a part of one

__host__ __device__ int value_of(int thread) {
  return thread * 37 % 101;
}

// What one thread learns of its group.
struct Seen {
  int size, rank, part, parts, third, above, below, across, sum, least, before, wide, through_memory;
  unsigned ballot, match, digits;
};

struct Wide {
  double padding;
  int value;
};

// Digits of base 3 that are written one after another, which is associative but does not commute.
struct Digits {
  unsigned value, scale;
};

// The group has lost its type here, and so must choose its barrier at run time.
__device__ __noinline__ int next_through_memory(cg::thread_group group, int thread, int next) {
  __shared__ int values[kThreads];
  values[thread] = value_of(thread);
  group.sync();
  const int result = values[next];
  cg::sync(group);
  return result;
}

__device__ __noinline__ void look(const cg::coalesced_group& group, Seen* all) {
  const int thread = cg::this_thread_block().thread_rank(), value = value_of(thread);
  const auto append = [](Digits a, Digits b) {
    return Digits{a.value * b.scale + b.value, a.scale * b.scale};
  };
  all[thread] = {int(group.size()),
                 int(group.thread_rank()),
                 int(group.meta_group_rank()),
                 int(group.meta_group_size()),
                 group.shfl(value, 2),
                 group.shfl_up(value, 1),
                 group.shfl_down(value, 3),
                 group.shfl_xor(value, 1),
                 cg::reduce(group, value, cg::plus<int>()),
                 cg::reduce(group, value, cg::less<int>()),
                 cg::exclusive_scan(group, value),
                 group.shfl(Wide{0, value}, 0).value,
                 next_through_memory(group, thread, group.shfl_down(thread, 1)),
                 unsigned(group.ballot(value % 2)),
                 unsigned(group.match_any(value % 3)),
                 cg::inclusive_scan(group, Digits{value % 3U, 3}, append).value};
}

enum class Way { Tile, Nested, Dynamic, Coalesced, CoalescedTile, Binary, Labeled };

__global__ void partition(Way way, Seen* all) {
  const cg::thread_block block = cg::this_thread_block();
  const int thread = block.thread_rank();
  const cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
  static_assert(warp.size() == 32);
  if (way == Way::Tile) look(warp, all);
  if (way == Way::Nested) look(cg::tiled_partition<4>(cg::tiled_partition<16>(warp)), all);
  if (way == Way::Dynamic) look(cg::tiled_partition(block, blockDim.z * 4), all);
  if (way == Way::Binary) look(cg::binary_partition(warp, value_of(thread) % 2), all);
  if (way == Way::Labeled) look(cg::labeled_partition(warp, thread % 32 % 5), all);
  if (value_of(thread) % 3 == 0) return;
  if (way == Way::Coalesced) look(cg::coalesced_threads(), all);
  if (way == Way::CoalescedTile) look(cg::tiled_partition(cg::coalesced_threads(), 4), all);
}

using Threads = std::vector<int>;

// Works out with plain loops what the members of one group must have seen.
void check_group(const Threads& members, int part, int parts, const std::vector<Seen>& all) {
  const int size = members.size();
  Threads values;
  for (const int thread : members) values.push_back(value_of(thread));
  unsigned digits = 0;
  for (int rank = 0; rank < size; ++rank) {
    const Seen& seen = all[members[rank]];
    const auto at = [&](int other) { return values[other >= 0 && other < size ? other : rank]; };
    unsigned ballot = 0, match = 0;
    for (int other = 0; other < size; ++other) {
      ballot |= unsigned(values[other] % 2) << other;
      match |= unsigned(values[other] % 3 == values[rank] % 3) << other;
    }
    digits = digits * 3 + values[rank] % 3;
    CHECK(seen.size == size && seen.rank == rank && seen.part == part && seen.parts == parts);
    CHECK(seen.third == at(2 % size) && seen.above == at(rank - 1) && seen.below == at(rank + 3) &&
          seen.across == at(rank ^ 1));
    CHECK(seen.wide == at(0) && seen.through_memory == at(rank + 1) && seen.ballot == ballot &&
          seen.match == match);
    CHECK(seen.sum == std::accumulate(values.begin(), values.end(), 0) &&
          seen.least == *std::min_element(values.begin(), values.end()));
    CHECK(seen.before == std::accumulate(values.begin(), values.begin() + rank, 0) && seen.digits == digits);
  }
}

// Each run of `span` threads is a parent. `part_of` takes a thread and its rank among those that take part.
template <class PartOf>
void check_partition(Way way, int span, PartOf part_of) {
  Seen* out = zeros<Seen>(kThreads);
  partition<<<1, dim3(19, 2, 2)>>>(way, out);
  const std::vector<Seen> all = to_host(out, kThreads);
  const bool has_gaps = way == Way::Coalesced || way == Way::CoalescedTile;
  for (int first = 0; first < kThreads; first += span) {
    std::vector<Threads> parts;
    for (int thread = first, rank = 0; thread < std::min(first + span, kThreads); ++thread) {
      if (has_gaps && value_of(thread) % 3 == 0) continue;
      const size_t part = part_of(thread, rank++);
      parts.resize(std::max(parts.size(), part + 1));
      parts[part].push_back(thread);
    }
    for (size_t part = 0; part < parts.size(); ++part) check_group(parts[part], part, parts.size(), all);
  }
}

void check_partitions() {
  check_partition(Way::Tile, kThreads, [](int, int rank) { return rank / 32; });
  check_partition(Way::Nested, 16, [](int, int rank) { return rank / 4; });
  check_partition(Way::Dynamic, kThreads, [](int, int rank) { return rank / 8; });
  check_partition(Way::Coalesced, 32, [](int, int) { return 0; });
  check_partition(Way::CoalescedTile, 32, [](int, int rank) { return rank / 4; });
  check_partition(Way::Binary, 32, [](int thread, int) { return value_of(thread) % 2; });
  check_partition(Way::Labeled, 32, [](int, int rank) { return rank % 5; });
}

__global__ void block_sums(int* out) {
  __shared__ int partial[4];
  const cg::thread_block block = cg::this_thread_block();
  const cg::thread_block_tile<16> tile = cg::tiled_partition<16>(block);
  int value = block.group_index().x * block.size() + block.thread_rank();
  for (unsigned step = tile.size() / 2; step > 0; step /= 2) value += tile.shfl_down(value, step);
  if (tile.thread_rank() == 0) partial[tile.meta_group_rank()] = value;
  block.sync();
  const int last = next_through_memory(block, block.thread_rank(), 63);
  if (block.thread_rank() == 0) out[blockIdx.x] = partial[0] + partial[1] + partial[2] + partial[3] + last;
}

__global__ void use_warp(unsigned* out) {
  if (threadIdx.x % 2 == 0) return;
  int are_equal = 0, all_differ = 1;
  const unsigned results[] = {__reduce_add_sync(0xaaaa, threadIdx.x),
                              __reduce_max_sync(0xaaaa, threadIdx.x),
                              unsigned(__match_all_sync(0xaaaa, 2.5, &are_equal)),
                              unsigned(__match_all(threadIdx.x, &all_differ)),
                              unsigned(__match_any(threadIdx.x / 4)),
                              unsigned(__lanemask_lt()),
                              unsigned(__lanemask_gt()),
                              are_equal + 2U * all_differ};
  if (threadIdx.x == 5) memcpy(out, results, sizeof results);
}

// In each round, a thread reads what a thread of the next block wrote in the round before.
__global__ void rotate_grid(int* values) {
  const cg::grid_group grid = cg::this_grid();
  const cg::thread_group any = grid;
  for (int round = 0; round < 2; ++round) {
    const int next = __ldcg(&values[(grid.thread_rank() + cg::thread_block::size()) % grid.size()]);
    grid.sync();
    values[grid.thread_rank()] = next * 10 + grid.block_rank();
    any.sync();
  }
}

__global__ void wait_a_while(long long* waited) {
  const long long start = clock64();
  while (clock() - start < 1000) __nanosleep(100);
  *waited = wall_clock64() - start;
}

void check_grid_and_clocks() {
  int* values = zeros<int>(8);
  void* arguments[] = {&values};
  CHECK(hipLaunchCooperativeKernel(rotate_grid, dim3(2, 2), dim3(1, 2), arguments, 0, nullptr) == hipSuccess);
  CHECK(to_host(values, 8) == Threads{10, 10, 21, 21, 32, 32, 3, 3});
  long long* waited = zeros<long long>(1);
  wait_a_while<<<1, 1>>>(waited);
  CHECK(to_host(waited, 1)[0] >= 1000);
}

// The test defines __HIP_PLATFORM_AMD__, which brings these.
__global__ void use_amd_builtins(int* out) {
  const int lane = __lane_id();
  const int results[] = {
      __builtin_amdgcn_ds_permute((lane + 3) * 4, lane), __builtin_amdgcn_ds_bpermute((lane + 3) * 4, lane),
      __builtin_amdgcn_ds_swizzle(lane, 0x1f | 6 << 10), __builtin_amdgcn_ds_swizzle(lane, 0x801b),
      int(__builtin_amdgcn_mbcnt_lo(0xff5, 10)),         __builtin_amdgcn_readlane(lane * 2, 9)};
  if (lane == 5) memcpy(out, results, sizeof results);
  if (lane > 6) out[6] = __builtin_amdgcn_readfirstlane(lane);
}

__global__ void bad_tile(unsigned size) {
  cg::tiled_partition(cg::this_thread_block(), size).sync();
}

int main(int count, char** arguments) {
  if (count > 1) {
    bad_tile<<<1, 64>>>(std::stoi(arguments[1]));
    return std::puts(hipGetErrorName(hipDeviceSynchronize())) < 0;
  }
  check_partitions();
  int* sums = zeros<int>(2);
  block_sums<<<2, 64>>>(sums);
  CHECK(to_host(sums, 2) == Threads{2016 + value_of(63), 2016 + 64 * 64 + value_of(63)});
  unsigned* words = zeros<unsigned>(8);
  use_warp<<<1, 16>>>(words);
  CHECK(to_host(words, 8) == std::vector<unsigned>{64, 15, 0xaaaa, 0, 0xa0, 0x1f, 0xffffffc0, 1});
  check_grid_and_clocks();
  int* lanes = zeros<int>(7);
  use_amd_builtins<<<1, 32>>>(lanes);
  CHECK(to_host(lanes, 7) == Threads{2, 8, 3, 6, 13, 18, 7});
  return finish();
}
