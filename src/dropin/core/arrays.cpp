#include "dropin/core/arrays.hpp"

#include <algorithm>
#include <bit>

#include "dropin/core/capture.hpp"
#include "dropin/core/contexts.hpp"

namespace kernspect::dropin {
namespace {

constexpr size_t kCubeFaces = 6;

// The limits are those that the device's attributes give.
void check_extent(const Extent3& extent, uint32_t flags) {
  constexpr uint32_t kKnownFlags = 15;
  if ((flags & ~kKnownFlags) != 0) refuse_unsupported("a CUDA array that is sparse or is for graphics");
  const bool is_layered = (flags & kArrayLayered) != 0;
  const bool is_cube = (flags & kArrayCube) != 0;
  Extent3 most = extent.z != 0 ? Extent3{16384, 16384, 16384} : Extent3{131072, 65536, 0};
  if (extent.z > most.z) most = {8192, 8192, 32768};
  if (is_layered || is_cube) most = {32768, 32768, is_cube ? 2046 * kCubeFaces : 2048};
  require(extent.x != 0 && extent.x <= most.x && extent.y <= most.y && extent.z <= most.z);
  require(is_layered ? extent.z != 0 : extent.y != 0 || extent.z == 0);
  require(!is_cube ||
          (extent.x == extent.y && (is_layered ? extent.z % kCubeFaces == 0 : extent.z == kCubeFaces)));
  require((flags & kArrayGather) == 0 || (extent.y != 0 && extent.z == 0));
}

uint32_t axes_of(const CudaArray& array) {
  if (array.extent.z != 0 && (array.flags & (kArrayLayered | kArrayCube)) == 0) return 3;
  return array.extent.y != 0 ? 2 : 1;
}

// Returns how many bytes they take. Their addresses count from 0.
uint64_t lay_out_levels(CudaArray& array, uint32_t wanted) {
  const uint32_t axes = axes_of(array);
  std::array<uint64_t, 3> size = {array.extent.x, std::max<size_t>(array.extent.y, 1),
                                  std::max<size_t>(array.extent.z, 1)};
  const auto most =
      static_cast<uint32_t>(std::bit_width(*std::max_element(size.begin(), size.begin() + axes)));
  uint64_t bytes = 0;
  for (uint32_t level = 0; level < std::clamp(wanted, 1U, most); ++level) {
    bytes = array.levels.emplace_back(exec::TextureLevel{bytes, size, size[0] * array.format.size()})
                .row_at(0, size[2]);
    for (uint32_t axis = 0; axis < axes; ++axis) size[axis] = std::max<uint64_t>(size[axis] / 2, 1);
  }
  return bytes;
}

Handle add_level_array(const CudaArray& whole, const exec::TextureLevel& level) {
  const Extent3 extent = {level.size[0], whole.extent.y != 0 ? level.size[1] : 0,
                          whole.extent.z != 0 ? level.size[2] : 0};
  return gpu().arrays.add(std::make_shared<CudaArray>(
      CudaArray{nullptr, whole.context, whole.format, extent, whole.flags, {level}, {}, true}));
}

exec::Texture texture_on_array(const Resource<ChannelFormat>& resource) {
  const CudaArray& array =
      array_for(reinterpret_cast<Handle>(resource.source), resource.type == ResourceType::MipmappedArray);
  return {.format = array.format,
          .levels = array.levels,
          .axes = axes_of(array),
          .is_layered = (array.flags & kArrayLayered) != 0,
          .is_cube = (array.flags & kArrayCube) != 0};
}

// Only its first texel must lie in an allocation, since a GPU asks no more. A kernel that reads further
// faults.
exec::Texture texture_on_memory(const Resource<ChannelFormat>& resource) {
  constexpr uint64_t kAlignment = 512;
  constexpr uint64_t kPitchAlignment = 32;
  exec::Texture texture{.format = texel_format_of(resource.format),
                        .is_linear_memory = resource.type == ResourceType::Linear};
  const uint32_t texel = texture.format.size();
  if (resource.source % kAlignment != 0 && gpu().memory.type_of(resource.source) == MemoryType::Device)
    throw Refusal{Status::ErrorInvalidValue,
                  warning("the memory of a texture must start at a multiple of 512 bytes")};
  gpu().memory.check(resource.source, texel, false, "a texture reads");
  if (texture.is_linear_memory) {
    require(resource.width / texel <= kLongestLinearTexture);
    texture.levels = {{resource.source, {resource.width / texel, 1, 1}, resource.width}};
    return texture;
  }
  check_extent({resource.width, resource.height, 0}, 0);
  require(resource.height != 0 && resource.pitch % kPitchAlignment == 0 &&
          resource.width * texel <= resource.pitch);
  texture.axes = 2;
  texture.levels = {{resource.source, {resource.width, resource.height, 1}, resource.pitch}};
  return texture;
}

void apply_settings(exec::Texture& texture, const TextureSettings& settings) {
  const auto is_flag = [](int32_t value) { return value == 0 || value == 1; };
  require(is_flag(settings.filter) && is_flag(settings.read_mode) && is_flag(settings.levels.filter));
  if (settings.is_seamless != 0 && texture.is_cube) refuse_unsupported("a seamless cube map");
  for (size_t axis = 0; axis < std::max(texture.axes, 2U); ++axis) {
    require(settings.modes[axis] >= 0 &&
            settings.modes[axis] <= static_cast<int32_t>(exec::AddressMode::Border));
    texture.modes[axis] = static_cast<exec::AddressMode>(settings.modes[axis]);
  }
  const bool has_integers = texture.format.kind != exec::ChannelKind::Float;
  texture.reads_as_fraction = settings.read_mode != 0;
  texture.filters = settings.filter != 0 && !texture.is_linear_memory;
  texture.filters_levels = settings.levels.filter != 0 && texture.levels.size() > 1;
  const bool has_fractions = has_integers && texture.format.channel_bytes < 4;
  require(!has_integers || (has_fractions && texture.reads_as_fraction) ||
              !(texture.filters || texture.filters_levels),
          Status::ErrorInvalidFilterSetting);
  require(has_fractions || !texture.reads_as_fraction, Status::ErrorInvalidNormSetting);
  texture.has_normalized_coordinates = settings.is_normalized != 0 && !texture.is_linear_memory;
  texture.is_srgb = settings.is_srgb != 0 && texture.format.channel_bytes == 1 &&
                    texture.format.kind == exec::ChannelKind::Unsigned;
  texture.border = settings.border;
  texture.level_bias = settings.levels.bias;
  texture.lowest_level = settings.levels.lowest;
  texture.highest_level = settings.levels.highest;
}

}  // namespace

exec::TexelFormat texel_format_of(const ChannelFormat& format) {
  constexpr int32_t kNoKind = 3;
  if (format.kind > kNoKind) refuse_unsupported("a packed, normalised or compressed format of texels");
  const uint32_t channels = format.y == 0 ? 1 : (format.z == 0 ? 2 : 4);
  const exec::TexelFormat texel{static_cast<exec::ChannelKind>(format.kind),
                                static_cast<uint32_t>(format.x) / 8, channels};
  const bool has_good_size =
      format.x == 32 || format.x == 16 || (format.x == 8 && texel.kind != exec::ChannelKind::Float);
  require(format.kind >= 0 && format.kind < kNoKind && has_good_size &&
              format.y == (channels > 1 ? format.x : 0) && format.z == (channels > 2 ? format.x : 0) &&
              format.w == format.z,
          Status::ErrorInvalidChannelDescriptor);
  return texel;
}

ChannelFormat channel_format_of(const exec::TexelFormat& format) {
  const auto bits = [&format](uint32_t channel) {
    return static_cast<int32_t>(channel < format.channels ? format.channel_bytes * 8 : 0);
  };
  return {bits(0), bits(1), bits(2), bits(3), static_cast<int32_t>(format.kind)};
}

// The checker does not see what surfaces write, so an array counts as written from the start.
Handle make_array(const exec::TexelFormat& format, Extent3 extent, uint32_t flags,
                  std::optional<uint32_t> levels) {
  const auto array =
      std::make_shared<CudaArray>(CudaArray{nullptr, working_context().handle, format, extent, flags});
  forbid_unsafe_call();
  check_extent(extent, flags);
  const uint64_t bytes = lay_out_levels(*array, levels.value_or(1));
  const Address start = gpu().memory.allocate({.size = bytes, .context = array->context});
  exec::mark_defined(*gpu().memory.hold(start, bytes, true, "").allocation, start, bytes);
  for (exec::TextureLevel& level : array->levels) {
    level.address += start;
    if (levels) array->level_arrays.push_back(add_level_array(*array, level));
  }
  return gpu().arrays.add(array);
}

const CudaArray& array_for(const void* handle, bool is_mipmapped) {
  const CudaArray& array = *gpu().arrays.get(handle);
  require(array.level_arrays.empty() != is_mipmapped, Status::ErrorInvalidResourceHandle);
  return array;
}

void destroy_array(Handle handle, bool is_mipmapped) {
  Context& context = working_context();
  if (handle == nullptr) return;
  forbid_unsafe_call();
  const CudaArray array = array_for(handle, is_mipmapped);
  require(!array.is_level);
  for (Handle level : array.level_arrays) gpu().arrays.remove(level);
  gpu().arrays.remove(handle);
  gpu().memory.begin_free(array.levels[0].address, {MemoryKind::Device});
  wait_for_all_work(context);
  gpu().memory.end_free(array.levels[0].address);
}

uint64_t make_texture_object(const Resource<ChannelFormat>& resource,
                             const std::optional<TextureSettings>& settings) {
  Handle context = working_context().handle;
  require(resource.type >= ResourceType::Array &&
          resource.type <= (settings ? ResourceType::Pitched : ResourceType::Array));
  exec::Texture texture = resource.type <= ResourceType::MipmappedArray ? texture_on_array(resource)
                                                                        : texture_on_memory(resource);
  texture.is_surface = !settings;
  if (settings) apply_settings(texture, *settings);
  const uint64_t handle = gpu().memory.space().textures.add(std::move(texture));
  gpu().texture_objects[handle] = {context, resource, settings};
  return handle;
}

const TextureObject& texture_object_for(uint64_t handle, bool is_surface) {
  const auto found = gpu().texture_objects.find(handle);
  require(found != gpu().texture_objects.end() && found->second.settings.has_value() != is_surface);
  return found->second;
}

// Programs destroy an object straight after the launch that uses it, and a GPU lets them. So kernels keep it
// until all work so far has ended.
void destroy_texture_object(uint64_t handle, bool is_surface) {
  const Context& context = working_context();
  if (handle == 0) return;
  texture_object_for(handle, is_surface);
  gpu().texture_objects.erase(handle);
  std::vector<TaskPtr> pending;
  append_pending_work(context, pending);
  gpu().scheduler.submit([handle] { started_gpu()->memory.space().textures.remove(handle); }, pending);
}

void forget_arrays_of(Handle context) {
  gpu().arrays.remove_if([context](const CudaArray& array) { return array.context == context; });
  std::erase_if(gpu().texture_objects, [context](const auto& entry) {
    if (entry.second.context == context) gpu().memory.space().textures.remove(entry.first);
    return entry.second.context == context;
  });
}

}  // namespace kernspect::dropin
