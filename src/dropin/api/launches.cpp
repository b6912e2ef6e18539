#include "dropin/api/launches.hpp"

#include <bit>

#include "dropin/core/call.hpp"
#include "dropin/core/launch.hpp"
#include "dropin/core/streams.hpp"

namespace kernspect::dropin::api {
namespace {

bool is_launch_blocking() {
  const char* setting = std::getenv("CUDA_LAUNCH_BLOCKING");
  return setting != nullptr && std::string_view(setting) == "1";
}

void launch_request(const void* function, const LaunchRequest& request, Handle handle, void** arguments,
                    void** extra) {
  const StreamPtr stream = stream_for(handle);
  try {
    const FunctionPtr known = function_for(function);
    const std::shared_ptr<Library> library = known->library.lock();
    if (library && library->owner != nullptr && library->owner != stream->context->handle) {
      throw Refusal{Status::ErrorInvalidResourceHandle,
                    Incident{{FindingKind::Launch, known->kernel.name,
                              "a launch was refused: its module was loaded in another context"}}};
    }
    enqueue(stream, make_launch(known, *stream->context, request, arguments, extra));
  } catch (const Refusal&) {
    if (stream->capture) stream->capture->is_invalid = true;
    throw;
  }
  static const bool kIsBlocking = is_launch_blocking();
  if (kIsBlocking && !stream->capture) wait_in(*stream->context, TaskPtr(stream->last));
}

// An event that a kernel may signal early is recorded when it ends, which CUDA allows.
template <class Size>
void launch_configured(const LaunchConfig<Size>& config, const void* function, void** arguments,
                       void** extra) {
  LaunchRequest request{to_dims(config.grid), to_dims(config.block), config.shared};
  std::vector<std::shared_ptr<Event>> events;
  require(config.attributes != nullptr || config.attribute_count == 0);
  for (const auto& [id, value] : std::span(config.attributes, config.attribute_count)) {
    const auto words = std::bit_cast<std::array<uint32_t, 16>>(value);
    if (id == LaunchAttributeId::Cooperative) request.is_cooperative = words[0] != 0;
    if (id == LaunchAttributeId::ClusterDimension) request.cluster = Dim3{words[0], words[1], words[2]};
    if (id == LaunchAttributeId::DeviceUpdatableNode && words[0] != 0)
      refuse_unsupported("a node that kernels update");
    if (id == LaunchAttributeId::ProgrammaticEvent || id == LaunchAttributeId::CompletionEvent)
      events.push_back(gpu().events.get(reinterpret_cast<Handle>(value[0])));
  }
  launch_request(function, request, config.stream, arguments, extra);
  for (const std::shared_ptr<Event>& event : events) record_event(event, stream_for(config.stream), false);
}

FunctionPtr usable_function(const void* pointer) {
  if (current_call().is_of_runtime()) working_context();
  return function_for(pointer);
}

// Returns how many blocks of a launch in clusters the GPU holds at once.
template <class Size>
int blocks_at_once(const Function& function, const LaunchConfig<Size>& config) {
  constexpr int kMostInEach = 8;
  const DeviceLimits& limits = gpu().limits;
  require(limits.architecture >= 90U, Status::ErrorNotSupported);
  const auto threads = static_cast<int>(std::min<uint64_t>(to_dims(config.block).volume(), INT32_MAX));
  return std::min(blocks_per_multiprocessor(function, threads, config.shared, limits), kMostInEach) *
         static_cast<int>(limits.residency.value_or(Residency{}).multiprocessors);
}

// Returns the number of blocks in a cluster, or 0 if nothing has set it.
template <class Size>
int cluster_size(const Function& function, const LaunchConfig<Size>& config) {
  std::optional<Dim3> cluster =
      function.kernel.cluster_dims ? function.kernel.cluster_dims : function.cluster;
  require(config.attributes != nullptr || config.attribute_count == 0);
  for (const auto& [id, value] : std::span(config.attributes, config.attribute_count)) {
    const auto words = std::bit_cast<std::array<uint32_t, 16>>(value);
    if (id == LaunchAttributeId::ClusterDimension) cluster = Dim3{words[0], words[1], words[2]};
  }
  const uint64_t size = cluster.value_or(Dim3{0}).volume();
  require(size <= largest_cluster_of(function, gpu().limits), Status::ErrorInvalidClusterSize);
  return static_cast<int>(size);
}

// A real GPU may hold a few less, since a cluster cannot span two of its groups of multiprocessors.
template <class Size>
int clusters_at_once(const Function& function, const LaunchConfig<Size>& config) {
  const int blocks = blocks_at_once(function, config);
  const int size = cluster_size(function, config);
  require(size != 0, Status::ErrorInvalidClusterSize);
  return blocks / size;
}

// The size that is set must be a legal one, but has no part in the answer.
template <class Size>
int largest_cluster(const Function& function, const LaunchConfig<Size>& config) {
  if (blocks_at_once(function, config) == 0) return 0;
  cluster_size(function, config);
  const uint32_t most = largest_cluster_of(function, gpu().limits);
  return static_cast<int>(std::min(most, function.kernel.max_cluster_rank.value_or(most)));
}

void set_cluster_axis(Function& function, uint32_t Dim3::* axis, int value) {
  require(value >= 0 && !function.kernel.cluster_dims);
  Dim3 cluster = function.cluster.value_or(Dim3{});
  cluster.*axis = static_cast<uint32_t>(value);
  function.cluster = value != 0 ? std::optional(cluster) : std::nullopt;
}

}  // namespace

void launch(const void* function, Size3 grid, Size3 block, void** arguments, size_t shared, Handle stream) {
  launch_request(function, {to_dims(grid), to_dims(block), shared}, stream, arguments, nullptr);
}

void launch_cooperatively(const void* function, Size3 grid, Size3 block, void** arguments, size_t shared,
                          Handle stream) {
  launch_request(function, {to_dims(grid), to_dims(block), shared, {}, true, true}, stream, arguments,
                 nullptr);
}

void launch_with_config(const LaunchConfig<size_t>* config, const void* function, void** arguments) {
  launch_configured(given(config), function, arguments, nullptr);
}

void driver_launch(Handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x, unsigned y,
                   unsigned z, unsigned shared, Handle stream, void** arguments, void** extra) {
  launch_request(function, {Dim3{grid_x, grid_y, grid_z}, Dim3{x, y, z}, shared}, stream, arguments, extra);
}

void driver_launch_cooperatively(Handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned x, unsigned y, unsigned z, unsigned shared, Handle stream,
                                 void** arguments) {
  launch_cooperatively(function, {grid_x, grid_y, grid_z}, {x, y, z}, arguments, shared, stream);
}

void driver_launch_with_config(const LaunchConfig<unsigned>* config, Handle function, void** arguments,
                               void** extra) {
  launch_configured(given(config), function, arguments, extra);
}

void get_function_handle(Handle* handle, const void* function) {
  given(handle) = handle_of(usable_function(function));
}

void get_function_attributes(FunctionAttributes* attributes, const void* function) {
  given(attributes) = attributes_of(*usable_function(function), gpu().limits);
}

void get_function_attribute(int* value, FunctionAttribute attribute, Handle function) {
  given(value) = attribute_of(*usable_function(function), attribute, gpu().limits);
}

void get_kernel_attribute(int* value, FunctionAttribute attribute, Handle kernel, int device) {
  require_device(device);
  get_function_attribute(value, attribute, kernel);
}

void set_function_attribute(const void* pointer, FunctionAttribute attribute, int value) {
  Function& function = *usable_function(pointer);
  const auto bytes = static_cast<uint64_t>(value);
  using enum FunctionAttribute;
  switch (attribute) {
    case MaxDynamicShared:
      require(value >= 0 &&
              function.kernel.shared_memory_static.value_or(0) + bytes <= gpu().limits.shared_memory);
      function.max_dynamic_shared = bytes;
      return;
    case ClusterWidth: return set_cluster_axis(function, &Dim3::x, value);
    case ClusterHeight: return set_cluster_axis(function, &Dim3::y, value);
    case ClusterDepth: return set_cluster_axis(function, &Dim3::z, value);
    case Carveout: require(value >= -1 && value <= 100); break;
    case NonPortableCluster: function.allows_large_clusters = value != 0; return;
    default: require(attribute == ClusterPolicy);
  }
  function.hints[attribute] = value;
}

void set_attribute_for_device(Handle kernel, FunctionAttribute attribute, int value, int device) {
  require_device(device);
  set_function_attribute(kernel, attribute, value);
}

void set_kernel_attribute(FunctionAttribute attribute, int value, Handle kernel, int device) {
  set_attribute_for_device(kernel, attribute, value, device);
}

// These are preferences for a cache and for banks, which a GPU may pass over too.
void set_function_preference(const void* function, int preference) {
  usable_function(function);
  require(preference >= 0 && preference <= 3);
}

// Only cuLaunchGrid and its like would use the shape, and we lack those. PyCUDA sets it before every launch.
void set_block_shape(const void* function, int x, int y, int z) {
  usable_function(function);
  require(x > 0 && y > 0 && z > 0);
}

void set_kernel_preference(Handle kernel, int preference, int device) {
  require_device(device);
  set_function_preference(kernel, preference);
}

void get_function_name(const char** name, const void* function) {
  given(name) = usable_function(function)->kernel.name.c_str();
}

void get_parameter_info(const void* function, size_t index, size_t* offset, size_t* size) {
  const std::vector<Parameter>& parameters = usable_function(function)->kernel.parameters;
  require(index < parameters.size());
  require(parameters[index].offset.has_value(), Status::ErrorNotSupported);
  store_if_wanted(offset, parameters[index].offset.value_or(0));
  store_if_wanted(size, parameters[index].size);
}

// A function that has a handle has been loaded.
void load_function(Handle function) {
  usable_function(function);
}

void get_whether_loaded(int* state, Handle function) {
  load_function(function);
  given(state) = 1;
}

void get_occupancy(int* blocks, const void* function, int threads, size_t shared) {
  given(blocks) = blocks_per_multiprocessor(*usable_function(function), threads, shared, gpu().limits);
}

void get_occupancy_with_flags(int* blocks, const void* function, int threads, size_t shared, unsigned flags) {
  require(flags <= 1);
  get_occupancy(blocks, function, threads, shared);
}

// Finds the largest block with which a multiprocessor holds the most threads.
void get_best_block(int* grid, int* block, Handle handle, SharedSizeFunction shared_for, size_t shared,
                    int limit) {
  constexpr int kWarp = 32;
  const FunctionPtr function = usable_function(handle);
  const DeviceLimits& limits = gpu().limits;
  require(limit >= 0);
  const int most = std::min(attribute_of(*function, FunctionAttribute::MaxThreads, limits),
                            limit != 0 ? limit : INT32_MAX);
  int best_blocks = 0;
  given(block) = 0;
  for (int threads = most; threads > 0; threads = (threads - 1) / kWarp * kWarp) {
    if (shared_for != nullptr) {
      const Unlocked unlocked;
      shared = shared_for(threads);
    }
    const int blocks = blocks_per_multiprocessor(*function, threads, shared, limits);
    if (blocks * threads <= best_blocks * *block) continue;
    best_blocks = blocks;
    *block = threads;
  }
  given(grid) = best_blocks * static_cast<int>(limits.residency.value_or(Residency{}).multiprocessors);
}

void get_best_block_with_flags(int* grid, int* block, Handle function, SharedSizeFunction shared_for,
                               size_t shared, int limit, unsigned flags) {
  require(flags <= 1);
  get_best_block(grid, block, function, shared_for, shared, limit);
}

void get_cluster_occupancy(int* clusters, const void* function, const LaunchConfig<size_t>* config) {
  given(clusters) = clusters_at_once(*usable_function(function), given(config));
}

void driver_get_cluster_occupancy(int* clusters, Handle function, const LaunchConfig<unsigned>* config) {
  given(clusters) = clusters_at_once(*usable_function(function), given(config));
}

void get_largest_cluster(int* blocks, const void* function, const LaunchConfig<size_t>* config) {
  given(blocks) = largest_cluster(*usable_function(function), given(config));
}

void driver_get_largest_cluster(int* blocks, Handle function, const LaunchConfig<unsigned>* config) {
  given(blocks) = largest_cluster(*usable_function(function), given(config));
}

void get_available_shared(size_t* shared, const void* pointer, int blocks, int threads) {
  const FunctionPtr function = usable_function(pointer);
  const auto fits = [&](uint64_t bytes) {
    return blocks_per_multiprocessor(*function, threads, bytes, gpu().limits) >= blocks;
  };
  require(blocks > 0 && fits(0));
  given(shared) = 0;
  for (uint64_t step = std::bit_floor(gpu().limits.shared_memory); step != 0; step /= 2) {
    if (fits(*shared + step)) *shared += step;
  }
}

}  // namespace kernspect::dropin::api
