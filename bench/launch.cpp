// What a warm launch costs on the host: a cache hit, and checking and packing 8 arguments, beside a
// cold load of the same file. It fails if the warm path allocates.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <kernspect/kernspect.hpp>

namespace {

std::atomic<size_t> allocations = 0;

template <class Work>
double microseconds_each(int count, const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < count; ++i) work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / count;
}

}  // namespace

// Exported, so that the library's own allocations come here too.
[[gnu::visibility("default"), gnu::noinline]] void* operator new(size_t size) {
  ++allocations;
  void* memory = std::malloc(size == 0 ? 1 : size);
  return memory != nullptr ? memory : throw std::bad_alloc();
}

[[gnu::visibility("default"), gnu::noinline]] void operator delete(void* memory) noexcept {
  std::free(memory);
}

[[gnu::visibility("default"), gnu::noinline]] void operator delete(void* memory, size_t) noexcept {
  std::free(memory);
}

int main(int argc, char** argv) try {
  const std::string path = argc > 1 ? argv[1] : "tests/fixtures/race.ptx";
  const std::string name = "black_scholes";
  const kernspect::Device device("cpu");
  const kernspect::Loader loader(ks_config{});
  const double cold = microseconds_each(200, [&] {
    loader.invalidate();
    kernspect::Binary(path, loader).load(device, name);
  });

  const kernspect::Binary binary(path, loader);
  const kernspect::Signature signature = binary.load(device, name).signature();
  const kernspect::Buffer<float> x(device, 16);
  std::array<std::byte, 256> block{};
  const auto pack = [&] { signature.pack(block, 16, 0.02F, 0.3F, x, x, x, x, x); };
  pack();
  const size_t cold_allocations = allocations.exchange(0);
  const double hit = microseconds_each(100'000, [&] { binary.load(device, name); });
  const double packing = microseconds_each(100'000, pack);
  const size_t warm_allocations = allocations;

  std::printf(
      "cold load %.0f us, cache hit %.3f us, check and pack %.3f us: %.2f%% of a cold load, with %zu "
      "allocations\n",
      cold, hit, packing, 100 * (hit + packing) / cold, warm_allocations);
  return cold_allocations > 0 && warm_allocations == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
