// How long a warm launch of two small blocks takes on the CPU device, from the call to its return.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <kernspect/kernspect.hpp>

int main(int argc, char** argv) try {
  constexpr int kRounds = 20;
  constexpr int kLaunches = 500;
  const kernspect::Device device("cpu");
  const kernspect::Kernel saxpy =
      kernspect::Binary(argc > 1 ? argv[1] : "examples/saxpy.ptx").load(device, "saxpy");
  const kernspect::Buffer<float> x(device, 64);
  const kernspect::Buffer<float> y(device, 64);
  double least = 1e9;
  for (int round = 0; round < kRounds; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kLaunches; ++i) saxpy.launch({.grid = 2, .block = 32}, 64, 2.0F, x, y);
    const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
    least = std::min(least, taken.count() / kLaunches);
  }
  std::printf("a warm launch of two small blocks takes %.1f us\n", least);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
