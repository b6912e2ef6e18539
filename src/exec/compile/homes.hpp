// Where a region keeps each row's value between its blocks.
//
// A row that is a line wherever it is written needs one scalar for all lanes. That is wrong only if some
// lanes write it while others wait at a later block, and still want the value that they had. Any other row is
// a vector. It gets a variable if it is written in a loop or stays within the region, and otherwise stays in
// the interpreter's row, which saves copying it in and out.
//
// None of this is known until the code has been written. So the code is written for the best case, each write
// that proves that wrong widens its row's home, and the code is written again until no home has changed.
#pragma once

#include "exec/compile/region.hpp"
#include "exec/compile/value.hpp"

namespace kernspect::jit {

class Homes {
 public:
  // `loops` are those that lanes can go round without leaving the region.
  Homes(const Plan& plan, const Region& region, const std::vector<Span>& loops);

  // Forgets the variables of the last attempt.
  void start_attempt();

  // Returns true if a home has changed since start_attempt(), which makes the attempt's code useless.
  bool has_changed() const { return has_changed_; }

  // These return true if any operation of the region reads the row, or writes it.
  bool is_read(uint32_t row) const { return read_.contains(row); }
  bool is_written(uint32_t row) const { return written_.contains(row); }

  // Makes room for a value of that shape, or for any vector. `has_one_nan` says that it is an f32 whose NaNs
  // are all the usual one. While all of a row's values are, its variable may hold any NaN in their place.
  void admit(uint32_t row, const std::optional<Shape>& shape, bool has_one_nan);

  // Returns true if the row's home is a variable. A row that has had no value admitted has none.
  bool is_variable(uint32_t row) const;

  // Returns true if the row is known to stay in the interpreter's row, whatever is still admitted.
  bool is_its_row(uint32_t row) const;

  // These require a variable. `keeps_others` blends, for the sake of lanes that are not running.
  Value load(Code& code, exec::Slot slot);
  void store(exec::Slot slot, const Value& value, bool keeps_others);

 private:
  struct Variable {
    std::string value;
    std::string room;
  };

  const Variable& variable_of(Code& code, exec::Slot slot);

  std::set<uint32_t> read_;
  std::set<uint32_t> written_;
  std::set<uint32_t> better_in_rows_;
  std::map<uint32_t, std::optional<Shape>> shapes_;
  std::set<uint32_t> with_exact_bits_;
  std::map<uint32_t, Variable> variables_;
  bool has_changed_ = false;
};

}  // namespace kernspect::jit
