// Finds the PTX that stands for a piece of GPU code, for a device that runs nothing else.
//
// That is mostly an image of its own. But a cubin that was built with -lineinfo or -G holds the PTX that it
// came from, for debuggers: one section for each file, with a NUL for each line's end, and without `.loc`.
#pragma once

#include "loader/selection.hpp"
#include "ptx/link.hpp"

namespace kernspect {

// The PTX in the bytes of a cubin, or none. `name` is for messages.
std::vector<ptx::Unit> ptx_in_cubin(const Blob& cubin, const std::string& name);

// The image itself if it is PTX, and otherwise what it holds.
std::vector<ptx::Unit> ptx_of(const Image& image, const std::string& file);

// The cubin that `gpu` would run among those that hold PTX, or null. With no GPU, any will do.
const Image* choose_cubin_with_ptx(std::span<const Image* const> builds, const std::optional<Gpu>& gpu,
                                   const std::string& file);

// The PTX that `gpu` would compile, or else such a cubin. With neither, it says what to do.
Selection choose_ptx_source(std::span<const Image> builds, const std::optional<Gpu>& gpu,
                            const std::string& file);

// Whether these are the builds of libcudadevrt, which nvcc links into a program that launches kernels from
// kernels. It works through the driver's private structures, so we supply its functions in its place.
bool is_device_runtime(std::span<const Image> builds, const std::string& file);

}  // namespace kernspect
