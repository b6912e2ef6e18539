// CUDA has many ways to describe a copy or a set. These turn each into a checked command, for streams and for
// graphs alike.
#pragma once

#include "dropin/core/command.hpp"

namespace kernspect::dropin::api {

// Returns an array as pitched memory, and refuses unless the box lies within it. Along the first axis,
// `position` and `size` count bytes.
PitchedPointer within_array(Handle array, const Extent3& position, const Extent3& size);

CopyCommand flat_copy(Address to, Address from, size_t size, CopyKind kind);
CopyCommand copy_of(const RuntimeCopy3D& parameters);
CopyCommand copy_of(const DriverCopy2D& parameters);
CopyCommand copy_of(const DriverCopy3D& parameters);

CopyCommand copy_into_symbol(const void* symbol, Address from, size_t size, size_t offset, CopyKind kind);
CopyCommand copy_out_of_symbol(Address to, const void* symbol, size_t size, size_t offset, CopyKind kind);

// The width in `parameters` counts elements, and not bytes.
SetCommand set_of(const SetNodeParameters& parameters);

}  // namespace kernspect::dropin::api
