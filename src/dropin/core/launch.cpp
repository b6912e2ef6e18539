#include "dropin/core/launch.hpp"

#include <cstring>

#include "dropin/core/call.hpp"
#include "dropin/core/registry.hpp"
#include "model/layout.hpp"
#include "runtime/check_shape.hpp"

namespace kernspect::dropin {
namespace {

[[noreturn]] void refuse_launch(const Kernel& kernel, Status status, std::string message) {
  throw Refusal{status,
                Incident{{FindingKind::Launch, kernel.name, "a launch was refused: " + std::move(message)}}};
}

bool fits(Dim3 dims, Dim3 most) {
  return dims.volume() != 0 && dims.x <= most.x && dims.y <= most.y && dims.z <= most.z;
}

// Returns the status for a launch that the check has refused. The check says in words what is wrong, and CUDA
// has a status for only a few of those causes.
Status status_of_refusal(const Kernel& kernel, const LaunchRequest& request, const LaunchPlan& plan,
                         const DeviceLimits& limits, Status for_bad_shape) {
  const Dim3 block = request.block.value_or(Dim3{});
  const Dim3 grid = request.grid.value_or(Dim3{});
  if (!fits(block, limits.block) || block.volume() > limits.threads_per_block || !fits(grid, limits.grid))
    return for_bad_shape;
  const bool has_clusters = request.cluster || kernel.cluster_dims;
  return has_clusters && plan.shape.block == block ? Status::ErrorInvalidClusterSize
                                                   : Status::ErrorInvalidValue;
}

std::vector<uint8_t> pack_pointed_arguments(const Kernel& kernel, void** arguments) {
  std::vector<uint8_t> packed(kernel.param_bytes.value_or(0));
  for (const Parameter& parameter : kernel.parameters) {
    if (parameter.size == 0 || !kernel.param_bytes) continue;
    if (arguments == nullptr || arguments[parameter.index] == nullptr) {
      refuse_launch(kernel, Status::ErrorInvalidValue,
                    fmt::format("the pointer to argument {} is null", parameter.index));
    }
    std::memcpy(packed.data() + parameter.offset.value_or(0), arguments[parameter.index], parameter.size);
  }
  return packed;
}

// `extra` is a list of keys and values that ends with a null key.
std::vector<uint8_t> take_packed_arguments(void** extra) {
  constexpr uintptr_t kBuffer = 1;
  constexpr uintptr_t kSize = 2;
  const uint8_t* buffer = nullptr;
  size_t size = 0;
  for (; *extra != nullptr; extra += 2) {
    const auto key = reinterpret_cast<uintptr_t>(extra[0]);
    require(key == kBuffer || key == kSize);
    if (key == kBuffer) buffer = static_cast<const uint8_t*>(extra[1]);
    if (key == kSize) size = given(static_cast<const size_t*>(extra[1]));
  }
  require((buffer != nullptr || size == 0) && size <= kMaxParamBytes + sizeof(uint64_t));
  return {buffer, buffer + size};
}

uint64_t reserved_shared(const DeviceLimits& limits) {
  return limits.architecture >= 80U ? 1024 : 0;
}

}  // namespace

LaunchShape check_launch_of(const Function& function, Bytes packed, const LaunchRequest& request,
                            const DeviceLimits& limits, Status for_bad_shape) {
  const Kernel& kernel = function.kernel;
  LaunchPlan plan{.shape = {.block = {0, 0, 0}}};
  LaunchRequest plain = request;
  plain.is_cooperative = false;
  try {
    check_packed_launch(kernel, packed, plain, limits, plan);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::UnsupportedArchitecture) throw;
    refuse_launch(kernel, status_of_refusal(kernel, request, plan, limits, for_bad_shape),
                  error.diagnostic().message);
  }
  if (plan.shape.dynamic_shared > function.max_dynamic_shared) {
    refuse_launch(
        kernel, Status::ErrorInvalidValue,
        fmt::format("it has {} bytes of dynamic shared memory, but the kernel may have {} until its "
                    "attribute MaxDynamicSharedMemorySize is raised",
                    plan.shape.dynamic_shared, function.max_dynamic_shared.load()));
  }
  const uint64_t cluster = request.cluster.value_or(kernel.cluster_dims.value_or(Dim3{})).volume();
  if (cluster > largest_cluster_of(function, limits)) {
    refuse_launch(kernel, Status::ErrorInvalidClusterSize,
                  fmt::format("its clusters have {} blocks, but the kernel may have {} until its attribute "
                              "NonPortableClusterSizeAllowed is set",
                              cluster, largest_cluster_of(function, limits)));
  }
  plan.shape.is_cooperative = request.is_cooperative;
  try {
    check_cooperative(kernel, plan.shape, limits);
  } catch (const Error& error) {
    refuse_launch(kernel, Status::ErrorCooperativeLaunchTooLarge, error.diagnostic().message);
  }
  return plan.shape;
}

