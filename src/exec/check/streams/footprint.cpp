#include "exec/check/streams/footprint.hpp"

#include <algorithm>

#include "exec/ir/form.hpp"

namespace kernspect::exec {

void PageBits::set(uint64_t first, uint64_t count) {
  while (count != 0) {
    const uint64_t here = std::min(count, 64 - first % 64);
    words_[first / 64] |= low_bits(static_cast<uint32_t>(here)) << first % 64;
    first += here;
    count -= here;
  }
}

std::optional<uint64_t> PageBits::first_in_common(const PageBits& other) const {
  for (size_t i = 0; i < words_.size(); ++i) {
    if (const uint64_t both = words_[i] & other.words_[i]) return 64 * i + std::countr_zero(both);
  }
  return std::nullopt;
}

uint64_t PageBits::count() const {
  uint64_t total = 0;
  for (const uint64_t word : words_) total += std::popcount(word);
  return total;
}

bool PageBits::remove(const PageBits& other) {
  uint64_t left = 0;
  for (size_t i = 0; i < words_.size(); ++i) left |= words_[i] &= ~other.words_[i];
  return left != 0;
}

Mark& Footprint::mark_for(const ActorPtr& actor, const AllocationPtr& allocation, uint64_t page) {
  if (last_.second != nullptr && last_.first == page && last_.second->actor == actor) return *last_.second;
  std::list<Mark>& marks = pages_[page];
  const auto found = std::ranges::find(marks, actor, &Mark::actor);
  last_ = {page, found != marks.end() ? &*found
                                      : &marks.emplace_back(Mark{
                                            actor, allocation, allocation->kind == Extent::Kind::Borrowed})};
  return *last_.second;
}

void Footprint::add(const ActorPtr& actor, const AllocationPtr& allocation, uint64_t address, uint64_t size,
                    uint64_t block, uint32_t lane) {
  while (size != 0) {
    const uint64_t offset = address % kMarkBytes;
    const uint64_t here = std::min(size, kMarkBytes - offset);
    Mark& mark = mark_for(actor, allocation, address - offset);
    mark.bytes.set(offset, here);
    if (offset < mark.lowest) std::tie(mark.lowest, mark.block, mark.lane) = std::tuple(offset, block, lane);
    address += here;
    size -= here;
  }
}

}  // namespace kernspect::exec
