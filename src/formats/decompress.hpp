#pragma once

#include "base/byte_reader.hpp"
#include "model/image.hpp"

namespace kernspect {

// Returns the content of `image`, decompressed, and for PTX as clean UTF-8. `file` names it in errors.
// Requires: the image is not obfuscated.
Blob read_image(const Image& image, std::string_view file);

// Returns the part of `stream` that one image is credited with. Images that are compressed together have no
// stored size of their own, so each gets a part in proportion to its size, and a report of sizes then adds
// up. The image has the bytes from `start` to `end` of `total`.
ByteReader share_of_stream(const ByteReader& stream, uint64_t start, uint64_t end, uint64_t total);

// Makes `image` the `size` bytes at `offset` in what `stream` decompresses to.
void place_in_stream(Image& image, Compression compression, const ByteReader& stream, uint64_t offset,
                     uint64_t size);

}  // namespace kernspect
