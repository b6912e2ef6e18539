// The peers of kernels.cu. PoCL 3.1 has no shuffles, so those go through local memory.

kernel void scan(global const int* in, global int* out) {
  local int sums[256];
  const int own = get_local_id(0);
  int sum = in[get_global_id(0)];
  for (int step = 1; step < 256; step *= 2) {
    sums[own] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own >= step) sum += sums[own - step];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[get_global_id(0)] = sum;
}

kernel void row_norm(int columns, global const float* in, global float* out) {
  local float sums[256];
  const int own = get_local_id(0);
  const int first = get_global_id(0) / 32 * columns;
  const int lane = own % 32;
  float sum = 0;
  for (int column = lane; column < columns; column += 32) sum += in[first + column] * in[first + column];
  sums[own] = sum;
  for (int step = 16; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < step) sums[own] += sums[own + step];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const float scale = rsqrt(sums[own - lane] / columns);
  for (int column = lane; column < columns; column += 32) out[first + column] = in[first + column] * scale;
}

kernel void spmv(int rows, global const int* starts, global const int* columns, global const float* values,
                 global const float* x, global float* y) {
  const int row = get_global_id(0);
  if (row >= rows) return;
  float sum = 0;
  for (int at = starts[row]; at < starts[row + 1]; ++at) sum += values[at] * x[columns[at]];
  y[row] = sum;
}

kernel void transpose(int n, global const float* in, global float* out) {
  local float tile[32][33];
  const int x = get_local_id(0), left = get_group_id(0) * 32, top = get_group_id(1) * 32;
  for (int y = get_local_id(1); y < 32; y += 8) tile[y][x] = in[(top + y) * n + left + x];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int y = get_local_id(1); y < 32; y += 8) out[(left + y) * n + top + x] = tile[x][y];
}

kernel void nbody(int n, global const float4* bodies, global float4* pulls) {
  local float4 tile[256];
  const float4 own = bodies[get_global_id(0)];
  float4 pull = 0;
  for (int first = 0; first < n; first += 256) {
    tile[get_local_id(0)] = bodies[first + get_local_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < 256; ++j) {
      const float x = tile[j].x - own.x, y = tile[j].y - own.y, z = tile[j].z - own.z;
      const float nearness = rsqrt(x * x + y * y + z * z + 0.01f);
      const float strength = tile[j].w * nearness * nearness * nearness;
      pull.x += x * strength;
      pull.y += y * strength;
      pull.z += z * strength;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  pulls[get_global_id(0)] = pull;
}

kernel void search(int n, global const int* starts, global const int* neighbours, global int* depths, global int* found) {
  const int vertex = get_global_id(0);
  if (vertex >= n || depths[vertex] != 0) return;
  for (int at = starts[vertex]; at < starts[vertex + 1]; ++at) {
    const int next = neighbours[at];
    if (depths[next] < 0 && atomic_cmpxchg(&depths[next], -1, 1) == -1) atomic_add(found, 1);
  }
}

// As in CUB, each pass takes four bits: every thread counts its own digits, the counts are summed up by digit and
// then by thread, and the keys move to their ranks.
kernel void radix_sort(global const uint* in, global uint* out) {
  local uint keys[1024], moved[1024];
  local int counts[16 * 128], sums[128];
  const int own = get_local_id(0);
  for (int i = 0; i < 8; ++i) keys[own * 8 + i] = in[get_global_id(0) * 8 + i];
  for (int shift = 0; shift < 32; shift += 4) {
    for (int digit = 0; digit < 16; ++digit) counts[digit * 128 + own] = 0;
    for (int i = 0; i < 8; ++i) ++counts[(keys[own * 8 + i] >> shift & 15) * 128 + own];
    barrier(CLK_LOCAL_MEM_FENCE);
    int total = 0;
    for (int i = 0; i < 16; ++i) total += counts[own * 16 + i];
    int sum = total;
    for (int step = 1; step < 128; step *= 2) {
      sums[own] = sum;
      barrier(CLK_LOCAL_MEM_FENCE);
      if (own >= step) sum += sums[own - step];
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    sum -= total;
    for (int i = 0; i < 16; ++i) {
      const int count = counts[own * 16 + i];
      counts[own * 16 + i] = sum;
      sum += count;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < 8; ++i) moved[counts[(keys[own * 8 + i] >> shift & 15) * 128 + own]++] = keys[own * 8 + i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < 8; ++i) keys[own * 8 + i] = moved[own * 8 + i];
  }
  for (int i = 0; i < 8; ++i) out[get_global_id(0) * 8 + i] = keys[own * 8 + i];
}