LaunchCommand make_launch(const FunctionPtr& function, Context& context, LaunchRequest request,
                          void** arguments, void** extra) {
  const Kernel& kernel = function->kernel;
  require(arguments == nullptr || extra == nullptr);
  std::vector<uint8_t> packed =
      extra != nullptr ? take_packed_arguments(extra) : pack_pointed_arguments(kernel, arguments);
  if (!request.cluster) request.cluster = function->cluster;
  request.grid_counts_blocks = true;
  if (packed.size() > kernel.param_bytes.value_or(SIZE_MAX)) {
    refuse_launch(
        kernel, Status::ErrorLaunchOutOfResources,
        fmt::format("the packed arguments have {} bytes, but the kernel takes {}, with no padding at the end",
                    packed.size(), kernel.param_bytes.value_or(0)));
  }
  const Status for_bad_shape = current_call().interface == Interface::Runtime12
                                   ? Status::ErrorInvalidConfiguration
                                   : Status::ErrorInvalidValue;
  const LaunchShape shape = check_launch_of(*function, packed, request, gpu().limits, for_bad_shape);
  std::shared_ptr<Library> library = function->library.lock();
  require(library != nullptr, Status::ErrorInvalidResourceHandle);
  std::shared_ptr<Instance> instance = library->instance_in(context.handle);
  return {function, std::move(library), std::move(instance), shape, {std::move(packed)}};
}

FunctionPtr function_for(const void* pointer) {
  if (FunctionPtr known = gpu().functions.find(pointer)) return known;
  require(current_call().is_of_runtime(), Status::ErrorInvalidResourceHandle);
  return registry().function(pointer);
}

Handle handle_of(const FunctionPtr& function) {
  return function->handle != nullptr ? function->handle : gpu().functions.add(function);
}

uint32_t largest_cluster_of(const Function& function, const DeviceLimits& limits) {
  constexpr uint32_t kPortable = 8;
  return function.allows_large_clusters ? limits.blocks_per_cluster
                                        : std::min(kPortable, limits.blocks_per_cluster);
}

int blocks_per_multiprocessor(const Function& function, int threads, uint64_t dynamic_shared,
                              const DeviceLimits& limits) {
  constexpr uint64_t kSharedGranule = 128;
  require(threads > 0);
  // The driver does not look at a kernel's own bound on its threads here.
  if (static_cast<uint32_t>(threads) > limits.threads_per_block ||
      dynamic_shared > function.max_dynamic_shared)
    return 0;
  const Residency residency = limits.residency.value_or(Residency{});
  const uint64_t shared =
      function.kernel.shared_memory_static.value_or(0) + dynamic_shared + reserved_shared(limits);
  return static_cast<int>(
      residency.blocks_at_once({static_cast<uint32_t>(threads)}, align_up(shared, kSharedGranule)) /
      residency.multiprocessors);
}

int attribute_of(const Function& function, FunctionAttribute attribute, const DeviceLimits& limits) {
  // PTX does not say how many registers a kernel takes. With this many they never limit a launch, as here.
  constexpr uint32_t kRegisters = 32;
  using enum FunctionAttribute;
  const Kernel& kernel = function.kernel;
  const Dim3 cluster = kernel.cluster_dims.value_or(function.cluster.value_or(Dim3{0, 0, 0}));
  const Dim3 threads =
      kernel.req_threads.value_or(kernel.max_threads.value_or(Dim3{limits.threads_per_block}));
  const auto hint = function.hints.find(attribute);
  switch (attribute) {
    case MaxThreads: return static_cast<int>(std::min<uint64_t>(threads.volume(), limits.threads_per_block));
    case SharedBytes: return static_cast<int>(kernel.shared_memory_static.value_or(0));
    case ConstantBytes: return static_cast<int>(kernel.constant_memory.value_or(0));
    case Registers: return static_cast<int>(std::min(kRegisters, kernel.max_registers.value_or(kRegisters)));
    case PtxVersion: return static_cast<int>(kernel.target.number);
    case BinaryVersion: return static_cast<int>(kernel.layout_target.number);
    case MaxDynamicShared: return static_cast<int>(function.max_dynamic_shared);
    case ClusterMustBeSet: return kernel.explicit_cluster ? 1 : 0;
    case ClusterWidth: return static_cast<int>(cluster.x);
    case ClusterHeight: return static_cast<int>(cluster.y);
    case ClusterDepth: return static_cast<int>(cluster.z);
    case NonPortableCluster: return function.allows_large_clusters ? 1 : 0;
    case Carveout: return hint != function.hints.end() ? hint->second : -1;
    case LocalBytes:
    case CacheMode:
    case ClusterPolicy: return hint != function.hints.end() ? hint->second : 0;
  }
  refuse(Status::ErrorInvalidValue);
}

FunctionAttributes attributes_of(const Function& function, const DeviceLimits& limits) {
  int next = 0;
  const auto take = [&] { return attribute_of(function, static_cast<FunctionAttribute>(next++), limits); };
  FunctionAttributes attributes{.max_threads = take()};
  for (size_t& size : attributes.sizes) size = static_cast<size_t>(take());
  for (int32_t& value : attributes.others) value = take();
  return attributes;
}

}  // namespace kernspect::dropin
