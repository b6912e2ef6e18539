// Writes the function for one segment: a loop over the block's lanes, a vector at a time.
//
// Registers are read from the interpreter's rows when first needed, and those that are still wanted go back
// at the end. A store is a segment's last operation. So nothing changes until every check has passed, and
// when one fails, the interpreter can take over from the segment's start.
#pragma once

#include <map>
#include <set>
#include <span>

#include "exec/compile/backend.hpp"
#include "exec/compile/frame.hpp"
#include "exec/compile/value.hpp"

namespace kernspect::jit {

// What code is specialised on.
struct Layout {
  Vectors vectors = Vectors::Baseline;
  uint32_t width = 0;  // lanes in a vector
  uint64_t row_bytes = 0;
  uint32_t block_x = 0;
  uint64_t local_stride = 0;  // from one lane's local memory to the next
  exec::Slot stack_top = {};
};

// What is expected of a row, within each vector.
struct RowShape {
  std::optional<uint64_t> stride = {};
  bool is_proven = false;  // for all lanes, running or not
  std::optional<uint64_t> constant = {};
  bool is_in_lane_zero = false;      // and perhaps in no other
  const exec::Op* recipe = nullptr;  // if there is one, the row itself may be out of date
};

using RowShapes = std::map<uint32_t, RowShape>;

// Where an access is on the host, after its check.
struct Checked {
  std::string pointer;  // for lane 0
  int64_t offset = 0;   // of the instruction that `pointer` is for
};

class SegmentWriter {
 public:
  SegmentWriter(const Layout& specialised, const RowShapes& shapes, bool may_guess);

  // Throws Unsupported for an operation that only the interpreter can do.
  void add(std::span<const exec::Op> ops);

  std::string finish(const std::string& name);

  // All that the slot holds: 1, 32 or 64 bits.
  Value read(exec::Slot slot);
  void write(exec::Slot slot, const Value& value);

  // Stops unless the i1 `condition` is true. `note` may write to the frame first.
  void require(const std::string& condition, Stop stop, const std::function<void()>& note = {});

  // Leaves the vector to the interpreter if `condition` is true in any lane.
  void avoid(const Value& condition);

  // Must come before anything that cannot be undone.
  void settle();

  const Layout& layout;
  Code code;
  uint32_t accesses = 0;                       // so far
  std::map<const exec::Op*, Checked> checked;  // accesses that an earlier one's check covers

 private:
  std::string place_of(exec::Slot slot);
  Value load(exec::Slot slot);
  void store(exec::Slot slot, const Value& value);

  const RowShapes& shapes_;
  std::map<uint32_t, Value> held_;          // by row
  std::map<uint32_t, exec::Slot> changed_;  // by row
  std::optional<Value> avoided_;
};

}  // namespace kernspect::jit
