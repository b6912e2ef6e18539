// LLVM's offload binaries, in which Clang keeps the device code of OpenMP, and with its new driver that of
// CUDA and HIP.
#pragma once

#include "formats/catalog.hpp"

namespace kernspect {

inline constexpr std::string_view kOffloadBinaryMagic = "\x10\xff\x10\xad";

// Reads the offload binaries that lie back to back at the start of `in`, and returns how many bytes they
// take.
uint64_t read_offload_run(const ByteReader& in, const Origin& origin, CatalogBuilder& out);

// Reads data that is nothing but offload binaries.
void read_offload_binaries(const ByteReader& in, const Origin& origin, CatalogBuilder& out);

}  // namespace kernspect
