// What sm_100a adds. Each case checks its own results, against the PTX ISA's text.
#include "common.cuh"

// The first warp allocates 32 columns, and all get their address.
template <int Blocks = 1>
__device__ uint32_t allocate() {
  __shared__ uint32_t address;
  if (T < 32) {
    PTX("tcgen05.alloc.cta_group::%1.sync.aligned.shared::cta.b32 [%0], 32;"
        "tcgen05.relinquish_alloc_permit.cta_group::%1.sync.aligned;",
        ::"r"(shared(&address)), "n"(Blocks));
  }
  __syncthreads();
  return address;
}

template <int Blocks = 1>
__device__ void release(uint32_t address) {
  asm volatile("tcgen05.fence::before_thread_sync;" ::: "memory");
  if (Blocks == 1) __syncthreads();
  if (Blocks == 2) cg::this_cluster().sync();
  if (T < 32) PTX("tcgen05.dealloc.cta_group::%1.sync.aligned.b32 %0, 32;", ::"r"(address), "n"(Blocks));
}

// Of the thread's own lane.
__device__ uint32_t load_cell(uint32_t address) {
  uint32_t bits;
  PTX("tcgen05.ld.sync.aligned.32x32b.x1.b32 {%0}, [%1]; tcgen05.wait::ld.sync.aligned;", : "=r"(bits) : "r"(
                                                                                              address +
                                                                                              (T / 32 * 32
                                                                                               << 16)));
  return bits;
}

__global__ void store_and_load(int* out, int bug) {
  const uint32_t address = allocate();
  PTX("tcgen05.st.sync.aligned.16x256b.x1.b32 [%0], {%1, %2, %3, %4}; tcgen05.wait::st.sync.aligned;",
      ::"r"(address + (T / 32 * 32 << 16) + (bug == 1 ? 28 : 0)), "r"(4 * T), "r"(4 * T + 1), "r"(4 * T + 2),
      "r"(4 * T + 3));
  for (int column = 0; column < 8; ++column) {
    const int cell = load_cell(address + column);
    if (T % 32 < 16) out[(T / 32 * 16 + T % 32) * 8 + column] = cell;
  }
  if (bug != 2) release(address);
  if (bug == 3 && T < 32) out[T] = load_cell(address);
}

// In the shape 16x256b the cells lie as the sums of `mma` do.
CASE(tensor_memory) {
  Array<int> out(64 * 8);
  store_and_load<<<1, 128>>>(out.data, bug());
  out.expect([](int i) {
    const int row = i / 8 % 16, column = i % 8;
    return 4 * (i / 128 * 32 + row % 8 * 4 + column / 2) + row / 8 * 2 + column % 2;
  });
}

constexpr uint64_t kFixedBit = 1ULL << 46;

// Each block has 128 rows of A, and its share of the 32 columns of B.
template <int Blocks>
__global__ void __cluster_dims__(Blocks) multiply(float* out, int bug) {
  __shared__ Factor<128> a;
  __shared__ Factor<32 / Blocks> b;
  __shared__ Mbarrier done;
  a.fill(left, 128 * blockIdx.x);
  b.fill(right, 32 / Blocks * blockIdx.x);
  if (bug != 2) fence_for_copies();
  if (T == 0) done.init(1);
  const uint32_t sums = allocate<Blocks>();
  if (bug != 3) cg::this_cluster().sync();
  if (T == 0 && blockIdx.x == 0) {
    constexpr uint32_t kShape = 1 << 4 | 32 / 8 << 17 | 128 * Blocks / 16 << 24;
    for (int adds = 0; adds < 2; ++adds) {
      PTX("{ .reg .pred p; setp.ne.b32 p, %4, 0; tcgen05.mma.cta_group::%5.kind::f16 [%0], %1, %2, %3, p; }",
          ::"r"(sums), "l"(a.descriptor() | kFixedBit), "l"(b.descriptor() | kFixedBit), "r"(kShape),
          "r"(adds), "n"(Blocks));
    }
    PTX("tcgen05.commit.cta_group::%2.mbarrier::arrive::one.shared::cluster.multicast::cluster.b64 [%0], %1;",
        ::"r"(shared(&done)), "h"(uint16_t{(1 << Blocks) - 1}), "n"(Blocks));
  }
  if (bug == 1) cg::this_cluster().sync();
  if (bug != 1) done.wait();
  for (int column = 0; column < 32; ++column)
    out[(128 * blockIdx.x + T) * 32 + column] = __uint_as_float(load_cell(sums + column));
  done.wait();
  release<Blocks>(sums);
}

