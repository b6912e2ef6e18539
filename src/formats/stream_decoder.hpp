// Decompresses a zlib or zstd stream piece by piece, for containers that compress many images together.
#pragma once

#include <memory>

#include "base/byte_reader.hpp"
#include "model/image.hpp"

namespace kernspect {

class StreamDecoder {
 public:
  // Requires: `compression` is Zlib or Zstd. Other data may follow the stream in `in`.
  static std::unique_ptr<StreamDecoder> create(Compression compression, const ByteReader& in);

  virtual ~StreamDecoder() = default;

  // Both throw if the stream is corrupt, or ends too soon.
  void read(std::span<char> out);
  void skip(uint64_t count);

  // Returns how many bytes of input the stream took. Throws unless the stream ends here.
  uint64_t finish();

 protected:
  explicit StreamDecoder(const ByteReader& in) : in_(in) {}

  // Returns how much of `out` it filled, which is less than all only at the end of the stream.
  virtual size_t decode(std::span<char> out) = 0;
  virtual uint64_t consumed() const = 0;

  [[noreturn]] void fail(std::string_view reason) const;

  ByteReader in_;
};

}  // namespace kernspect
