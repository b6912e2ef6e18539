// What sm_90a adds. Each case checks its own results, against the PTX ISA's text.
#include <cmath>

#include "common.cuh"

// ---- Clusters ----

__global__ void __cluster_dims__(2, 2) pass_round(int* out, int bug) {
  __shared__ int tile[64], visits;
  const cg::cluster_group cluster = cg::this_cluster();
  const int rank = cluster.block_rank();
  if (T == 0) visits = 0;
  cluster.sync();
  int* next = cluster.map_shared_rank(tile, (rank + 1) % 4);
  next[T] = 100 * rank + T;
  atomicAdd(cluster.map_shared_rank(&visits, 0), 1);
  if (bug == 1) __syncthreads();
  if (bug != 1) cluster.sync();
  int* own = out + (blockIdx.y * gridDim.x + blockIdx.x) * 256 + 4 * T;
  own[0] = tile[63 - T];
  own[1] = *cluster.map_shared_rank(&visits, 0);
  own[2] = cluster.query_shared_rank(next) + 10 * __isShared(next) + 100 * __isClusterShared(next);
  own[3] = cg::this_grid().cluster_rank();
  if (bug != 2) cluster.sync();
}

CASE(distributed_shared_memory) {
  Array<int> out(8 * 256);
  pass_round<<<dim3(4, 2), 64>>>(out.data, bug());
  out.expect([](int i) {
    const int block = i / 256, rank = block % 2 + block / 4 * 2;
    const int values[] = {100 * ((rank + 3) % 4) + 63 - i / 4 % 64, 256, (rank + 1) % 4 + 100, block % 4 / 2};
    return values[i % 4];
  });
}

// The first block has long gone when the second comes to it.
__global__ void __cluster_dims__(2) come_late(int* out) {
  __shared__ int cell;
  if (blockIdx.x == 0) return;
  cg::this_cluster().sync();
  *out = *cg::this_cluster().map_shared_rank(&cell, 0);
}

SPECIAL_CASE(a_block_that_has_exited) {
  Array<int> out(1);
  come_late<<<2, 1>>>(out.data);
  out.read();
}

__global__ void __cluster_dims__(3) count_in_phases(int* counts, int* out) {
  if (T >= 40) return;
  for (int phase = 0; phase < 3; ++phase) {
    atomicAdd(counts + phase, 1);
    asm volatile("barrier.cluster.arrive;" ::: "memory");
    out[(phase * 3 + blockIdx.x) * 40 + T] = 1000;
    asm volatile("barrier.cluster.wait;" ::: "memory");
    out[(phase * 3 + blockIdx.x) * 40 + T] += counts[phase];
  }
}

CASE(a_cluster_barrier_waits_for_all_that_have_not_exited) {
  Array<int> counts(3), out(360);
  count_in_phases<<<3, 96>>>(counts.data, out.data);
  out.expect([](int) { return 1120; });
}

CASE(clusters_have_an_occupancy) {
  cudaLaunchConfig_t config = {dim3(4, 2), dim3(64)};
  int blocks = 0, multiprocessors = 0, clusters = 0, largest = 0;
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, pass_round, 64, 0));
  OK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  OK(cudaOccupancyMaxActiveClusters(&clusters, pass_round, &config));
  OK(cudaOccupancyMaxPotentialClusterSize(&largest, pass_round, &config));
  EQUAL(clusters, std::min(blocks, 8) * multiprocessors / 4);
  EQUAL(largest, 8);
}

__global__ void __cluster_dims__(2) store_and_signal(int* out, int bug) {
  __shared__ alignas(16) int cells[4];
  __shared__ Mbarrier full;
  full.init(1);
  cells[2] = 5;
  PTX("mbarrier.expect_tx.shared.b64 [%0], 20;", ::"r"(shared(&full)));
  PTX("mbarrier.complete_tx.shared.b64 [%0], 8;", ::"r"(shared(&full)));
  PTX("mbarrier.arrive.shared.b64 _, [%0];", ::"r"(shared(&full)));
  cg::this_cluster().sync();
  PTX("{ .reg .b32 to, signal; mapa.shared::cluster.u32 to, %0, %2; mapa.shared::cluster.u32 signal, %1, %2;"
      "st.async.shared::cluster.mbarrier::complete_tx::bytes.v2.b32 [to], {%2, 7}, [signal];"
      "red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32 [to+8], 3, [signal]; }",
      ::"r"(shared(cells)), "r"(shared(&full)), "r"(1 - blockIdx.x));
  if (bug == 1) cg::this_cluster().sync();
  if (bug != 1) full.wait();
  out[blockIdx.x] = cells[0] + 10 * cells[1] + 100 * cells[2];
  full.wait();
}

