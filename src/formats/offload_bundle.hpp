// Clang's offload bundles, which hold a HIP file's code for several GPUs.
#pragma once

#include "formats/catalog.hpp"

namespace kernspect {

inline constexpr std::string_view kBundleMagic = "__CLANG_OFFLOAD_BUNDLE__";
inline constexpr std::string_view kCompressedBundleMagic = "CCOB";

// Reads every bundle in `in`, where they lie back to back with zeros between them.
void read_bundles(const ByteReader& in, const Origin& origin, CatalogBuilder& out);

// An object compiled with -fgpu-rdc has each entry in a section named kBundleMagic and the entry's id.
void read_bundle_section(const ByteReader& in, const Origin& origin, CatalogBuilder& out);

// Whether `data` starts with a bundle's header, and not only with its magic.
bool is_plausible_bundle(std::string_view data);

// Reads the bundle that `in` starts with, and returns its size.
uint64_t read_one_bundle(const ByteReader& in, const Origin& origin, CatalogBuilder& out);

// Adds an image that Clang made for `target`. Its first bytes, `start`, tell its kind. Bitcode, assembly
// and SPIR-V are listed as opaque.
Image& add_offloaded_image(const std::optional<Target>& target, std::string_view start,
                           const ByteReader& stored, const Origin& origin, CatalogBuilder& out);

// SPIR-V is for Intel's GPUs, unless the triple says that it is AMD's own kind.
bool is_for_intel(std::string_view triple);

}  // namespace kernspect
