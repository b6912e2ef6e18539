// All that one piece of work did to global memory, for the check of races between streams.
//
// Two launches either come one after the other or do not, so their threads and times do not matter. It is
// enough to know which bytes each line of code has used. That is a Mark: a bitmap over one page.
#pragma once

#include <functional>
#include <list>
#include <unordered_map>

#include "exec/check/order/clock.hpp"
#include "exec/memory/allocation.hpp"
#include "model/finding.hpp"

namespace kernspect::exec {

// One task of a stream: a launch with its children, a copy or a set.
struct Work {
  Clock clock;  // of all that comes before it, and of itself; its keys are timelines
  uint32_t timeline = 0;
  Time tick = 0;

  bool is_covered_by(const Clock& other) const { return tick < other.at(timeline); }
};

using WorkPtr = std::shared_ptr<Work>;

// A rewrite is a store that left its bytes as they were.
enum class Use : uint8_t { Read, StrongRead, Write, Rewrite, StrongWrite };

constexpr bool is_write(Use use) {
  return use >= Use::Write;
}

constexpr bool is_strong(Use use) {
  return use == Use::StrongRead || use == Use::StrongWrite;
}

// One line of a kernel, or one call of the host.
struct Actor {
  WorkPtr work;
  Use use = Use::Read;
  std::string noun;                                 // "kernel", "copy", "set" or "free"
  std::function<ThreadPlace()> place;               // with no thread; it may be slow
  std::optional<std::pair<Dim3, Dim3>> shape = {};  // the grid and the block, for a kernel
};

using ActorPtr = std::shared_ptr<const Actor>;

inline constexpr uint64_t kMarkBytes = 4096;

class PageBits {
 public:
  void set(uint64_t first, uint64_t count);
  bool has(uint64_t offset) const { return (words_[offset / 64] >> offset % 64 & 1) != 0; }
  std::optional<uint64_t> first_in_common(const PageBits& other) const;
  uint64_t count() const;

  // Clears the bits of `other`, and returns true if any are left.
  bool remove(const PageBits& other);

 private:
  std::array<uint64_t, kMarkBytes / 64> words_ = {};
};

struct Mark {
  ActorPtr actor;
  std::weak_ptr<const Allocation> allocation;
  bool is_borrowed = false;
  PageBits bytes = {};

  // A mark remembers only one thread, which is the one that used its lowest byte.
  uint64_t lowest = kMarkBytes;
  uint64_t block = 0;
  uint32_t lane = 0;
};

using MarksByPage = std::unordered_map<uint64_t, std::list<Mark>>;

class Footprint {
 public:
  void add(const ActorPtr& actor, const AllocationPtr& allocation, uint64_t address, uint64_t size,
           uint64_t block = 0, uint32_t lane = 0);

  MarksByPage take() && { return std::move(pages_); }

 private:
  Mark& mark_for(const ActorPtr& actor, const AllocationPtr& allocation, uint64_t page);

  MarksByPage pages_;
  std::pair<uint64_t, Mark*> last_ = {};
};

}  // namespace kernspect::exec
