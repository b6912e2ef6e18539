// Two ways to refer to input. `Bytes` is a plain view. A `Blob` is a view that also keeps its storage alive,
// so an image can be a part of the file that it came from, with no copy, and still outlive whoever opened
// that file.
#pragma once

#include <cassert>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace kernspect {

using Bytes = std::span<const uint8_t>;

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline Bytes as_bytes(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

// A Blob never changes, and is cheap to copy, since its copies and parts share one mapping or allocation.
class Blob {
 public:
  Blob() = default;
  Blob(std::shared_ptr<const void> owner, Bytes bytes) : owner_(std::move(owner)), bytes_(bytes) {}

  static Blob from_string(std::string content) {
    auto owner = std::make_shared<const std::string>(std::move(content));
    return {owner, as_bytes(*owner)};
  }

  Bytes bytes() const { return bytes_; }
  std::string_view text() const { return as_text(bytes_); }
  size_t size() const { return bytes_.size(); }

  // Returns a part of this blob, which keeps the same storage alive.
  // Requires: `part` lies within bytes().
  Blob share(Bytes part) const {
    assert(part.empty() ||
           (part.data() >= bytes_.data() && part.data() + part.size() <= bytes_.data() + size()));
    return {owner_, part};
  }

  // Returns a larger view of the same storage, such as the container around an image.
  // Requires: `whole` lies in the same storage as bytes().
  Blob widen(Bytes whole) const { return {owner_, whole}; }

 private:
  std::shared_ptr<const void> owner_;
  Bytes bytes_;
};

}  // namespace kernspect
