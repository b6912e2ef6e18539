// Object files on disk, by a digest of all that went into them. The cache only ever saves time: an entry
// that cannot be read, written or trusted is as good as absent.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/digest.hpp"

namespace kernspect::jit {

class CodeCache {
 public:
  // Opens the cache that the environment names.
  CodeCache();

  // Returns the most bytes that the cache may hold. Throws if KERNSPECT_CACHE_BYTES is not an amount.
  static uint64_t capacity_from_environment();

  std::optional<std::string> find(Digest key) const;

  // Adds an entry, and makes room by removing those that were used longest ago.
  void store(Digest key, std::string_view object) const;

 private:
  std::filesystem::path path_of(Digest key) const;
  void trim() const;

  uint64_t capacity_;
  std::filesystem::path folder_;  // empty if there is no cache
};

}  // namespace kernspect::jit
