// The shadow of memory for the check of races: for each word, the stamps of the accesses that a later one
// might race with.
//
// Most words need one stamp or two, and a few need many. So the words of a small page have room for equally
// many, and that page is laid out anew when one of them needs more. A stamp has eight bytes, so each further
// one costs twice the memory that it shadows.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <unordered_map>

#include "exec/check/order/clock.hpp"

namespace kernspect::exec {

// One thread's access to some bytes of one word. All zeros is no access.
class Stamp {
 public:
  static constexpr uint32_t kAllBytes = 15;
  static constexpr uint32_t kMostSites = 1 << 16;
  static constexpr Time kLatestTime = UINT32_MAX;

  Stamp() = default;

  // An access is special if it is strong or pending, which only its site can tell.
  Stamp(Time time, uint32_t site, bool is_special, bool writes)
      : bits_(time << 32 | uint64_t{site} << 16 | (is_special ? kSpecial : 0) | (writes ? kWrites : 0)) {}

  Time time() const { return bits_ >> 32; }
  uint32_t site() const { return bits_ >> 16 & (kMostSites - 1); }
  uint32_t lane() const { return bits_ >> 6 & 1023; }
  bool is_special() const { return (bits_ & kSpecial) != 0; }
  bool writes() const { return (bits_ & kWrites) != 0; }
  uint32_t bytes() const { return bits_ & kAllBytes; }
  bool empty() const { return bits_ == 0; }

  // Its bytes, and whether it writes or is special.
  uint32_t shape() const { return bits_ & (kSpecial | kWrites | kAllBytes); }

  // Requires: this has no lane yet.
  Stamp by(uint32_t lane) const { return Stamp(bits_ | lane << 6); }
  Stamp on(uint32_t bytes) const { return Stamp((bits_ & ~uint64_t{kAllBytes}) | bytes); }

  bool operator==(const Stamp&) const = default;

 private:
  static constexpr uint64_t kWrites = 16;
  static constexpr uint64_t kSpecial = 32;

  explicit Stamp(uint64_t bits) : bits_(bits) {}

  uint64_t bits_ = 0;
};

class Shadow {
 public:
  static constexpr uint32_t kWordBytes = 4;
  static constexpr uint32_t kPageWords = 64;
  static constexpr uint64_t kPageBytes = uint64_t{kWordBytes} * kPageWords;

  struct Page {
    std::unique_ptr<Stamp[]>
        stamps;                // NOLINT(*-avoid-c-arrays): a vector would double the size of a page's head
    uint64_t lossy_words = 0;  // that have had to leave an access out
    uint32_t depth = 0;

    // Returns the room for the word at `address`. Its stamps come first, and then empty ones.
    std::span<Stamp> cell(uint64_t address) const { return {stamps.get() + word_of(address) * depth, depth}; }
  };

  static uint64_t word_of(uint64_t address) { return address / kWordBytes % kPageWords; }

  Page& page_at(uint64_t address) {
    if (address / kChunkBytes != last_number_) move_to(address / kChunkBytes);
    return (*last_)[address / kPageBytes % kChunkPages];
  }

  // Gives each word of the page room for more. Returns false if the page may grow no further.
  bool deepen(Page& page);

  // Drops the stamps of an allocation that has been freed, and has no neighbours.
  void forget(uint64_t address, uint64_t size);

 private:
  static constexpr uint64_t kChunkPages = 64;
  static constexpr uint64_t kChunkBytes = kPageBytes * kChunkPages;

  using Chunk = std::array<Page, kChunkPages>;

  void move_to(uint64_t number);

  std::unordered_map<uint64_t, Chunk> chunks_;
  uint64_t last_number_ = UINT64_MAX;
  Chunk* last_ = nullptr;
  uint64_t deep_bytes_ = 0;  // spent on pages that are deeper than barriers alone ever need
};

}  // namespace kernspect::exec
