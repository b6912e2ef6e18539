// Clang's offload bundles, which hold a HIP file's code for several GPUs.
#pragma once

#include "formats/catalog.hpp"

namespace kernspect {

inline constexpr std::string_view kBundleMagic = "__CLANG_OFFLOAD_BUNDLE__";
inline constexpr std::string_view kCompressedBundleMagic = "CCOB";

// Reads every bundle in `in`, where they lie back to back with zeros between them.
void read_bundles(const ByteReader& in, const Origin& origin, CatalogBuilder& out);

// Reads one entry from a section of its own. An object that was compiled with -fgpu-rdc has a section for
// each entry, whose name is kBundleMagic and then the entry's id.
void read_bundle_section(const ByteReader& in, const Origin& origin, CatalogBuilder& out);

// Returns true if `data` starts with a bundle's header, and not only with its magic.
bool is_plausible_bundle(std::string_view data);

// Reads the bundle that `in` starts with, and returns its size.
uint64_t read_one_bundle(const ByteReader& in, const Origin& origin, CatalogBuilder& out);

// Adds an image that Clang made for `target`. Its first bytes, `start`, tell its kind. Bitcode, assembly
// and SPIR-V are listed as opaque.
Image& add_offloaded_image(const std::optional<Target>& target, std::string_view start,
                           const ByteReader& stored, const Origin& origin, CatalogBuilder& out);

// Returns true if a triple names SPIR-V for Intel's GPUs. AMD has its own kind of SPIR-V, which does not
// count.
bool is_for_intel(std::string_view triple);

}  // namespace kernspect
