#include "ptx/analysis/origins.hpp"

#include <algorithm>

namespace kernspect::ptx {

OriginSet Origins::intern(std::vector<Origin> members) {
  const auto [entry, is_new] = ids_.emplace(std::move(members), static_cast<OriginSet>(members_.size()));
  if (is_new) members_.push_back(&entry->first);
  return entry->second;
}

OriginSet Origins::unite(OriginSet a, OriginSet b) {
  if (a == 0 || b == 0 || a == b) return a | b;
  const auto [entry, is_new] = unions_.try_emplace(uint64_t{std::min(a, b)} << 32 | std::max(a, b));
  if (is_new) {
    std::vector<Origin> both;
    std::ranges::set_union(members(a), members(b), std::back_inserter(both));
    entry->second = intern(std::move(both));
  }
  return entry->second;
}

bool Origins::overlap(OriginSet a, OriginSet b) const {
  return std::ranges::any_of(
      members(a), [&](const Origin& origin) { return std::ranges::binary_search(members(b), origin); });
}

}  // namespace kernspect::ptx