CASE(stores_that_signal) {
  Array<int> out(2);
  store_and_signal<<<2, 1>>>(out.data, bug());
  out.expect([](int i) { return 870 + i; });
}

// ---- Bulk copies ----

// Each block fetches a quarter of the tile for all four.
__global__ void __cluster_dims__(4) broadcast(const int* in, int* out, int bug) {
  __shared__ alignas(16) int tile[64];
  __shared__ Mbarrier full;
  if (T == 0) full.init(1);
  cg::this_cluster().sync();
  if (T == 0) {
    full.expect(sizeof tile + (bug == 2 ? 16 : 0));
    PTX("cp.async.bulk.prefetch.L2.global [%0], 256;", ::"l"(in));
    PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1], "
        "64, [%2], %3;",
        ::"r"(shared(tile + 16 * blockIdx.x)), "l"(in + 16 * blockIdx.x), "r"(shared(&full)),
        "h"(uint16_t{15}));
  }
  if (bug == 1) cg::this_cluster().sync();
  if (bug != 1) full.wait();
  out[blockIdx.x * 64 + T] = tile[63 - T];
  full.wait();
}

CASE(multicast) {
  Array<int> in(64, [](int i) { return i * i; }), out(256);
  broadcast<<<4, 64>>>(in.data, out.data, bug());
  out.expect([](int i) { return (63 - i % 64) * (63 - i % 64); });
}

__global__ void store_in_bulk(int* out, int* sums, int bug) {
  __shared__ alignas(16) int tile[64];
  for (int round = 0; round < 2; ++round) {
    tile[T] = T + round;
    if (bug != 1) fence_for_copies();
    __syncthreads();
    if (T == 0) {
      int* own = out + (2 * blockIdx.x + round) * 64;
      PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256;", ::"l"(own), "r"(shared(tile)));
      PTX("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.s32 [%0], [%1], 256;", ::"l"(sums),
          "r"(shared(tile)));
      asm volatile("cp.async.bulk.commit_group;" ::: "memory");
      if (bug != 2) asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
      if (bug != 2 && bug != 3) asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
      own[1] = -own[1];
    }
    __syncthreads();
  }
}

CASE(bulk_stores) {
  Array<int> out(6 * 64), sums(64);
  store_in_bulk<<<3, 64>>>(out.data, sums.data, bug());
  out.expect([](int i) { return (i % 64 + i / 64 % 2) * (i % 64 == 1 ? -1 : 1); });
  sums.expect([](int i) { return 6 * i + 3; });
}

// ---- Tensor copies ----

constexpr int kWidth = 40, kHeight = 12;

CUresult encode(CUtensorMap& map, float* matrix, uint32_t box_width, int swizzle = 0, int fill = 0) {
  const cuuint64_t sizes[] = {kWidth, kHeight}, strides[] = {kWidth * sizeof(float)};
  const cuuint32_t box[] = {box_width, 16}, steps[] = {1, 1};
  return cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, matrix, sizes, strides, box, steps,
                                CU_TENSOR_MAP_INTERLEAVE_NONE, CUtensorMapSwizzle(swizzle),
                                CU_TENSOR_MAP_L2_PROMOTION_NONE, CUtensorMapFloatOOBfill(fill));
}

// Shows shared memory as the copy has left it. A NaN becomes -1.
__device__ void show_box(const CUtensorMap* map, int count, int x, int y, float* out) {
  __shared__ alignas(1024) float tile[512];
  __shared__ Mbarrier full;
  if (T == 0) {
    full.init(1);
    full.expect(count * sizeof(float));
    PTX("cp.async.bulk.prefetch.tensor.2d.L2.global [%0, {%1, %2}];", ::"l"(map), "r"(x), "r"(y));
    PTX("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], "
        "[%4];",
        ::"r"(shared(tile)), "l"(map), "r"(x), "r"(y), "r"(shared(&full)));
  }
  __syncthreads();
  full.wait();
  for (int i = T; i < count; i += blockDim.x) out[i] = isnan(tile[i]) ? -1 : tile[i];
}

__global__ void load_box(int count, const __grid_constant__ CUtensorMap map, int x, int y, float* out) {
  show_box(&map, count, x, y, out);
}