CASE(a_product_of_one_block) {
  Array<float> out(128 * 32);
  multiply<1><<<1, 128>>>(out.data, bug());
  out.expect([](int i) { return 2 * product(i / 32, i % 32); });
}

CASE(a_product_of_a_pair) {
  Array<float> out(256 * 32);
  multiply<2><<<2, 128>>>(out.data, bug());
  out.expect([](int i) { return 2 * product(i / 32, i % 32); });
}

__global__ void copy_and_shift(int* out) {
  __shared__ Factor<128> a;
  __shared__ Mbarrier done;
  a.fill(left);
  fence_for_copies();
  if (T == 0) done.init(1);
  const uint32_t address = allocate();
  if (T == 0) {
    PTX("tcgen05.cp.cta_group::1.128x256b [%0], %1; tcgen05.shift.cta_group::1.down [%0];"
        "tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%2];",
        ::"r"(address), "l"(a.descriptor() | kFixedBit), "r"(shared(&done)));
  }
  done.wait();
  for (int k = 0; k < 16; ++k)
    out[T * 16 + k] = __half2int_rn(__ushort_as_half(load_cell(address + k / 2) >> k % 2 * 16));
  release(address);
}

// The ISA leaves open which rows a shift moves. This is the reading that docs/tensor-cores.md gives.
CASE(a_copy_to_tensor_memory_and_a_shift) {
  Array<int> out(128 * 16);
  copy_and_shift<<<1, 128>>>(out.data);
  out.expect([](int i) { return left(i / 16 + (i / 16 < 31), i % 16); });
}

__global__ void take_over_blocks(int* runs, int* workers) {
  __shared__ alignas(16) uint4 answer;
  __shared__ Mbarrier full;
  full.init(1);
  atomicAdd(workers, 1);
  for (int block = blockIdx.x, parity = 0; block >= 0; parity ^= 1) {
    runs[block] += 1;
    full.expect(sizeof answer);
    PTX("clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [%0], [%1];",
        ::"r"(shared(&answer)), "r"(shared(&full)));
    full.wait(parity);
    PTX("{ .reg .b128 all; .reg .pred p; ld.shared.b128 all, [%1]; mov.b32 %0, -1;"
        "clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 p, all;"
        "@p clusterlaunchcontrol.query_cancel.get_first_ctaid::x.b32.b128 %0, all; }", : "=r"(block) : "r"(shared(&answer)));
  }
}

CASE(blocks_take_over_those_that_have_not_started) {
  Array<int> runs(300), workers(1);
  take_over_blocks<<<300, 1>>>(runs.data, workers.data);
  runs.expect([](int) { return 1; });
  TRUE(workers.read()[0] < 300);
}

__global__ void clear(int* out) {
  __shared__ alignas(8) int tile[32];
  tile[T] = 1;
  __syncwarp();
  if (T == 0) PTX("st.bulk.weak.shared::cta [%0], 48, 0;", ::"r"(shared(tile + 2)));
  __syncwarp();
  out[T] = tile[T];
}

CASE(a_bulk_store_of_zeros) {
  Array<int> out(32);
  clear<<<1, 32>>>(out.data);
  out.expect([](int i) { return i < 2 || i >= 14; });
}

__global__ void round_trip(const float* in, float* out) {
  uint32_t bits[3];
  asm("{ .reg .b8 four; .reg .b16 six;"
      "cvt.rn.satfinite.e2m1x2.f32 four, %3, %3; cvt.rn.f16x2.e2m1x2 %0, four;"
      "cvt.rn.satfinite.e2m3x2.f32 six, %3, %3; cvt.rn.f16x2.e2m3x2 %1, six;"
      "cvt.rn.satfinite.e3m2x2.f32 six, %3, %3; cvt.rn.f16x2.e3m2x2 %2, six; }"
      : "=r"(bits[0]), "=r"(bits[1]), "=r"(bits[2])
      : "f"(in[T] / 16));
  for (int i = 0; i < 3; ++i) out[3 * T + i] = 16 * __half2float(__ushort_as_half(bits[i] >> i % 2 * 16));
}

// In sixteenths. The three formats end at 6, 7.5 and 28, and have steps of 1/2, 1/8 and 1/16 near zero.
CASE(floats_of_four_and_six_bits) {
  const int given[] = {1, 3, 12, -40, 80, 108, 1000};
  const int wanted[] = {0, 0, 1, 0, 4, 3, 16, 12, 12, -32, -40, -40, 64, 80, 80, 96, 112, 112, 96, 120, 448};
  Array<float> in(7, [&](int i) { return given[i]; }), out(21);
  round_trip<<<1, 7>>>(in.data, out.data);
  out.expect([&](int i) { return wanted[i]; });
}
