#include "model/launch_shape.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "model/layout.hpp"

namespace kernspect {
namespace {

// The limits of a multiprocessor are from NVIDIA's programming guide. Their number is that of the largest
// product with the architecture, so that no launch is refused which one of them would take.
constexpr auto kResidencies = std::to_array<std::pair<uint32_t, Residency>>({
    {50, {5, 2048, 32, 64}},     {52, {24, 2048, 32, 96}},   {53, {2, 2048, 32, 64}},
    {60, {56, 2048, 32, 64}},    {61, {30, 2048, 32, 96}},   {62, {2, 2048, 32, 64}},
    {70, {80, 2048, 32, 96}},    {72, {8, 2048, 32, 96}},    {75, {72, 1024, 16, 64}},
    {80, {108, 2048, 32, 164}},  {86, {84, 1536, 16, 100}},  {87, {16, 1536, 16, 164}},
    {89, {142, 1536, 24, 100}},  {90, {132, 2048, 32, 228}}, {100, {148, 2048, 32, 228}},
    {103, {160, 2048, 32, 228}}, {110, {20, 1536, 24, 228}}, {120, {188, 1536, 24, 100}},
    {121, {48, 1536, 24, 100}},
});

// The most of each among those rows.
constexpr Residency kLargestResidency = {188, 2048, 32, 228};

constexpr uint32_t kFirstWithClusters = 90;

}  // namespace

uint64_t Residency::blocks_at_once(Dim3 block, uint64_t shared_bytes) const {
  constexpr uint64_t kWarpSize = 32;
  const uint64_t by_threads = threads / align_up(block.volume(), kWarpSize);
  const uint64_t by_shared = (uint64_t{shared_kib} << 10) / std::max<uint64_t>(shared_bytes, 1);
  return multiprocessors * std::min<uint64_t>({blocks, by_threads, by_shared});
}

DeviceLimits limits_of(const std::optional<Gpu>& gpu) {
  DeviceLimits limits{.residency = kLargestResidency, .multiprocessors = kLargestResidency.multiprocessors};
  if (!gpu) return limits;
  const uint32_t number = newer_name_of(gpu->number);
  const auto* row = std::ranges::find(kResidencies, number, &std::pair<uint32_t, Residency>::first);
  const Architecture* architecture = find_architecture(number);
  if (row == kResidencies.end() || architecture == nullptr) {
    throw Error(ErrorCode::InvalidArgument, {},
                "the CPU device cannot be an sm_{}, whose limits it does not know", gpu->number);
  }
  limits.shared_memory = uint64_t{architecture->most_shared_kib} << 10;
  limits.architecture = number;
  limits.residency = row->second;
  limits.multiprocessors = row->second.multiprocessors;
  if (number < kFirstWithClusters) limits.blocks_per_cluster = 1;
  return limits;
}

Dim3 multiplied(Dim3 a, Dim3 b) {
  const auto times = [](uint64_t x, uint64_t y) {
    return static_cast<uint32_t>(std::min<uint64_t>(x * y, UINT32_MAX));
  };
  return {times(a.x, b.x), times(a.y, b.y), times(a.z, b.z)};
}

Dim3 grid_in_blocks(const Kernel& kernel, const LaunchShape& shape) {
  return kernel.blocks_are_clusters == true ? multiplied(shape.grid, shape.cluster.value_or(Dim3{}))
                                            : shape.grid;
}

}  // namespace kernspect
