// A shortcut for validating large files. Whether an instruction of registers and plain numbers is valid
// depends only on its shape, which is its text with a type for each register, and with each number reduced to
// zero, another integer or a float:
//
//   add.s32 %r1, %r2, 4;      both have the shape
//   add.s32 %r7, %r5, 16;     add.s32 <b32>, <b32>, <integer>
//
// Half a million instructions have a few hundred shapes, so a check parses the first of each, and passes over
// the rest. A shape is not learnt if its validity depended on the value of a number.
#pragma once

#include <deque>

#include "ptx/scopes.hpp"

namespace kernspect::ptx {

class ValidShapes {
 public:
  struct Run {
    uint64_t count = 0;
    Token last;  // its semicolon
  };

  // Returns the run of instructions from `start` on whose shapes are known to be valid.
  Run pass_over(std::string_view text, Position start, Scopes& scopes);

  // Learns the shape of the statement at which the last run stopped. The caller has found it valid, and its
  // semicolon is at `end`.
  void learn(uint32_t end);

 private:
  static constexpr size_t kLongest = 192;

  // Leaves the shape in `shape_`, and returns where the semicolon is, or 0 if there is no shape.
  size_t read_shape(std::string_view text, size_t start, Scopes& scopes);

  NameMap<bool> known_;
  std::deque<std::string> texts_;
  std::array<char, 2 * kLongest> shape_;
  size_t shape_size_ = 0;
  size_t unknown_end_ = 0;
};

}  // namespace kernspect::ptx
