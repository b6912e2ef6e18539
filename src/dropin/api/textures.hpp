// Arrays, textures and surfaces.
// The tables in dropin/abi say which of CUDA's functions each of these is.
#pragma once

#include "dropin/abi/types.hpp"

namespace kernspect::dropin::api {

ChannelFormat create_channel_format(int x, int y, int z, int w, int kind);
void allocate_array(Handle* array, const ChannelFormat* format, size_t width, size_t height, unsigned flags);
void allocate_array_3d(Handle* array, const ChannelFormat* format, Extent3 extent, unsigned flags);
void allocate_levels(Handle* array, const ChannelFormat* format, Extent3 extent, unsigned levels,
                     unsigned flags);
void driver_allocate_array(Handle* array, const ArrayDescription2D* description);
void driver_allocate_array_3d(Handle* array, const ArrayDescription3D* description);
void driver_allocate_levels(Handle* array, const ArrayDescription3D* description, unsigned levels);
void free_array(Handle array);
void free_levels(Handle array);
void get_level(Handle* result, Handle array, unsigned level);
void get_array_info(ChannelFormat* format, Extent3* extent, unsigned* flags, Handle handle);
void get_channel_format(ChannelFormat* format, Handle array);
void describe_array_2d(ArrayDescription2D* description, Handle array);
void describe_array_3d(ArrayDescription3D* description, Handle handle);
void create_texture(uint64_t* texture, const Resource<ChannelFormat>* resource,
                    const TextureSettings* settings, const void* view);
void driver_create_texture(uint64_t* texture, const Resource<DriverFormat>* resource,
                           const DriverTextureSettings* settings, const void* view);
void create_surface(uint64_t* surface, const Resource<ChannelFormat>* resource);
void driver_create_surface(uint64_t* surface, const Resource<DriverFormat>* resource);
void destroy_texture(uint64_t texture);
void destroy_surface(uint64_t surface);
void get_texture_resource(Resource<ChannelFormat>* resource, uint64_t texture);
void get_surface_resource(Resource<ChannelFormat>* resource, uint64_t surface);
void get_texture_settings(TextureSettings* settings, uint64_t texture);
void get_longest_texture(size_t* width, const ChannelFormat* format, int device);
void driver_get_longest_texture(size_t* width, int element, unsigned channels, int device);

}  // namespace kernspect::dropin::api
