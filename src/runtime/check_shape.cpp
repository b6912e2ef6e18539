#include "runtime/check_shape.hpp"

#include <algorithm>

#include "model/layout.hpp"
#include "runtime/check_argument.hpp"

namespace kernspect {
namespace {

template <class... Args>
[[noreturn]] void exceed(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(ErrorCode::LimitExceeded, {}, format, std::forward<Args>(args)...);
}

void check_axes(std::string_view what, Dim3 dims, Dim3 most) {
  for (size_t axis = 0; axis < 3; ++axis) {
    if (dims.axes()[axis] >= 1 && dims.axes()[axis] <= most.axes()[axis]) continue;
    exceed("the {} is {}, but its {} must be from 1 to {}", what, to_string(dims), "xyz"[axis],
           most.axes()[axis]);
  }
}

// A GPU gives each thread its registers in eights, and reserves them for a whole warp in each of a
// multiprocessor's partitions. There are four of those, but two on sm_60.
void check_registers(const Kernel& kernel, Dim3 block, const DeviceLimits& limits) {
  constexpr uint64_t kWarpSize = 32;
  const uint64_t partitions = limits.architecture.value_or(kernel.layout_target.number) == 60 ? 2 : 4;
  const uint64_t for_each_thread = align_up(kernel.registers.value_or(0), 8);
  const uint64_t registers = for_each_thread * align_up(block.volume(), kWarpSize * partitions);
  if (!kernel.target.is_nvidia() || registers <= limits.registers_per_block) return;
  const uint64_t most =
      limits.registers_per_block / (for_each_thread * kWarpSize * partitions) * kWarpSize * partitions;
  exceed("{} threads of '{}' need {} registers, but a block has {}; use at most {} threads", block.volume(),
         kernel.name, registers, limits.registers_per_block, most);
}

std::optional<Dim3> choose_cluster(const Kernel& kernel, const LaunchRequest& request,
                                   const DeviceLimits& limits) {
  const std::optional<Dim3> required = kernel.cluster_dims ? kernel.cluster_dims : kernel.blocks_per_program;
  const std::optional<Dim3> cluster = request.cluster ? request.cluster : required;
  if (!cluster && kernel.explicit_cluster) {
    const Cure cure = Cure::setting("cluster");
    throw Error(ErrorCode::LimitExceeded, {}, "'{}' must be launched in clusters; give {}", kernel.name,
                cure.text())
        .with(cure);
  }
  if (!cluster) return std::nullopt;
  if (required && *cluster != *required)
    exceed("the cluster is {}, but '{}' requires exactly {}", to_string(*cluster), kernel.name,
           to_string(*required));
  const uint64_t blocks = cluster->volume();
  if (blocks == 0 || blocks > kernel.max_cluster_rank.value_or(UINT32_MAX))
    exceed("'{}' does not allow clusters of {} blocks", kernel.name, blocks);
  if (blocks > limits.blocks_per_cluster)
    exceed("the cluster has {} blocks, but the device allows at most {}", blocks, limits.blocks_per_cluster);
  return cluster;
}

}  // namespace

uint64_t blocks_per_grid_step(const Kernel& kernel) {
  return kernel.blocks_are_clusters == true ? kernel.cluster_dims.value_or(Dim3{}).x : 1;
}

Dim3 choose_block(const Kernel& kernel, const LaunchRequest& request, const DeviceLimits& limits) {
  constexpr uint32_t kDefaultThreads = 256;
  const uint64_t most = kernel.max_threads ? kernel.max_threads->volume() : UINT32_MAX;
  const Dim3 fallback{static_cast<uint32_t>(std::min<uint64_t>(most, kDefaultThreads))};
  const Dim3 block = request.block.value_or(kernel.req_threads.value_or(kernel.block.value_or(fallback)));
  if (kernel.req_threads && block != *kernel.req_threads) {
    exceed("the block is {}, but '{}' requires exactly {}", to_string(block), kernel.name,
           to_string(*kernel.req_threads));
  }
  if (block.volume() > most)
    exceed("the block has {} threads, but '{}' allows at most {}", block.volume(), kernel.name, most);
  if (block.volume() > limits.threads_per_block) {
    exceed("the block has {} threads, but the device allows at most {}", block.volume(),
           limits.threads_per_block);
  }
  check_axes("block", block, limits.block);
  check_registers(kernel, block, limits);
  return block;
}

void set_grid(const Kernel& kernel, Dim3 grid, const LaunchRequest& request, const DeviceLimits& limits,
              LaunchShape& shape) {
  check_axes("grid", grid, limits.grid);
  const bool counts_programs = kernel.blocks_per_program && kernel.blocks_are_clusters != true &&
                               !(request.grid && request.grid_counts_blocks);
  shape.grid = counts_programs ? multiplied(grid, *kernel.blocks_per_program) : grid;
  shape.cluster = choose_cluster(kernel, request, limits);
  const Dim3 blocks = grid_in_blocks(kernel, shape);
  check_axes("grid in blocks", blocks, limits.grid);
  const Dim3 cluster = shape.cluster.value_or(Dim3{});
  for (size_t axis = 0; axis < 3; ++axis) {
    if (blocks.axes()[axis] % cluster.axes()[axis] == 0) continue;
    exceed("the grid is {}, but must be a multiple of the cluster, {}", to_string(blocks),
           to_string(cluster));
  }
}

void check_cooperative(const Kernel& kernel, const LaunchShape& shape, const DeviceLimits& limits) {
  if (!shape.is_cooperative || !limits.residency) return;
  const uint64_t blocks = grid_in_blocks(kernel, shape).volume();
  const uint64_t most = limits.residency->blocks_at_once(
      shape.block, kernel.shared_memory_static.value_or(0) + shape.dynamic_shared);
  if (blocks <= most) return;
  exceed(
      "a cooperative launch needs all of its {} blocks at once, but the device holds at most {} like these",
      blocks, most);
}

uint64_t choose_shared(const Kernel& kernel, const LaunchRequest& request, const DeviceLimits& limits,
                       Diagnostics& warnings) {
  const uint64_t declared = kernel.shared_memory_dynamic.value_or(0);
  const uint64_t dynamic = request.dynamic_shared.value_or(declared);
  const uint64_t fixed = kernel.shared_memory_static.value_or(0);
  const uint64_t most = std::min(limits.shared_memory, kernel.shared_memory_limit.value_or(UINT64_MAX));
  if (dynamic > most || fixed + dynamic > most) {
    exceed("the launch needs {} bytes of static and {} of dynamic shared memory, but the limit is {}", fixed,
           dynamic, most);
  }
  if (dynamic < declared && kernel.is_from_triton) {
    const Cure cure = Cure::setting("shared");
    throw Error(ErrorCode::LimitExceeded, {},
                "Triton compiled '{}' for {} bytes of dynamic shared memory, but {} are given; leave {} out",
                kernel.name, declared, dynamic, cure.text())
        .with(cure);
  }
  if (dynamic < declared) {
    warn(warnings, fmt::format("the sidecar asks for {} bytes of dynamic shared memory, but {} are given",
                               declared, dynamic));
  } else if (kernel.uses_dynamic_shared == true && !request.dynamic_shared && !kernel.shared_memory_dynamic) {
    const Cure cure = Cure::setting("shared");
    warn(warnings, "the kernel uses dynamic shared memory, but is given none; see " + cure.text(), cure);
  }
  return dynamic;
}

}  // namespace kernspect
