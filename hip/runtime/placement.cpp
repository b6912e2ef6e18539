#include "hip/runtime/placement.hpp"

#include "hip/runtime/status.hpp"
#include "model/layout.hpp"

namespace kernspect::hip {
namespace {

constexpr uint64_t kCacheLine = 64;
constexpr uint64_t kAreaAlignment = 256;

// Vortex's data cache has ways of this size. Areas that lay a multiple of it apart would compete for one set.
constexpr uint64_t kCacheWay = 4096;
constexpr uint64_t kWorkerSkew = kCacheWay / 4 + kAreaAlignment;

// A launch takes more workers, or more resident blocks, only up to this part of the free memory.
constexpr uint64_t kShareOfMemory = 8;

std::optional<BuildFacts> read_facts(const DeviceImage& image, const std::string& symbol) {
  if (!image.facts.symbols.contains(symbol)) return std::nullopt;
  ByteReader in =
      ByteReader(image.vxbin.program, "the image")
          .slice(image.symbol(symbol) - image.vxbin.address, sizeof(BuildFacts), "a kernel's facts");
  BuildFacts facts;
  std::memcpy(&facts, in.take(sizeof facts, "a kernel's facts").data(), sizeof facts);
  return facts;
}

uint64_t memory_for_launch(const VortexDevice& device) {
  uint64_t free = device.memory_size();
  for (const auto& [address, region] : device.regions()) free -= std::min(free, region.size);
  return free / kShareOfMemory;
}

// With room to align it, where the start of its area is not aligned enough.
uint64_t shared_room(const BuildFacts& facts, uint64_t dynamic, uint64_t area_alignment) {
  const uint64_t size = facts.shared_bytes + ((facts.traits & kHasDynamicShared) != 0 ? dynamic : 0);
  return size + (size != 0 && facts.shared_alignment > area_alignment ? facts.shared_alignment : 0);
}

// Fills in the layout of a resident block's area.
void lay_out_block(const BuildFacts& facts, LaunchBlock& launch) {
  const uint64_t threads = padded_thread_count(launch.thread_count);
  const bool has_fibers = facts.segment_count == 0 && (facts.traits & kThreadsMeet) != 0;
  // The bounds of dynamic shared memory are not checked, so a kernel that oversteps them finds the most there
  // is.
  launch.records_offset = align_up(shared_room(facts, kDynamicSharedBytes, kAreaAlignment), kAreaAlignment);
  launch.stacks_offset =
      align_up(launch.records_offset + kBlockRecordBytes + threads * kThreadRecordBytes, kAreaAlignment);
  launch.thread_bytes = static_cast<uint32_t>(align_up(launch.stack_size, 2 * kCacheLine) + kCacheLine);
  const uint64_t stacks = has_fibers ? uint64_t{launch.thread_count} * launch.thread_bytes
                                     : threads * (uint64_t{facts.saved_bytes} + facts.private_bytes);
  launch.block_bytes = align_up(launch.stacks_offset + stacks, kAreaAlignment);
}

void lay_out_worker(LaunchBlock& launch) {
  launch.blocks_offset = align_up(uint64_t{kWorkerRecordBytes} + launch.output_capacity, kAreaAlignment);
  const uint64_t stacks =
      std::max<uint64_t>(launch.stack_size, uint64_t{launch.lane_count} * kLaneStackBytes);
  const uint64_t end =
      launch.blocks_offset + launch.resident_blocks * launch.block_bytes + stacks + kEntryStackBytes;
  launch.worker_bytes = align_up(end, kCacheWay) + kWorkerSkew;
}

uint64_t count_resident(const LaunchBlock& launch, const VortexDevice& device) {
  const uint64_t most = std::min(memory_for_launch(device) / launch.block_bytes,
                                 kMostResidentThreads / align_up(launch.thread_count, kMostLanes));
  return std::max<uint64_t>(most, 1);
}

// Blocks that wait for each other stay on one worker, which can then tell when none of them can move.
bool needs_one_worker(const BuildFacts& facts, const Machine& machine) {
  return (facts.traits & kWaitsForOthers) != 0 ||
         ((facts.traits & kUsesAtomics) != 0 && !machine.has_atomics);
}

// A build whose arrays would overflow the stack is left to the other, which says so.
bool can_use_lanes(const BuildFacts& facts, const VortexDevice& device) {
  const Machine& machine = device.machine();
  return machine.lanes > 1 && machine.has_zicond && !needs_one_worker(facts, machine) &&
         facts.private_bytes < device.stack_size;
}

// Returns the traits that matter, given how the pointers lie. Nothing says how far a kernel reaches from
// each, so any two in one buffer may overlap, and one into an image may overlap a variable that the kernel
// names.
uint32_t find_overlaps(const std::vector<NamedPointer>& pointers, const VortexDevice& device) {
  std::vector<uint64_t> addresses;
  for (const NamedPointer& pointer : pointers) addresses.push_back(pointer.address);
  std::ranges::sort(addresses);
  uint32_t traits = 0;
  for (size_t i = 0; i < addresses.size(); ++i) {
    const Region* region = device.find_region(addresses[i]);
    if (region == nullptr) continue;
    if (region->kind == RegionKind::Image) traits |= kStepsIfShifted;
    if (i > 0 && region == device.find_region(addresses[i - 1]))
      traits |= addresses[i] == addresses[i - 1] ? kStepsIfEqual : kStepsIfShifted;
  }
  return traits;
}

Index to_index(const Dim3& dimensions) {
  return {dimensions.x, dimensions.y, dimensions.z};
}

// Worker w takes blocks w, w + n, w + 2n and so on, or else one part of one block.
std::vector<Worker> share_out(const BuildFacts& facts, uint64_t blocks, uint64_t workers,
                              LaunchBlock& launch) {
  const bool threads_are_independent =
      (facts.traits & (kThreadsMeet | kHasDynamicShared)) == 0 && facts.shared_bytes == 0;
  const uint64_t parts = threads_are_independent ? std::max<uint64_t>(workers / blocks, 1) : 1;
  const auto part_size =
      static_cast<uint32_t>(align_up((launch.thread_count + parts - 1) / parts, launch.lane_count));
  launch.block_step = static_cast<uint32_t>(std::min(blocks, workers));
  std::vector<Worker> shares;
  for (uint32_t first = 0; first < launch.thread_count; first += part_size) {
    for (uint32_t block = 0; block < launch.block_step; ++block) {
      const Index grid = launch.grid;
      shares.push_back({.block = {block % grid.x, block / grid.x % grid.y, block / grid.x / grid.y},
                        .first_thread = first,
                        .end_thread = std::min(first + part_size, launch.thread_count)});
    }
  }
  return shares;
}

// The warps of a core split its local memory, and shared memory goes there if it fits.
uint32_t local_share(const BuildFacts& facts, uint64_t dynamic, const LaunchBlock& launch,
                     const Machine& machine) {
  constexpr uint32_t kLocalAlignment = 16;
  const uint32_t warps = (launch.worker_count + machine.cores - 1) / machine.cores;
  const uint32_t share = machine.local_bytes / warps / kLocalAlignment * kLocalAlignment;
  return launch.resident_blocks == 1 && shared_room(facts, dynamic, kLocalAlignment) <= share ? share : 0;
}

LaunchBlock start_launch(uint32_t threads, const VortexDevice& device) {
  return {.thread_count = threads,
          .stack_size = static_cast<uint32_t>(align_up(device.stack_size, 16)),
          .output_capacity = device.output_size};
}

}  // namespace

BuildFacts kernel_facts(const DeviceFunction& function) {
  const std::optional<BuildFacts> facts = read_facts(*function.image, kOneLanePrefix + function.kernel->name);
  if (!facts) {
    fail(hipErrorInvalidImage, "kernel '{}' was built by an older kernspect-hipcc; compile it again",
         function.kernel->display_name());
  }
  return *facts;
}

uint32_t most_resident_blocks(const DeviceFunction& function, uint32_t threads, const VortexDevice& device) {
  LaunchBlock launch = start_launch(threads, device);
  lay_out_block(kernel_facts(function), launch);
  return static_cast<uint32_t>(count_resident(launch, device));
}

Placement place(const DeviceFunction& function, const MarshaledLaunch& request, const VortexDevice& device) {
  const LaunchShape& shape = request.shape;
  const Machine& machine = device.machine();
  Placement placement{.build = kOneLanePrefix + function.kernel->name,
                      .launch = start_launch(static_cast<uint32_t>(shape.block.volume()), device)};
  LaunchBlock& launch = placement.launch;
  launch.grid = to_index(shape.grid);
  launch.block = to_index(shape.block);

  BuildFacts facts = kernel_facts(function);
  const std::string lanes_symbol = kLanesPrefix + function.kernel->name;
  const std::optional<BuildFacts> lanes = read_facts(*function.image, lanes_symbol);
  uint32_t overlaps = find_overlaps(request.pointers, device);
  if (launch.thread_count != launch.block.x && launch.block.x % kMostLanes != 0) overlaps |= kStepsIfRows;
  if ((facts.traits & overlaps) != 0) {
    launch.takes_further_steps = 1;
    facts.traits |= kThreadsMeet;
  } else if (lanes && can_use_lanes(*lanes, device)) {
    facts = *lanes;
    placement.build = lanes_symbol;
    launch.lane_count = std::min(machine.lanes, kMostLanes);
    launch.lane_mask = UINT32_MAX >> (kMostLanes - launch.lane_count);
  }
  launch.traits = facts.traits;

  const uint64_t blocks = shape.grid.volume();
  lay_out_block(facts, launch);
  if ((facts.traits & kWaitsForOthers) != 0)
    launch.resident_blocks = static_cast<uint32_t>(std::min(blocks, count_resident(launch, device)));
  lay_out_worker(launch);
  const uint64_t hardware_warps =
      needs_one_worker(facts, machine) ? 1 : uint64_t{machine.cores} * machine.warps;
  const uint64_t workers =
      std::clamp<uint64_t>(memory_for_launch(device) / launch.worker_bytes, 1, hardware_warps);
  placement.workers = share_out(facts, blocks, workers, launch);
  launch.worker_count = static_cast<uint32_t>(placement.workers.size());
  launch.local_bytes = local_share(facts, shape.dynamic_shared, launch, machine);
  return placement;
}

}  // namespace kernspect::hip
