#include "dropin/api/textures.hpp"

#include "dropin/core/arrays.hpp"
#include "dropin/core/contexts.hpp"

namespace kernspect::dropin::api {
namespace {

// The driver numbers unsigned integers from 1, signed ones from 8, and floats as their bits.
int32_t driver_element_of(exec::ChannelKind kind, uint32_t bytes) {
  if (kind == exec::ChannelKind::Float) return static_cast<int32_t>(8 * bytes);
  return (kind == exec::ChannelKind::Signed ? 8 : 1) + std::countr_zero(bytes);
}

exec::TexelFormat format_from_driver(const DriverFormat& format) {
  using enum exec::ChannelKind;
  for (const exec::ChannelKind kind : {Signed, Unsigned, Float}) {
    for (uint32_t bytes = kind == Float ? 2 : 1; bytes <= 4; bytes *= 2) {
      if (driver_element_of(kind, bytes) != format.element) continue;
      require(format.channels == 1 || format.channels == 2 || format.channels == 4);
      return {kind, bytes, format.channels};
    }
  }
  require(format.element > driver_element_of(Float, 4));
  refuse_unsupported("a packed, normalised or compressed format of texels");
}

Resource<ChannelFormat> resource_from_driver(const Resource<DriverFormat>& resource) {
  if (resource.type <= ResourceType::MipmappedArray) return {resource.type, resource.source};
  return {resource.type,  resource.source, channel_format_of(format_from_driver(resource.format)),
          resource.width, resource.height, resource.pitch};
}

// Unlike the runtime, the driver turns narrow integers into fractions unless it is told not to.
TextureSettings settings_from_driver(const DriverTextureSettings& settings,
                                     const Resource<ChannelFormat>& resource) {
  const bool is_array = resource.type <= ResourceType::MipmappedArray;
  const exec::TexelFormat format =
      is_array
          ? array_for(reinterpret_cast<Handle>(resource.source), resource.type != ResourceType::Array).format
          : texel_format_of(resource.format);
  const auto has = [&settings](uint32_t flag) { return (settings.flags & flag) != 0 ? 1 : 0; };
  return {settings.modes,
          settings.filter,
          format.channel_bytes < 4 && format.kind != exec::ChannelKind::Float ? 1 - has(kTextureReadsIntegers)
                                                                              : 0,
          has(kTextureSrgb),
          settings.border,
          has(kTextureNormalized),
          settings.levels,
          0,
          has(kTextureSeamless)};
}

}  // namespace

ChannelFormat create_channel_format(int x, int y, int z, int w, int kind) {
  return {x, y, z, w, kind};
}

void allocate_array(Handle* array, const ChannelFormat* format, size_t width, size_t height, unsigned flags) {
  allocate_array_3d(array, format, {width, height, 0}, flags);
}

void allocate_array_3d(Handle* array, const ChannelFormat* format, Extent3 extent, unsigned flags) {
  Handle& result = given(array);
  result = make_array(texel_format_of(given(format)), extent, flags, std::nullopt);
}

void allocate_levels(Handle* array, const ChannelFormat* format, Extent3 extent, unsigned levels,
                     unsigned flags) {
  Handle& result = given(array);
  result = make_array(texel_format_of(given(format)), extent, flags, levels);
}

void driver_allocate_array(Handle* array, const ArrayDescription2D* description) {
  const ArrayDescription3D deepened{
      {given(description).width, description->height, 0}, description->format, 0};
  driver_allocate_array_3d(array, &deepened);
}

void driver_allocate_array_3d(Handle* array, const ArrayDescription3D* description) {
  const auto& [extent, format, flags] = given(description);
  Handle& result = given(array);
  result = make_array(format_from_driver(format), extent, flags, std::nullopt);
}

void driver_allocate_levels(Handle* array, const ArrayDescription3D* description, unsigned levels) {
  const auto& [extent, format, flags] = given(description);
  Handle& result = given(array);
  result = make_array(format_from_driver(format), extent, flags, levels);
}

void free_array(Handle array) {
  destroy_array(array, false);
}

void free_levels(Handle array) {
  destroy_array(array, true);
}

void get_level(Handle* result, Handle array, unsigned level) {
  const std::vector<Handle>& levels = array_for(array, true).level_arrays;
  require(level < levels.size());
  given(result) = levels[level];
}

void get_array_info(ChannelFormat* format, Extent3* extent, unsigned* flags, Handle handle) {
  const CudaArray& array = array_for(handle);
  store_if_wanted(format, channel_format_of(array.format));
  store_if_wanted(extent, array.extent);
  store_if_wanted(flags, array.flags);
}

void get_channel_format(ChannelFormat* format, Handle array) {
  get_array_info(&given(format), nullptr, nullptr, array);
}

void describe_array_2d(ArrayDescription2D* description, Handle array) {
  ArrayDescription3D whole{};
  describe_array_3d(&whole, array);
  require(whole.extent.z == 0);
  given(description) = {whole.extent.x, whole.extent.y, whole.format};
}

void describe_array_3d(ArrayDescription3D* description, Handle handle) {
  const CudaArray& array = array_for(handle);
  given(description) = {
      array.extent,
      {driver_element_of(array.format.kind, array.format.channel_bytes), array.format.channels},
      array.flags};
}

void create_texture(uint64_t* texture, const Resource<ChannelFormat>* resource,
                    const TextureSettings* settings, const void* view) {
  if (view != nullptr) refuse_unsupported("a texture with a resource view");
  uint64_t& result = given(texture);
  result = make_texture_object(given(resource), given(settings));
}

void driver_create_texture(uint64_t* texture, const Resource<DriverFormat>* resource,
                           const DriverTextureSettings* settings, const void* view) {
  const Resource<ChannelFormat> common = resource_from_driver(given(resource));
  const TextureSettings common_settings = settings_from_driver(given(settings), common);
  create_texture(texture, &common, &common_settings, view);
}

void create_surface(uint64_t* surface, const Resource<ChannelFormat>* resource) {
  uint64_t& result = given(surface);
  result = make_texture_object(given(resource), std::nullopt);
}

void driver_create_surface(uint64_t* surface, const Resource<DriverFormat>* resource) {
  const Resource<ChannelFormat> common = resource_from_driver(given(resource));
  create_surface(surface, &common);
}

void destroy_texture(uint64_t texture) {
  destroy_texture_object(texture, false);
}

void destroy_surface(uint64_t surface) {
  destroy_texture_object(surface, true);
}

void get_texture_resource(Resource<ChannelFormat>* resource, uint64_t texture) {
  given(resource) = texture_object_for(texture, false).resource;
}

void get_surface_resource(Resource<ChannelFormat>* resource, uint64_t surface) {
  given(resource) = texture_object_for(surface, true).resource;
}

void get_texture_settings(TextureSettings* settings, uint64_t texture) {
  given(settings) = texture_object_for(texture, false).settings.value_or(TextureSettings{});
}

void get_longest_texture(size_t* width, const ChannelFormat* format, int device) {
  require_device(device);
  texel_format_of(given(format));
  given(width) = kLongestLinearTexture;
}

void driver_get_longest_texture(size_t* width, int element, unsigned channels, int device) {
  const ChannelFormat format = channel_format_of(format_from_driver({element, channels}));
  get_longest_texture(width, &format, device);
}

}  // namespace kernspect::dropin::api
