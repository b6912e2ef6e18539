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

// The content of an image that was compressed together with others. Requires: it has a `shared_stream`.
Blob read_bundled_image(const Image& image, std::string_view file);

}  // namespace kernspect
