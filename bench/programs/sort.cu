// Sorts a million random keys with CUB, or with the argument `host` with std::sort, and checks the result.
#include <algorithm>
#include <cub/device/device_radix_sort.cuh>
#include <numeric>
#include <random>
#include <vector>

void sort_on_device(std::vector<unsigned>& keys) {
  const size_t bytes = keys.size() * sizeof(unsigned);
  unsigned *in = nullptr, *out = nullptr;
  void* scratch = nullptr;
  size_t scratch_bytes = 0;
  cudaMalloc(&in, bytes);
  cudaMalloc(&out, bytes);
  cudaMemcpy(in, keys.data(), bytes, cudaMemcpyHostToDevice);
  cub::DeviceRadixSort::SortKeys(scratch, scratch_bytes, in, out, static_cast<int>(keys.size()));
  cudaMalloc(&scratch, scratch_bytes);
  cub::DeviceRadixSort::SortKeys(scratch, scratch_bytes, in, out, static_cast<int>(keys.size()));
  cudaMemcpy(keys.data(), out, bytes, cudaMemcpyDeviceToHost);
}

int main(int count, char**) {
  std::vector<unsigned> keys(1'000'000);
  std::generate(keys.begin(), keys.end(), std::mt19937());
  const unsigned sum = std::accumulate(keys.begin(), keys.end(), 0U);
  if (count > 1) {
    std::sort(keys.begin(), keys.end());
  } else {
    sort_on_device(keys);
  }
  return std::is_sorted(keys.begin(), keys.end()) && std::accumulate(keys.begin(), keys.end(), 0U) == sum ? 0
                                                                                                          : 1;
}
