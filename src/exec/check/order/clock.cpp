#include "exec/check/order/clock.hpp"

#include <algorithm>
#include <vector>

#include "exec/ir/mask.hpp"

namespace kernspect::exec {

struct Clock::Node {
  uint32_t level = 0;   // how many digits lie under it
  uint32_t digits = 0;  // for which it has a child
  Time floor = 0;       // for all keys under it
  Time newest = 0;      // of any key under it
  std::vector<std::shared_ptr<const Node>> children = {};

  // Requires: it has that child.
  const std::shared_ptr<const Node>& child(uint32_t digit) const {
    return children[std::popcount(digits & ((1U << digit) - 1))];
  }

  bool has(uint32_t digit) const { return (digits >> digit & 1) != 0; }
};

namespace {

using NodePtr = std::shared_ptr<const Clock::Node>;

constexpr uint64_t kDigitMask = (1U << Clock::kDigitBits) - 1;

NodePtr parent_of(const NodePtr& child, uint64_t digit) {
  return std::make_shared<const Clock::Node>(
      Clock::Node{child->level + 1, 1U << digit, 0, child->newest, {child}});
}

NodePtr placed_at(NodePtr node, uint64_t prefix) {
  for (; prefix != 0; prefix >>= Clock::kDigitBits) node = parent_of(node, prefix & kDigitMask);
  return node;
}

// Joins two trees. It returns one of the two wherever it can, so that branches stay shared.
// Requires: both are of one level.
NodePtr joined(const NodePtr& a, const NodePtr& b) {
  if (a == b || a->floor >= b->newest) return a;
  if (b->floor >= a->newest) return b;
  Clock::Node both{a->level, 0, std::max(a->floor, b->floor), std::max(a->newest, b->newest)};
  both.children.reserve(std::popcount(a->digits | b->digits));
  for_each_bit(a->digits | b->digits, [&](uint32_t digit) {
    const bool is_in_both = a->has(digit) && b->has(digit);
    NodePtr child =
        is_in_both ? joined(a->child(digit), b->child(digit)) : (a->has(digit) ? a : b)->child(digit);
    if (child->newest <= both.floor) return;
    both.digits |= 1U << digit;
    both.children.push_back(std::move(child));
  });
  for (const NodePtr* one : {&a, &b}) {
    if ((*one)->floor == both.floor && (*one)->digits == both.digits && (*one)->children == both.children)
      return *one;
  }
  return std::make_shared<const Clock::Node>(std::move(both));
}

}  // namespace

Clock Clock::of_all_under(uint64_t prefix, uint32_t levels, Time time) {
  return Clock(placed_at(std::make_shared<const Node>(Node{levels, 0, time, time}), prefix));
}

Clock Clock::of_some_under(uint64_t prefix, uint32_t digits, Time time) {
  if (digits == kWholeWarp) return of_all_under(prefix, 1, time);
  const auto leaf = std::make_shared<const Node>(Node{0, 0, time, time});
  return Clock(placed_at(
      std::make_shared<const Node>(Node{1, digits, 0, time, std::vector(std::popcount(digits), leaf)}),
      prefix));
}

Time Clock::at(uint64_t key) const {
  const Node* node = root_.get();
  if (node == nullptr || key >> (kDigitBits * node->level) != 0) return 0;
  Time time = node->floor;
  while (node->digits != 0) {
    const auto digit = static_cast<uint32_t>(key >> (kDigitBits * (node->level - 1)) & kDigitMask);
    if (!node->has(digit)) break;
    node = node->child(digit).get();
    time = std::max(time, node->floor);
  }
  return time;
}

void Clock::join(const Clock& other) {
  if (other.empty() || is_same(other)) return;
  NodePtr theirs = other.root_;
  if (empty()) root_ = theirs;
  while (root_->level < theirs->level) root_ = parent_of(root_, 0);
  while (theirs->level < root_->level) theirs = parent_of(theirs, 0);
  root_ = joined(root_, theirs);
}

}  // namespace kernspect::exec
