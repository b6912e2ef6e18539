// Does one thing as many times as the second argument says, to show how the cost grows.
#include <cstdlib>
#include <string>
#include <vector>

__global__ void increment(int* cell) {
  ++*cell;
}

int main(int, char** words) {
  const std::string what = words[1];
  const int count = std::atoi(words[2]);
  std::vector<int*> cells(what == "allocations" ? count : 1);
  for (int*& cell : cells) {
    cudaMalloc(&cell, 1024);
    cudaMemset(cell, 0, sizeof(int));
  }

  // Each of the allocations is used once while all are live.
  for (int i = 0; i < count; ++i) {
    cudaStream_t stream = nullptr;
    if (what == "streams") cudaStreamCreate(&stream);
    increment<<<1, 1, 0, stream>>>(cells[i % cells.size()]);
    if (what == "streams") cudaStreamSynchronize(stream);
  }

  int result = 0;
  cudaMemcpy(&result, cells.back(), sizeof result, cudaMemcpyDeviceToHost);
  for (int* cell : cells) cudaFree(cell);
  return result * static_cast<int>(cells.size()) == count ? 0 : 1;
}
