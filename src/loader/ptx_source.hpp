// Finds the PTX that stands for a piece of GPU code, for a device that runs nothing else.
//
// That is mostly an image of its own. But a cubin that was built with -lineinfo or -G holds the PTX that it
// came from, for debuggers: one section for each file, with a NUL for each line's end, and without `.loc`.
#pragma once

#include "loader/selection.hpp"
#include "ptx/link.hpp"

namespace kernspect {

// Returns the PTX that a cubin holds, which may be none. `name` is for messages.
std::vector<ptx::Unit> ptx_in_cubin(const Blob& cubin, const std::string& name);

// Returns the image itself if it is PTX, and otherwise the PTX that it holds.
std::vector<ptx::Unit> ptx_of(const Image& image, const std::string& file);

// Returns the cubin that `gpu` would run among those that hold PTX, or null. With no GPU, it takes the
// oldest.
const Image* choose_cubin_with_ptx(std::span<const Image* const> builds, const std::optional<Gpu>& gpu,
                                   const std::string& file);

// Returns the PTX that `gpu` would compile, or else such a cubin. If there is neither, the result says what
// to do.
Selection choose_ptx_source(std::span<const Image> builds, const std::optional<Gpu>& gpu,
                            const std::string& file);

// Returns true for the builds of libcudadevrt, which nvcc links into a program that launches kernels from
// kernels. It works through the driver's private structures, so we supply its functions in its place.
bool is_device_runtime(std::span<const Image> builds, const std::string& file);

}  // namespace kernspect
