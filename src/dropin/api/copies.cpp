#include "dropin/api/copies.hpp"

#include <algorithm>

#include "dropin/api/copy_forms.hpp"
#include "dropin/api/stream_calls.hpp"
#include "dropin/core/capture.hpp"
#include "dropin/core/streams.hpp"
#include "dropin/core/transfer.hpp"

namespace kernspect::dropin::api {
namespace {

MemoryType type_at(const Box& box) {
  return gpu().memory.type_of(box.address);
}

void run_plainly(const Command& command, bool waits) {
  const StreamPtr stream = stream_for(nullptr);
  forbid_in_capture(*stream);
  if (waits) {
    run_and_wait(stream, command);
  } else {
    enqueue(stream, command);
  }
}

// Runs a copy for a call that takes no stream. The call waits unless all of its memory is the device's.
void perform(const CopyCommand& copy) {
  run_plainly(copy, type_at(copy.to) != MemoryType::Device || type_at(copy.from) != MemoryType::Device);
}

void perform(const SetCommand& set) {
  run_plainly(set, type_at(set.to) != MemoryType::Device);
}

// Pageable memory is the program's again as soon as the call returns. A little of it is set aside, and for
// more the call waits.
void perform(const CopyCommand& copy, Handle handle) {
  constexpr uint64_t kMostStaged = 64 << 10;
  const StreamPtr stream = stream_for(handle);
  if (stream->capture) return enqueue(stream, copy);
  const uint64_t bytes = copy.size.x * copy.size.y * copy.size.z;
  if (bytes == 0) return;
  const bool is_within_host = type_at(copy.to) == MemoryType::Host &&
                              (copy.from.is_pageable || type_at(copy.from) == MemoryType::Host);
  if (copy.to.is_pageable || is_within_host || (copy.from.is_pageable && bytes > kMostStaged)) {
    run_and_wait(stream, copy);
  } else {
    enqueue(stream, copy.from.is_pageable ? staged(copy) : copy);
  }
}

void perform(const SetCommand& set, Handle stream) {
  enqueue(stream_for(stream), set);
}

CopyCommand pitched_copy(Address to, size_t to_pitch, Address from, size_t from_pitch, Extent3 size,
                         CopyKind kind) {
  // A single row needs no pitch, but one that is given must hold it.
  for (const size_t pitch : {to_pitch, from_pitch}) require(size.y != 1 || pitch == 0 || size.x <= pitch);
  return check_copy(gpu().memory, {{to, to_pitch}, {from, from_pitch}, size}, kind);
}

CopyCommand peer_copy(Address to, int to_device, Address from, int from_device, size_t size) {
  require_device(to_device);
  require_device(from_device);
  return flat_copy(to, from, size, CopyKind::DeviceToDevice);
}

CopyCommand peer_copy(const PeerCopy3D& parameters) {
  const auto& [from, to, extent] = parameters;
  require_device(from.device);
  require_device(to.device);
  return copy_of(RuntimeCopy3D{from.array, from.position, from.base, to.array, to.position, to.base, extent,
                               CopyKind::DeviceToDevice});
}

CopyCommand copy_between(Address to, Handle to_context, Address from, Handle from_context, size_t size) {
  gpu().contexts.get(to_context);
  gpu().contexts.get(from_context);
  return flat_copy(to, from, size, CopyKind::DeviceToDevice);
}

SetCommand box_set(const PitchedPointer& to, int value, Extent3 size) {
  return check_set(gpu().memory,
                   {{to.address, to.pitch, to.pitch * to.height}, size, static_cast<uint32_t>(value)});
}

}  // namespace

void copy(Address to, Address from, size_t size, CopyKind kind) {
  perform(flat_copy(to, from, size, kind));
}

void copy_async(Address to, Address from, size_t size, CopyKind kind, Handle stream) {
  perform(flat_copy(to, from, size, kind), stream);
}

void copy_unified(Address to, Address from, size_t size) {
  perform(flat_copy(to, from, size, CopyKind::Default));
}

void copy_unified_async(Address to, Address from, size_t size, Handle stream) {
  perform(flat_copy(to, from, size, CopyKind::Default), stream);
}

void copy_to_device(Address to, Address from, size_t size) {
  perform(flat_copy(to, from, size, CopyKind::HostToDevice));
}

void copy_to_device_async(Address to, Address from, size_t size, Handle stream) {
  perform(flat_copy(to, from, size, CopyKind::HostToDevice), stream);
}

void copy_to_host(Address to, Address from, size_t size) {
  perform(flat_copy(to, from, size, CopyKind::DeviceToHost));
}

void copy_to_host_async(Address to, Address from, size_t size, Handle stream) {
  perform(flat_copy(to, from, size, CopyKind::DeviceToHost), stream);
}

void copy_within_device(Address to, Address from, size_t size) {
  perform(flat_copy(to, from, size, CopyKind::DeviceToDevice));
}

void copy_within_device_async(Address to, Address from, size_t size, Handle stream) {
  perform(flat_copy(to, from, size, CopyKind::DeviceToDevice), stream);
}

void copy_to_peer(Address to, int to_device, Address from, int from_device, size_t size) {
  perform(peer_copy(to, to_device, from, from_device, size));
}

void copy_to_peer_async(Address to, int to_device, Address from, int from_device, size_t size,
                        Handle stream) {
  perform(peer_copy(to, to_device, from, from_device, size), stream);
}

void copy_to_context(Address to, Handle to_context, Address from, Handle from_context, size_t size) {
  perform(copy_between(to, to_context, from, from_context, size));
}

void copy_to_context_async(Address to, Handle to_context, Address from, Handle from_context, size_t size,
                           Handle stream) {
  perform(copy_between(to, to_context, from, from_context, size), stream);
}

void copy_2d(Address to, size_t to_pitch, Address from, size_t from_pitch, size_t width, size_t height,
             CopyKind kind) {
  perform(pitched_copy(to, to_pitch, from, from_pitch, {width, height, 1}, kind));
}

void copy_2d_async(Address to, size_t to_pitch, Address from, size_t from_pitch, size_t width, size_t height,
                   CopyKind kind, Handle stream) {
  perform(pitched_copy(to, to_pitch, from, from_pitch, {width, height, 1}, kind), stream);
}

void copy_3d(const RuntimeCopy3D* parameters) {
  perform(copy_of(given(parameters)));
}

void copy_3d_async(const RuntimeCopy3D* parameters, Handle stream) {
  perform(copy_of(given(parameters)), stream);
}

void driver_copy_2d(const DriverCopy2D* parameters) {
  perform(copy_of(given(parameters)));
}

void driver_copy_2d_async(const DriverCopy2D* parameters, Handle stream) {
  perform(copy_of(given(parameters)), stream);
}

void driver_copy_3d(const DriverCopy3D* parameters) {
  perform(copy_of(given(parameters)));
}

void driver_copy_3d_async(const DriverCopy3D* parameters, Handle stream) {
  perform(copy_of(given(parameters)), stream);
}

void copy_to_symbol(const void* symbol, Address from, size_t size, size_t offset, CopyKind kind) {
  perform(copy_into_symbol(symbol, from, size, offset, kind));
}

void copy_to_symbol_async(const void* symbol, Address from, size_t size, size_t offset, CopyKind kind,
                          Handle stream) {
  perform(copy_into_symbol(symbol, from, size, offset, kind), stream);
}

void copy_from_symbol(Address to, const void* symbol, size_t size, size_t offset, CopyKind kind) {
  perform(copy_out_of_symbol(to, symbol, size, offset, kind));
}

void copy_from_symbol_async(Address to, const void* symbol, size_t size, size_t offset, CopyKind kind,
                            Handle stream) {
  perform(copy_out_of_symbol(to, symbol, size, offset, kind), stream);
}

void set_bytes(Address to, int value, size_t size) {
  perform(box_set({to}, value, {size, 1, 1}));
}

void set_bytes_async(Address to, int value, size_t size, Handle stream) {
  perform(box_set({to}, value, {size, 1, 1}), stream);
}

void set_2d(Address to, size_t pitch, int value, size_t width, size_t height) {
  perform(box_set({to, pitch}, value, {width, height, 1}));
}

void set_2d_async(Address to, size_t pitch, int value, size_t width, size_t height, Handle stream) {
  perform(box_set({to, pitch}, value, {width, height, 1}), stream);
}

void set_3d(PitchedPointer to, int value, Extent3 size) {
  perform(box_set(to, value, size));
}

void set_3d_async(PitchedPointer to, int value, Extent3 size, Handle stream) {
  perform(box_set(to, value, size), stream);
}

void set_u8(Address to, uint8_t value, size_t count) {
  perform(set_of({to, 0, value, sizeof value, count, 1}));
}

void set_u8_async(Address to, uint8_t value, size_t count, Handle stream) {
  perform(set_of({to, 0, value, sizeof value, count, 1}), stream);
}

void set_2d_u8(Address to, size_t pitch, uint8_t value, size_t width, size_t height) {
  perform(set_of({to, pitch, value, sizeof value, width, height}));
}

void set_2d_u8_async(Address to, size_t pitch, uint8_t value, size_t width, size_t height, Handle stream) {
  perform(set_of({to, pitch, value, sizeof value, width, height}), stream);
}

void set_u16(Address to, uint16_t value, size_t count) {
  perform(set_of({to, 0, value, sizeof value, count, 1}));
}

void set_u16_async(Address to, uint16_t value, size_t count, Handle stream) {
  perform(set_of({to, 0, value, sizeof value, count, 1}), stream);
}

void set_2d_u16(Address to, size_t pitch, uint16_t value, size_t width, size_t height) {
  perform(set_of({to, pitch, value, sizeof value, width, height}));
}

void set_2d_u16_async(Address to, size_t pitch, uint16_t value, size_t width, size_t height, Handle stream) {
  perform(set_of({to, pitch, value, sizeof value, width, height}), stream);
}

void set_u32(Address to, uint32_t value, size_t count) {
  perform(set_of({to, 0, value, sizeof value, count, 1}));
}

void set_u32_async(Address to, uint32_t value, size_t count, Handle stream) {
  perform(set_of({to, 0, value, sizeof value, count, 1}), stream);
}

void set_2d_u32(Address to, size_t pitch, uint32_t value, size_t width, size_t height) {
  perform(set_of({to, pitch, value, sizeof value, width, height}));
}

void set_2d_u32_async(Address to, size_t pitch, uint32_t value, size_t width, size_t height, Handle stream) {
  perform(set_of({to, pitch, value, sizeof value, width, height}), stream);
}

void copy_3d_to_peer(const PeerCopy3D* parameters) {
  perform(peer_copy(given(parameters)));
}

void copy_3d_to_peer_async(const PeerCopy3D* parameters, Handle stream) {
  perform(peer_copy(given(parameters)), stream);
}

// An attribute may demand that its sources have been read by the time that the call returns.
void copy_batch(const Address* to, const Address* from, const size_t* sizes, size_t count,
                const CopyAttributes* attributes, const size_t*, size_t attribute_count, Handle stream) {
  require(to != nullptr && from != nullptr && sizes != nullptr && count != 0 && attributes != nullptr);
  std::vector<CopyCommand> copies;
  copies.reserve(count);
  for (size_t i = 0; i < count; ++i) copies.push_back(flat_copy(to[i], from[i], sizes[i], CopyKind::Default));
  for (const CopyCommand& each : copies) perform(each, stream);
  constexpr int32_t kDuringCall = 2;
  if (std::ranges::count(std::span(attributes, attribute_count), kDuringCall,
                         &CopyAttributes::source_order) != 0)
    synchronize_stream(stream);
}

void copy_batch_with_index(const Address* to, const Address* from, const size_t* sizes, size_t count,
                           const CopyAttributes* attributes, const size_t* firsts, size_t attribute_count,
                           size_t* failed, Handle stream) {
  store_if_wanted(failed, SIZE_MAX);
  copy_batch(to, from, sizes, count, attributes, firsts, attribute_count, stream);
}

}  // namespace kernspect::dropin::api
