// Whether an instruction of registers and plain numbers is valid depends only on its shape: its text, with
// a type for each register and without the numbers. Half a million instructions have a few hundred shapes,
// so a check parses the first of each and passes over the rest.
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

  // The instructions from `start` on whose shapes are known to be valid.
  Run pass_over(std::string_view text, Position start, Scopes& scopes);

  // Says that the statement after that run is valid, and has its semicolon at `end`.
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
