// Gives rows to constants and registers. Temporaries take turns in the same rows, which keeps a
// block's working set in the cache.
#pragma once

#include "exec/ir/program.hpp"
#include "ptx/control_flow.hpp"

namespace kernspect::exec {

Width width_of(ptx::Type type);

// The rows that all functions share.
class Rows {
 public:
  explicit Rows(Program& program);

  Slot add(Width width);
  Slot constant(Width width, uint64_t value);
  Slot special(ptx::Special special, uint32_t axis);

 private:
  Program& program_;
  std::map<std::pair<Width, uint64_t>, Slot> constants_;
};

// The rows of one function.
class RegisterSlots {
 public:
  RegisterSlots(Rows& rows, const ptx::Body& body, const ptx::ControlFlow& flow);

  // Returns the row of a register, and gives it one if need be. A .b128 has two Long slots, one after the
  // other, and this is the first.
  Slot slot_of(uint32_t id);

  // Gives the register a row that nothing else uses. Requires: it has none yet.
  void pin(uint32_t id) { is_temporary_[id] = false; }

  // Frees the rows of the temporaries that instruction `index` was the last to use.
  void finish(uint32_t index);

  // Returns true if any instruction reads the register, or the function returns it.
  bool is_read(uint32_t id) const { return is_read_[id]; }

  const std::vector<Slot>& all() const { return all_; }

 private:
  Rows& rows_;
  const ptx::Body& body_;
  std::vector<bool> is_temporary_;
  std::vector<bool> is_read_;
  std::vector<uint32_t> last_use_;
  std::vector<std::optional<Slot>> slots_;
  std::array<std::vector<Slot>, 3> free_;  // by width
  std::vector<Slot> all_;
};

inline Slot high_half(Slot low) {
  return {low.row + 2, Width::Long};
}

}  // namespace kernspect::exec
