// Uses the C++ bindings of awkward.cu, through a watcher.
#include "awkward.hpp"

// A pointer takes only memory of its own type, or untyped bytes.
static_assert(!std::is_convertible_v<const kernspect::Buffer<float>&, kernspect::Pointer<double>>);
static_assert(!std::is_convertible_v<kernspect::Shaped<kernspect::Buffer<float>>, kernspect::Pointer<double>>);
static_assert(std::is_convertible_v<const kernspect::Buffer<std::byte>&, kernspect::Pointer<double>>);
static_assert(std::is_convertible_v<const kernspect::Buffer<float>&, kernspect::Pointer<void>>);
static_assert(std::is_convertible_v<const kernspect::Buffer<long long>&, kernspect::Pointer<int64_t>>);

void use_awkward(const kernspect::Device& device, const char* path) {
  namespace b = bindings::awkward;
  const kernspect::Watcher watcher(device, path);
  const kernspect::Buffer<b::Item> items(device, 1);
  const kernspect::Buffer<int> unused(device, 4);
  b::Job job{};
  job.items[1] = pointer_to(items);
  b::Work(watcher).launch({1, 1}, job, kernspect::Shaped{unused, {2, 2}});

  const b::Numbers numbers(watcher);
  const b::Node other = {nullptr, 4};
  double got[4];
  numbers.launch({1, 1}, true, b::Mode::Subtract, {0x3800}, {0x4000}, ks_u128{5} << 64, {nullptr, 3},
                 std::span(&other, 1), std::span(got));
  printf("%g %g %g %g, %d\n", got[0], got[1], got[2], got[3], numbers.fx_history().read()[5]);
}
