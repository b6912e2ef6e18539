// Writes the operations of one basic block, for the lanes that are running.
//
// Compiled code does only the usual case. Where a check fails, because an address is outside its window or a
// float is one of the rare ones, the interpreter does the work instead, and so it is the one that finds every
// fault. To keep that cheap, neighbouring operations share one way out. Such a stretch changes no memory
// before its last check, so it can be replayed from its start:
//
//   ld a, [p]      if p is outside its window, go to the replay
//   ld b, [q]      if q is, likewise
//   add c, a, b
//   st [r], c      if r is, likewise; a store ends the stretch
//                  the replay puts p, q and r in their rows, interprets all four, and takes c from its row
//
// An operation that has no lowering is handed to the interpreter in the same way, every time.
#pragma once

#include "exec/compile/homes.hpp"
#include "exec/compile/lower/lower.hpp"

namespace kernspect::jit {

// What all blocks of one attempt at a region share.
struct RegionContext {
  const Plan& plan;
  const RowShapes& shapes;
  Code& code;
  Homes& homes;
  std::set<uint32_t>& checked_ops;              // those that have a check, as far as attempts have shown
  std::string polled;                           // a variable that sums up the places that have been polled
  std::map<uint32_t, Value> index_values = {};  // by row, of the arithmetic on the block's index
};

class BlockWriter : public Operands {
 public:
  // `is_first` is true for the region's first block, in which every value is still in its row.
  BlockWriter(RegionContext& context, bool is_first);

  Value read(exec::Slot slot) override;
  void write(exec::Slot slot, const Value& value) override;
  void require(const std::string& condition) override;
  void avoid(const Value& condition) override;
  void settle() override;
  void note_poll(const std::string& place) override;

  // Says that a row is known to hold `value`.
  void assume(uint32_t row, const Value& value) { held_[row] = {value, true}; }

  void add_index_ops();

  // Writes the code for `ops`. Requires: is_within_regions() holds for each, and none jumps.
  void add(Span ops);

  // Takes the values that later blocks of the region may read to their homes. `waited_for` are the rows that
  // lanes which wait at such blocks still want.
  void commit(const RowSet& live, const std::set<uint32_t>& waited_for);

  // Takes values to their rows, for running lanes that leave the region.
  void save(const RowSet& live);

 private:
  struct Held {
    std::optional<Value> value;  // nothing if it is only in its row
    bool is_in_row = false;
    bool is_changed = false;  // by this block
  };

  struct Stretch {
    Span ops;
    std::string replay;             // its label, once something leads there
    std::map<uint32_t, Held> held;  // at its start
    std::optional<Value> avoided = {};
  };

  Value fetch(exec::Slot slot);
  bool is_in_row(uint32_t row) const;
  void put_in_row(uint32_t row);
  void call_interpreter(Span ops);
  void interpret(Span ops);
  uint32_t end_of_stretch(uint32_t first, uint32_t end) const;
  void add_stretch(Span ops);
  void add_replay(const Stretch& stretch);
  void lower_one(uint32_t at, uint32_t end);
  void store_finished_rows(Span ops, uint32_t end);

  RegionContext& context_;
  const bool is_first_;
  std::map<uint32_t, Held> held_;  // by row
  std::optional<Stretch> stretch_;
  uint32_t at_ = 0;  // the operation that is being lowered
};

}  // namespace kernspect::jit
