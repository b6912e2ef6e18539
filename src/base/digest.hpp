// 128-bit hashes of content. They tell versions apart, and are no defence against forgery.
#pragma once

#include <compare>
#include <cstdint>
#include <string_view>

namespace kernspect {

struct Digest {
  uint64_t low = 0;
  uint64_t high = 0;

  auto operator<=>(const Digest&) const = default;
};

Digest digest_of(std::string_view content);
Digest combine(Digest first, Digest second);

}  // namespace kernspect
