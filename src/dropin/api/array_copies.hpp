// The copies that are only for arrays. In all of them, x and the width count bytes.
// The tables in dropin/abi say which of CUDA's functions each of these is.
#pragma once

#include "dropin/abi/types.hpp"

namespace kernspect::dropin::api {

void copy_2d_to_array(Handle to, size_t x, size_t y, Address from, size_t pitch, size_t width, size_t height,
                      CopyKind kind);
void copy_2d_to_array_async(Handle to, size_t x, size_t y, Address from, size_t pitch, size_t width,
                            size_t height, CopyKind kind, Handle stream);
void copy_2d_from_array(Address to, size_t pitch, Handle from, size_t x, size_t y, size_t width,
                        size_t height, CopyKind kind);
void copy_2d_from_array_async(Address to, size_t pitch, Handle from, size_t x, size_t y, size_t width,
                              size_t height, CopyKind kind, Handle stream);
void copy_2d_between_arrays(Handle to, size_t to_x, size_t to_y, Handle from, size_t from_x, size_t from_y,
                            size_t width, size_t height, CopyKind kind);
void copy_to_array(Handle to, size_t x, size_t y, Address from, size_t size, CopyKind kind);
void copy_to_array_async(Handle to, size_t x, size_t y, Address from, size_t size, CopyKind kind,
                         Handle stream);
void copy_from_array(Address to, Handle from, size_t x, size_t y, size_t size, CopyKind kind);
void copy_from_array_async(Address to, Handle from, size_t x, size_t y, size_t size, CopyKind kind,
                           Handle stream);
void copy_between_arrays(Handle to, size_t to_x, size_t to_y, Handle from, size_t from_x, size_t from_y,
                         size_t size, CopyKind kind);
void driver_copy_to_array(Handle to, size_t x, Address from, size_t size);
void driver_copy_to_array_async(Handle to, size_t x, Address from, size_t size, Handle stream);
void driver_copy_from_array(Address to, Handle from, size_t x, size_t size);
void driver_copy_from_array_async(Address to, Handle from, size_t x, size_t size, Handle stream);
void driver_copy_between_arrays(Handle to, size_t to_x, Handle from, size_t from_x, size_t size);

}  // namespace kernspect::dropin::api
