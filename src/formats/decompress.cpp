#include "formats/decompress.hpp"

#include <lz4.h>
#include <zstd.h>

#include <climits>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/per_thread.hpp"
#include "base/text.hpp"
#include "formats/stream_decoder.hpp"

namespace kernspect {
namespace {

// Each decoder returns what went wrong, or "" if it filled `out` exactly.
std::string decode_lz4(Bytes in, std::span<char> out) {
  if (in.size() > INT_MAX) return "the block is larger than LZ4 allows";
  const int size = LZ4_decompress_safe(as_text(in).data(), out.data(), static_cast<int>(in.size()),
                                       static_cast<int>(out.size()));
  if (size < 0) return "the data is corrupt";
  return static_cast<size_t>(size) == out.size() ? "" : fmt::format("it gives {} bytes", size);
}

// Each thread keeps its context, since setting one up costs more than decoding a small image.
struct KeptZstd {
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

std::string decode_zstd(Bytes in, std::span<char> out) {
  const auto& context = per_thread<KeptZstd>().context;
  if (context == nullptr) throw std::bad_alloc();
  const size_t size = ZSTD_decompressDCtx(context.get(), out.data(), out.size(), in.data(), in.size());
  if (ZSTD_isError(size) != 0) return fmt::format("the decoder says: {}", ZSTD_getErrorName(size));
  return size == out.size() ? "" : fmt::format("it gives {} bytes", size);
}

// A block of LZ4 cannot be decoded piece by piece, so all that comes before the image is decoded too.
Blob read_from_block(const Image& image, const SharedStream& shared, const Place& place) {
  const uint64_t end = shared.offset + image.size;
  if (end > value_of(Limit::ImageBytes) || shared.stream.size() > INT_MAX) {
    throw Error(ErrorCode::LimitExceeded, place, "image {} ({}) ends at byte {} of its stream; {}",
                image.index, describe(image), end, explain(Limit::ImageBytes));
  }
  const std::unique_ptr<char[]> all = std::make_unique_for_overwrite<char[]>(end);
  const auto wanted = static_cast<int>(end);
  if (LZ4_decompress_safe_partial(shared.stream.text().data(), all.get(),
                                  static_cast<int>(shared.stream.size()), wanted, wanted) != wanted)
    throw Error(ErrorCode::ExtractionFailed, place, "the stream of image {} ({}) is corrupt", image.index,
                describe(image));
  return Blob::from_string({all.get() + shared.offset, image.size});
}

Blob read_from_stream(const Image& image, const SharedStream& shared, std::string_view file) {
  const std::unique_ptr<StreamDecoder> decoder =
      StreamDecoder::create(image.compression, ByteReader(shared.stream.bytes(), file, image.offset));
  decoder->skip(shared.offset);
  const std::shared_ptr<char[]> owner = std::make_unique_for_overwrite<char[]>(image.size);
  decoder->read({owner.get(), image.size});
  return {owner, as_bytes({owner.get(), image.size})};
}

Blob decompress(const Image& image, std::string_view file) {
  const Place place{.file = std::string(file), .offset = image.offset};
  if (image.size > value_of(Limit::ImageBytes)) {
    throw Error(ErrorCode::LimitExceeded, place, "image {} ({}) would decompress to {} bytes; {}",
                image.index, describe(image), image.size, explain(Limit::ImageBytes));
  }
  if (image.shared_stream) {
    return image.compression == Compression::Lz4 ? read_from_block(image, *image.shared_stream, place)
                                                 : read_from_stream(image, *image.shared_stream, file);
  }
  const std::shared_ptr<char[]> owner = std::make_unique_for_overwrite<char[]>(image.size);
  const std::span<char> out(owner.get(), image.size);
  const Bytes in = image.stored.bytes();
  const std::string problem =
      image.compression == Compression::Lz4 ? decode_lz4(in, out) : decode_zstd(in, out);
  if (!problem.empty()) {
    throw Error(ErrorCode::ExtractionFailed, place,
                "image {} ({}) should decompress with {} to {} bytes, but {}", image.index, describe(image),
                to_string(image.compression), image.size, problem);
  }
  return {owner, as_bytes({out.data(), out.size()})};
}

}  // namespace

ByteReader share_of_stream(const ByteReader& stream, uint64_t start, uint64_t end, uint64_t total) {
  const auto scaled = [&](uint64_t at) {
    return static_cast<uint64_t>(__int128{at} * stream.size() / total);
  };
  return stream.slice(scaled(start), scaled(end) - scaled(start), "a compressed stream");
}

void place_in_stream(Image& image, Compression compression, const ByteReader& stream, uint64_t offset,
                     uint64_t size) {
  image.compression = compression;
  image.size = size;
  image.offset = stream.base();
  image.shared_stream = SharedStream{image.stored.widen(stream.bytes()), offset};
}

Blob read_image(const Image& image, std::string_view file) {
  const Blob content = image.compression == Compression::None ? image.stored : decompress(image, file);
  return image.kind == ImageKind::Ptx ? decode_text(content, image_name(image, file)) : content;
}

}  // namespace kernspect
