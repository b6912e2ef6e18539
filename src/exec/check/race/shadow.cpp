#include "exec/check/race/shadow.hpp"

#include <algorithm>

namespace kernspect::exec {
namespace {

// Up to here a page grows by one stamp for each word, and from then on it doubles.
constexpr uint32_t kUsualDepth = 8;

// Every access looks at all stamps of its word, so this bounds the time.
constexpr uint32_t kMostDepth = 64;

// This bounds the memory, where every thread of a large launch reads the same tables.
constexpr uint64_t kMostDeepBytes = uint64_t{512} << 20;

}  // namespace

void Shadow::move_to(uint64_t number) {
  last_ = &chunks_[number];
  last_number_ = number;
}

bool Shadow::deepen(Page& page) {
  const bool is_deep = page.depth >= kUsualDepth;
  if (page.depth == kMostDepth || (is_deep && deep_bytes_ > kMostDeepBytes)) return false;
  const uint32_t depth = is_deep ? 2 * page.depth : page.depth + 1;
  if (is_deep) deep_bytes_ += sizeof(Stamp) * page.depth * kPageWords;
  auto stamps =
      std::make_unique<Stamp[]>(size_t{depth} * kPageWords);  // NOLINT(*-avoid-c-arrays): as in Page
  for (size_t word = 0; word < kPageWords && page.depth != 0; ++word)
    std::copy_n(&page.stamps[word * page.depth], page.depth, &stamps[word * depth]);
  page.stamps = std::move(stamps);
  page.depth = depth;
  return true;
}

void Shadow::forget(uint64_t address, uint64_t size) {
  for (uint64_t number = address / kChunkBytes; number <= (address + size) / kChunkBytes; ++number)
    chunks_.erase(number);
  last_number_ = UINT64_MAX;
}

}  // namespace kernspect::exec
