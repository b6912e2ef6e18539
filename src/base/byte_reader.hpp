// A binary may be truncated, corrupt or hostile, so no length or offset in it can be trusted. ByteReader is
// the only code that turns its bytes into integers, and it checks the bounds of every read. Each read names
// its field:
//
//   ByteReader entry = file.slice(offset, size, "fatbin entry");
//   const uint16_t kind = entry.u16("entry kind");
//
// A slice remembers where it lies in the whole file. So a reader for a format needs no checks of its own
// against the end of the data, and a failure still says what was missing and where:
//
//   at byte 0x50: truncated or corrupt: entry kind needs 2 bytes, but only 1 are left
#pragma once

#include <bit>
#include <cstring>

#include "base/blob.hpp"
#include "base/error.hpp"

namespace kernspect {

static_assert(std::endian::native == std::endian::little, "GPU binaries and buffers are little-endian");

class ByteReader {
 public:
  // Requires: `file` outlives the reader. `base` is the offset of `bytes` within it.
  ByteReader(Bytes bytes, std::string_view file, uint64_t base = 0)
      : bytes_(bytes), file_(file), base_(base) {}

  uint8_t u8(const char* field) { return read<uint8_t>(field); }
  uint16_t u16(const char* field) { return read<uint16_t>(field); }
  uint32_t u32(const char* field) { return read<uint32_t>(field); }
  uint64_t u64(const char* field) { return read<uint64_t>(field); }

  // Returns the next `count` bytes, and moves past them.
  Bytes take(uint64_t count, const char* field) {
    require(position_, count, field);
    position_ += count;
    return bytes_.subspan(position_ - count, count);
  }

  void skip(uint64_t count, const char* field) { take(count, field); }

  void seek(uint64_t offset, const char* field) {
    require(offset, 0, field);
    position_ = offset;
  }

  // Returns a reader of the `size` bytes at `offset` from this reader's start.
  ByteReader slice(uint64_t offset, uint64_t size, const char* field) const {
    require(offset, size, field);
    return {bytes_.subspan(offset, size), file_, base_ + offset};
  }

  // Returns a reader of everything from `offset` on.
  ByteReader tail(uint64_t offset, const char* field) const {
    require(offset, 0, field);
    return slice(offset, size() - offset, field);
  }

  // Returns the string at `offset` from this reader's start, which must end in a NUL within the reader.
  std::string_view string_at(uint64_t offset, const char* field) const;

  bool starts_with(std::string_view magic) const { return as_text(bytes_).starts_with(magic); }
  bool at_end() const { return position_ == bytes_.size(); }
  uint64_t position() const { return position_; }
  uint64_t remaining() const { return bytes_.size() - position_; }
  uint64_t size() const { return bytes_.size(); }
  uint64_t base() const { return base_; }
  Bytes bytes() const { return bytes_; }

  Place place(uint64_t offset) const { return {.file = std::string(file_), .offset = base_ + offset}; }

  // Throws InvalidFormat for a malformed field at `offset` from this reader's start.
  template <class... Args>
  [[noreturn]] void fail(uint64_t offset, fmt::format_string<Args...> format, Args&&... args) const {
    throw Error(ErrorCode::InvalidFormat, place(offset), format, std::forward<Args>(args)...);
  }

 private:
  template <class T>
  T read(const char* field) {
    T value;
    std::memcpy(&value, take(sizeof value, field).data(), sizeof value);
    return value;
  }

  void require(uint64_t offset, uint64_t count, const char* field) const {
    if (offset > size() || count > size() - offset) fail_short(offset, count, field);
  }

  [[noreturn]] void fail_short(uint64_t offset, uint64_t count, const char* field) const;

  Bytes bytes_;
  std::string_view file_;
  uint64_t base_;
  uint64_t position_ = 0;
};

}  // namespace kernspect
