// Kernels of the shapes that programs really have, beside the simple ones of the race. kernels.cl has their peers.
#include <cub/block/block_radix_sort.cuh>

constexpr unsigned kWholeWarp = 0xffffffff;

// Each block of 256 threads gives the running sums of its own elements.
extern "C" __global__ void scan(const int* in, int* out) {
  __shared__ int warp_sums[8];
  const int i = blockIdx.x * 256 + threadIdx.x;
  const int lane = threadIdx.x % 32;
  const int warp = threadIdx.x / 32;
  int sum = in[i];
  for (int step = 1; step < 32; step *= 2) {
    const int before = __shfl_up_sync(kWholeWarp, sum, step);
    if (lane >= step) sum += before;
  }
  if (lane == 31) warp_sums[warp] = sum;
  __syncthreads();
  for (int earlier = 0; earlier < warp; ++earlier) sum += warp_sums[earlier];
  out[i] = sum;
}

// Each warp scales one row to a root mean square of 1.
extern "C" __global__ void row_norm(int columns, const float* in, float* out) {
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * columns;
  const int lane = threadIdx.x % 32;
  float sum = 0;
  for (int column = lane; column < columns; column += 32) sum += in[first + column] * in[first + column];
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(kWholeWarp, sum, step);
  const float scale = rsqrtf(sum / columns);
  for (int column = lane; column < columns; column += 32) out[first + column] = in[first + column] * scale;
}

// The matrix is in compressed rows, and each thread takes one.
extern "C" __global__ void spmv(int rows, const int* starts, const int* columns, const float* values, const float* x,
                                float* y) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0;
  for (int at = starts[row]; at < starts[row + 1]; ++at) sum += values[at] * x[columns[at]];
  y[row] = sum;
}

extern "C" __global__ void transpose(int n, const float* in, float* out) {
  __shared__ float tile[32][33];
  const int x = threadIdx.x;
  for (int y = threadIdx.y; y < 32; y += 8) tile[y][x] = in[(blockIdx.y * 32 + y) * n + blockIdx.x * 32 + x];
  __syncthreads();
  for (int y = threadIdx.y; y < 32; y += 8) out[(blockIdx.x * 32 + y) * n + blockIdx.y * 32 + x] = tile[x][y];
}

// A body is its position and its mass.
extern "C" __global__ void nbody(int n, const float4* bodies, float4* pulls) {
  __shared__ float4 tile[256];
  const int i = blockIdx.x * 256 + threadIdx.x;
  const float4 own = bodies[i];
  float4 pull = {0, 0, 0, 0};
  for (int first = 0; first < n; first += 256) {
    tile[threadIdx.x] = bodies[first + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < 256; ++j) {
      const float x = tile[j].x - own.x, y = tile[j].y - own.y, z = tile[j].z - own.z;
      const float nearness = rsqrtf(x * x + y * y + z * z + 0.01f);
      const float strength = tile[j].w * nearness * nearness * nearness;
      pull.x += x * strength;
      pull.y += y * strength;
      pull.z += z * strength;
    }
    __syncthreads();
  }
  pulls[i] = pull;
}

// One step of a breadth-first search, from the vertices at depth 0.
extern "C" __global__ void search(int n, const int* starts, const int* neighbours, int* depths, int* found) {
  const int vertex = blockIdx.x * blockDim.x + threadIdx.x;
  if (vertex >= n || depths[vertex] != 0) return;
  for (int at = starts[vertex]; at < starts[vertex + 1]; ++at) {
    const int next = neighbours[at];
    if (depths[next] < 0 && atomicCAS(&depths[next], -1, 1) == -1) atomicAdd(found, 1);
  }
}

// Each block of 128 threads sorts 1,024 keys.
extern "C" __global__ void radix_sort(const unsigned* in, unsigned* out) {
  using Sort = cub::BlockRadixSort<unsigned, 128, 8>;
  __shared__ typename Sort::TempStorage storage;
  const int first = (blockIdx.x * 128 + threadIdx.x) * 8;
  unsigned keys[8];
  for (int i = 0; i < 8; ++i) keys[i] = in[first + i];
  Sort(storage).Sort(keys);
  for (int i = 0; i < 8; ++i) out[first + i] = keys[i];
}
