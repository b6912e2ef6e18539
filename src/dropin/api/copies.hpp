// Copies and sets, which wait for the device exactly where CUDA's manual says that they do. So a program that
// leaves out a wait which it needs may well see stale bytes here, as it would on a GPU.
// The tables in dropin/abi say which of CUDA's functions each of these is.
#pragma once

#include "dropin/abi/types.hpp"

namespace kernspect::dropin::api {

void copy(Address to, Address from, size_t size, CopyKind kind);
void copy_async(Address to, Address from, size_t size, CopyKind kind, Handle stream);
void copy_unified(Address to, Address from, size_t size);
void copy_unified_async(Address to, Address from, size_t size, Handle stream);
void copy_to_device(Address to, Address from, size_t size);
void copy_to_device_async(Address to, Address from, size_t size, Handle stream);
void copy_to_host(Address to, Address from, size_t size);
void copy_to_host_async(Address to, Address from, size_t size, Handle stream);
void copy_within_device(Address to, Address from, size_t size);
void copy_within_device_async(Address to, Address from, size_t size, Handle stream);
void copy_to_peer(Address to, int to_device, Address from, int from_device, size_t size);
void copy_to_peer_async(Address to, int to_device, Address from, int from_device, size_t size, Handle stream);
void copy_to_context(Address to, Handle to_context, Address from, Handle from_context, size_t size);
void copy_to_context_async(Address to, Handle to_context, Address from, Handle from_context, size_t size,
                           Handle stream);
void copy_2d(Address to, size_t to_pitch, Address from, size_t from_pitch, size_t width, size_t height,
             CopyKind kind);
void copy_2d_async(Address to, size_t to_pitch, Address from, size_t from_pitch, size_t width, size_t height,
                   CopyKind kind, Handle stream);
void copy_3d(const RuntimeCopy3D* parameters);
void copy_3d_async(const RuntimeCopy3D* parameters, Handle stream);
void driver_copy_2d(const DriverCopy2D* parameters);
void driver_copy_2d_async(const DriverCopy2D* parameters, Handle stream);
void driver_copy_3d(const DriverCopy3D* parameters);
void driver_copy_3d_async(const DriverCopy3D* parameters, Handle stream);
void copy_to_symbol(const void* symbol, Address from, size_t size, size_t offset, CopyKind kind);
void copy_to_symbol_async(const void* symbol, Address from, size_t size, size_t offset, CopyKind kind,
                          Handle stream);
void copy_from_symbol(Address to, const void* symbol, size_t size, size_t offset, CopyKind kind);
void copy_from_symbol_async(Address to, const void* symbol, size_t size, size_t offset, CopyKind kind,
                            Handle stream);
void set_bytes(Address to, int value, size_t size);
void set_bytes_async(Address to, int value, size_t size, Handle stream);
void set_2d(Address to, size_t pitch, int value, size_t width, size_t height);
void set_2d_async(Address to, size_t pitch, int value, size_t width, size_t height, Handle stream);
void set_3d(PitchedPointer to, int value, Extent3 size);
void set_3d_async(PitchedPointer to, int value, Extent3 size, Handle stream);
void set_u8(Address to, uint8_t value, size_t count);
void set_u8_async(Address to, uint8_t value, size_t count, Handle stream);
void set_2d_u8(Address to, size_t pitch, uint8_t value, size_t width, size_t height);
void set_2d_u8_async(Address to, size_t pitch, uint8_t value, size_t width, size_t height, Handle stream);
void set_u16(Address to, uint16_t value, size_t count);
void set_u16_async(Address to, uint16_t value, size_t count, Handle stream);
void set_2d_u16(Address to, size_t pitch, uint16_t value, size_t width, size_t height);
void set_2d_u16_async(Address to, size_t pitch, uint16_t value, size_t width, size_t height, Handle stream);
void set_u32(Address to, uint32_t value, size_t count);
void set_u32_async(Address to, uint32_t value, size_t count, Handle stream);
void set_2d_u32(Address to, size_t pitch, uint32_t value, size_t width, size_t height);
void set_2d_u32_async(Address to, size_t pitch, uint32_t value, size_t width, size_t height, Handle stream);
void copy_3d_to_peer(const PeerCopy3D* parameters);
void copy_3d_to_peer_async(const PeerCopy3D* parameters, Handle stream);
void copy_batch(const Address* to, const Address* from, const size_t* sizes, size_t count,
                const CopyAttributes* attributes, const size_t*, size_t attribute_count, Handle stream);
void copy_batch_with_index(const Address* to, const Address* from, const size_t* sizes, size_t count,
                           const CopyAttributes* attributes, const size_t* firsts, size_t attribute_count,
                           size_t* failed, Handle stream);

}  // namespace kernspect::dropin::api