int element_at(int x, int y, int outside = 0) {
  return x >= 0 && x < kWidth && y >= 0 && y < kHeight ? y * kWidth + x + 1 : outside;
}

CASE(host_tensor_maps_with_each_swizzle_and_filling) {
  Array<float> matrix(kWidth * kHeight, [](int i) { return i + 1; });
  for (int swizzle = 0; swizzle < 4; ++swizzle) {
    const int width = 4 << swizzle, x = swizzle % 2 == 0 ? -4 + swizzle : 36;
    Array<float> out(16 * width);
    CUtensorMap map;
    OK(encode(map, matrix.data, width, swizzle, swizzle % 2));
    load_box<<<1, 32>>>(16 * width, map, x / 4 * 4, -2, out.data);
    out.expect([&](int i) {
      // Within each 128 bytes, the pieces of 16 change places by the number of that line.
      const int from = i ^ i / 32 % (1 << swizzle) * 4;
      return element_at(x / 4 * 4 + from % width, from / width - 2, -(swizzle % 2));
    });
  }
}

CASE(a_host_tensor_map_takes_another_address) {
  Array<float> first(kWidth * kHeight), second(kWidth * kHeight, [](int i) { return i + 1; }), out(64);
  CUtensorMap map;
  OK(encode(map, first.data, 4));
  OK(cuTensorMapReplaceAddress(&map, second.data));
  load_box<<<1, 32>>>(64, map, 8, 0, out.data);
  out.expect([](int i) { return element_at(8 + i % 4, i / 4); });
}

SPECIAL_CASE(bad_tensor_maps) {
  Array<float> matrix(kWidth * kHeight);
  CUtensorMap map;
  EQUAL(encode(map, matrix.data + 1, 4), CUDA_ERROR_INVALID_VALUE);
  EQUAL(encode(map, matrix.data, 6), CUDA_ERROR_INVALID_VALUE);
  EQUAL(encode(map, matrix.data, 16, CU_TENSOR_MAP_SWIZZLE_32B), CUDA_ERROR_INVALID_VALUE);
}

// As in CUTLASS, the whole warp issues the store.
__global__ void store_box(const __grid_constant__ CUtensorMap map) {
  __shared__ alignas(128) float tile[128];
  for (int i = T; i < 128; i += 32) tile[i] = i;
  fence_for_copies();
  __syncwarp();
  PTX("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {36, 4}], [%1];", ::"l"(&map),
      "r"(shared(tile)));
  if (T == 0)
    PTX("cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group [%0, {0, 0}], [%1];", ::"l"(&map),
        "r"(shared(tile)));
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::: "memory");
}

CASE(a_tensor_store_drops_what_lies_outside) {
  Array<float> matrix(kWidth * kHeight, [](int) { return 1000; });
  CUtensorMap map;
  OK(encode(map, matrix.data, 8));
  store_box<<<1, 32>>>(map);
  matrix.expect([](int i) {
    const int x = i % kWidth, y = i / kWidth;
    return x >= 36 && y >= 4 ? (y - 4) * 8 + x - 36 : 1000 + (x < 8 ? y * 8 + x : 0);
  });
}

__global__ void edit_map(const __grid_constant__ CUtensorMap model, CUtensorMap* room, float* matrix,
                         float* out, int bug) {
  __shared__ alignas(128) CUtensorMap map;
  if (T == 0) {
    map = model;
    PTX("tensormap.replace.tile.global_address.shared::cta.b1024.b64 [%0], %1;", ::"r"(shared(&map)),
        "l"(matrix));
    PTX("tensormap.replace.tile.box_dim.shared::cta.b1024.b32 [%0], 0, 8;", ::"r"(shared(&map)));
    PTX("tensormap.replace.tile.global_dim.shared::cta.b1024.b32 [%0], 1, 3;", ::"r"(shared(&map)));
  }
  __syncwarp();
  PTX("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], "
      "128;",
      ::"l"(room), "r"(shared(&map)));
  if (bug != 1) PTX("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;", ::"l"(room));
  show_box(room, 128, 4, 0, out);
}

CASE(a_kernel_edits_a_tensor_map) {
  Array<float> other(4), matrix(kWidth * kHeight, [](int i) { return i + 1; }), room(32), out(128);
  CUtensorMap map;
  OK(encode(map, other.data, 4));
  edit_map<<<1, 32>>>(map, reinterpret_cast<CUtensorMap*>(room.data), matrix.data, out.data, bug());
  out.expect([](int i) { return i / 8 < 3 ? element_at(4 + i % 8, i / 8) : 0; });
}

