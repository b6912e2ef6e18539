// A vector clock: for each key, such as a thread, the time before which all that it did is known.
//
// A launch may have millions of threads, and a lock may hand what one knows on to every other. So a clock is
// a tree that never changes, and clocks share their branches. Each level takes five bits of the key, which
// puts the lanes of a warp under one node, and the warps of a block under the next. A node may have a time
// for all that lies under it, and so a block that has passed a barrier is one node. Joining two clocks costs
// only as much as they differ.
#pragma once

#include <cstdint>
#include <memory>

namespace kernspect::exec {

using Time = uint64_t;

class Clock {
 public:
  static constexpr uint32_t kDigitBits = 5;

  Clock() = default;

  // Returns a clock that has `time` for every key that gives `prefix` once its lowest `levels` digits are
  // dropped.
  static Clock of_all_under(uint64_t prefix, uint32_t levels, Time time);

  // Returns a clock that has `time` for the keys that are `prefix` and then one of the digits whose bits are
  // set.
  static Clock of_some_under(uint64_t prefix, uint32_t digits, Time time);

  // Returns the time for `key`, or 0 if nothing is known of it.
  Time at(uint64_t key) const;

  void join(const Clock& other);

  bool empty() const { return root_ == nullptr; }

  // Returns true if both are the very same tree. Clocks that are equal, but were made apart, are not.
  bool is_same(const Clock& other) const { return root_ == other.root_; }

  struct Node;

 private:
  explicit Clock(std::shared_ptr<const Node> root) : root_(std::move(root)) {}

  std::shared_ptr<const Node> root_;
};

}  // namespace kernspect::exec
