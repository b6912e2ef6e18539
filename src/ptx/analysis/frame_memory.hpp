// What a thread's local variables and call parameters hold at one point, so that a pointer is
// followed through spills and calls.
#pragma once

#include <optional>

#include "ptx/analysis/value.hpp"

namespace kernspect::ptx {

class FrameMemory {
 public:
  // A byte offset within a variable, or nothing if the offset is computed.
  using Offset = std::optional<uint64_t>;

  // Returns what may be there, or nothing if no store that we saw can have reached it.
  std::optional<Value> load(Origins& origins, Origin box, Offset offset, uint32_t size) const;

  // With `is_sure` and a known offset, the store replaces what was there. Otherwise either value may be there
  // afterwards.
  void store(Origins& origins, Origin box, Offset offset, uint32_t size, const Value& value, bool is_sure);

  void copy(Origin from, Origin to);
  void forget_function(uint32_t function);

  // Joins `other` into this memory, and returns whether that changed anything.
  bool widen(Origins& origins, const FrameMemory& other);

  size_t size() const { return cells_.size(); }

 private:
  static constexpr uint64_t kAnywhere = UINT64_MAX;

  struct Place {
    Origin box;
    uint64_t offset = 0;
    uint32_t size = 0;

    auto operator<=>(const Place&) const = default;
  };

  using Cell = std::pair<Place, Value>;

  std::span<const Cell> cells_of(Origin box) const;
  bool widen_cell(Origins& origins, const Cell& cell);

  std::vector<Cell> cells_;  // sorted by place
};

}  // namespace kernspect::ptx
