// CUDA's arrays, and the objects through which kernels read them as textures or surfaces.
//
// A GPU lays an array out in its own way, and so gives programs only a handle to it. Here it is an ordinary
// allocation with its levels one after another, each row by row. Copies to and from it are then ordinary
// copies.
#pragma once

#include <optional>

#include "dropin/abi/types.hpp"
#include "exec/memory/texture.hpp"

namespace kernspect::dropin {

struct CudaArray {
  Handle handle = nullptr;
  Handle context = nullptr;
  exec::TexelFormat format = {};
  Extent3 extent = {};  // as it was asked for, with 0 along an axis that it lacks
  uint32_t flags = 0;
  std::vector<exec::TextureLevel> levels = {};
  std::vector<Handle> level_arrays = {};  // Only a mipmapped array has these.
  bool is_level = false;                  // of a mipmapped array, which owns its memory
};

struct TextureObject {
  Handle context = nullptr;
  Resource<ChannelFormat> resource = {};
  std::optional<TextureSettings> settings = {};  // nothing for a surface
};

// All of these require that the call lock is held, and refuse as CUDA would.
exec::TexelFormat texel_format_of(const ChannelFormat& format);
ChannelFormat channel_format_of(const exec::TexelFormat& format);
// Makes an array, which is a mipmapped one if `levels` is given.
Handle make_array(const exec::TexelFormat& format, Extent3 extent, uint32_t flags,
                  std::optional<uint32_t> levels);
void destroy_array(Handle handle, bool is_mipmapped);
const CudaArray& array_for(const void* handle, bool is_mipmapped = false);

uint64_t make_texture_object(const Resource<ChannelFormat>& resource,
                             const std::optional<TextureSettings>& settings);
const TextureObject& texture_object_for(uint64_t handle, bool is_surface);
void destroy_texture_object(uint64_t handle, bool is_surface);
// Ends the handles of all that the context has made.
void forget_arrays_of(Handle context);

inline constexpr size_t kLongestLinearTexture = 1 << 28;  // in texels

}  // namespace kernspect::dropin
