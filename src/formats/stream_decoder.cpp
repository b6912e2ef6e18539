#include "formats/stream_decoder.hpp"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <cassert>

#include <algorithm>
#include <array>

namespace kernspect {
namespace {

class ZstdDecoder : public StreamDecoder {
 public:
  explicit ZstdDecoder(const ByteReader& in)
      : StreamDecoder(in),
        context_(ZSTD_createDCtx(), ZSTD_freeDCtx),
        input_{in.bytes().data(), in.size(), 0} {
    // Clang's window spans the whole bundle, which is how it shares code between architectures.
    constexpr int kLargestWindowLog = 31;
    if (!context_) throw std::bad_alloc();
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, kLargestWindowLog);
  }

 private:
  size_t decode(std::span<char> out) override {
    ZSTD_outBuffer output{out.data(), out.size(), 0};
    while (!has_ended_ && output.pos < output.size) {
      const size_t progress = input_.pos + output.pos;
      const size_t result = ZSTD_decompressStream(context_.get(), &output, &input_);
      if (ZSTD_isError(result) != 0) fail(ZSTD_getErrorName(result));
      has_ended_ = result == 0;
      if (!has_ended_ && input_.pos + output.pos == progress) fail("it is cut short");
    }
    return output.pos;
  }

  uint64_t consumed() const override { return input_.pos; }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_;
  ZSTD_inBuffer input_;
  bool has_ended_ = false;
};

class ZlibDecoder : public StreamDecoder {
 public:
  explicit ZlibDecoder(const ByteReader& in) : StreamDecoder(in) {
    if (inflateInit(&stream_) != Z_OK) throw std::bad_alloc();
  }

  ZlibDecoder(const ZlibDecoder&) = delete;
  ZlibDecoder& operator=(const ZlibDecoder&) = delete;
  ~ZlibDecoder() override { inflateEnd(&stream_); }

 private:
  size_t decode(std::span<char> out) override {
    const auto at_most_uint = [](uint64_t size) {
      return static_cast<uInt>(std::min<uint64_t>(size, UINT_MAX));
    };
    const uint64_t start = stream_.total_out;
    while (!has_ended_ && stream_.total_out - start < out.size()) {
      const std::span<char> rest = out.subspan(stream_.total_out - start);
      stream_.next_in = in_.bytes().data() + stream_.total_in;
      stream_.avail_in = at_most_uint(in_.size() - stream_.total_in);
      stream_.next_out = reinterpret_cast<Bytef*>(rest.data());
      stream_.avail_out = at_most_uint(rest.size());
      const int result = inflate(&stream_, Z_NO_FLUSH);
      has_ended_ = result == Z_STREAM_END;
      if (!has_ended_ && result != Z_OK) fail(stream_.msg != nullptr ? stream_.msg : "it is cut short");
    }
    return stream_.total_out - start;
  }

  uint64_t consumed() const override { return stream_.total_in; }

  z_stream stream_{};
  bool has_ended_ = false;
};

}  // namespace

std::unique_ptr<StreamDecoder> StreamDecoder::create(Compression compression, const ByteReader& in) {
  assert(compression == Compression::Zlib || compression == Compression::Zstd);
  if (compression == Compression::Zlib) return std::make_unique<ZlibDecoder>(in);
  return std::make_unique<ZstdDecoder>(in);
}

void StreamDecoder::fail(std::string_view reason) const {
  throw Error(ErrorCode::ExtractionFailed, in_.place(0), "the compressed data cannot be read: {}", reason);
}

void StreamDecoder::read(std::span<char> out) {
  if (decode(out) != out.size()) fail("it holds less than its header says");
}

void StreamDecoder::skip(uint64_t count) {
  std::array<char, size_t{1} << 16> scratch;
  while (count > 0) {
    const size_t size = std::min<uint64_t>(count, scratch.size());
    read({scratch.data(), size});
    count -= size;
  }
}

uint64_t StreamDecoder::finish() {
  char extra = 0;
  if (decode({&extra, 1}) != 0) fail("it holds more than its header says");
  return consumed();
}

}  // namespace kernspect
