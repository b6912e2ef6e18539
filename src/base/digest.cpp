#include "base/digest.hpp"

#include <xxhash.h>

#include <array>

namespace kernspect {

Digest digest_of(std::string_view content) {
  const XXH128_hash_t hash = XXH3_128bits(content.data(), content.size());
  return {hash.low64, hash.high64};
}

Digest combine(Digest first, Digest second) {
  const std::array both = {first, second};
  return digest_of({reinterpret_cast<const char*>(both.data()), sizeof both});
}

}  // namespace kernspect