__global__ void load_pixels(const __grid_constant__ CUtensorMap map, float* out) {
  __shared__ alignas(128) float tile[32];
  __shared__ Mbarrier full;
  full.init(1);
  full.expect(sizeof tile);
  PTX("cp.async.bulk.tensor.3d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes [%0], [%1, {0, 1, "
      "0}], [%2], {%3};",
      ::"r"(shared(tile)), "l"(&map), "r"(shared(&full)), "h"(uint16_t{2}));
  full.wait();
  for (int i = 0; i < 32; ++i) out[i] = tile[i];
}

// The last tap of a filter of three, over two padded images of five pixels, from the third result on.
CASE(im2col) {
  Array<float> images(40, [](int i) { return i + 1; }), out(32);
  const cuuint64_t sizes[] = {4, 5, 2}, strides[] = {16, 80};
  const cuuint32_t steps[] = {1, 1, 1};
  const int corner = -1;
  CUtensorMap map;
  OK(cuTensorMapEncodeIm2col(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 3, images.data, sizes, strides, &corner,
                             &corner, 4, 8, steps, {}, {}, {}, {}));
  load_pixels<<<1, 1>>>(map, out.data);
  out.expect([](int i) { return (i / 4 + 2) % 5 == 4 ? 0 : i + 13; });
}

// ---- Products ----

// The first warpgroup only fills shared memory, and gives its registers to the second.
__global__ void __maxnreg__(128) multiply(float* out, int bug) {
  __shared__ Factor<64> a;
  __shared__ Factor<8> b;
  a.fill(left);
  b.fill(right);
  if (bug != 1) fence_for_copies();
  __syncthreads();
  if (T < 128) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    return;
  }
  asm volatile("setmaxnreg.inc.sync.aligned.u32 216;");
  const int row = T % 128 / 32 * 16 + T % 32 / 4, column = T % 4 * 2;
  const auto pair = [&](int i) {
    const half2 both(left(row + i % 2 * 8, column + i / 2 * 8),
                     left(row + i % 2 * 8, column + i / 2 * 8 + 1));
    return *reinterpret_cast<const uint32_t*>(&both);
  };
  float d[4];
  PTX("wgmma.fence.sync.aligned;"
      "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 0, 1, 1, 0, 0;"
      "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, {%6, %7, %8, %9}, %5, 1, -1, -1, 0;"
      "wgmma.commit_group.sync.aligned;",
      : "=f"(d[0]), "=f"(d[1]), "=f"(d[2]), "=f"(d[3])
      : "l"(a.descriptor()), "l"(b.descriptor()), "r"(pair(0)), "r"(pair(1)), "r"(pair(2)), "r"(pair(3)));
  if (bug == 2) out[T] = d[0];
  if (bug == 3 && T == 128) b.cores[0][0][0][0] = 1;
  PTX("wgmma.wait_group.sync.aligned 0;", : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) :);
  if (T == 128) b.cores[0][0][0][0] = 1;
  for (int i = 0; i < 4 && bug != 2; ++i) out[(row + i / 2 * 8) * 8 + column + i % 2] = d[i];
}

CASE(wgmma_with_setmaxnreg) {
  Array<float> out(64 * 8);
  multiply<<<1, 256>>>(out.data, bug());
  out.expect([](int i) { return 2 * product(i / 8, i % 8); });
}

// ---- Atomics ----

struct alignas(16) Wide {
  uint64_t count, sum;
};

__global__ void add_to_both_halves(Wide* total, Wide* last) {
  Wide seen = {}, assumed;
  do {
    assumed = seen;
    seen = atomicCAS(total, assumed, Wide{assumed.count + 1, assumed.sum + T});
  } while (seen.count != assumed.count || seen.sum != assumed.sum);
  if (seen.count == 0) last[1] = atomicExch(last, Wide{7, 8});
}

CASE(atomics_of_128_bits) {
  Array<uint64_t> cells(6, [](int i) { return i / 2 == 1 ? i : 0; });
  add_to_both_halves<<<5, 64>>>(reinterpret_cast<Wide*>(cells.data), reinterpret_cast<Wide*>(cells.data) + 1);
  cells.expect([](int i) { return std::vector<int>{320, 5 * 2016, 7, 8, 2, 3}[i]; });
}
