// Finds the line of an offset without searching the whole text, so that placing many things in a long
// file takes linear time. It costs nothing until it is needed, and is safe to share between threads.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

namespace kernspect {

// Requires: `text` is the same in every call, and `offset` is not past its end.
class LineIndex {
 public:
  LineIndex();

  size_t line_start(std::string_view text, size_t offset) const;

  // Counts from 1.
  uint32_t line_number(std::string_view text, size_t offset) const;

 private:
  struct Marks;

  const Marks& marks_of(std::string_view text) const;

  std::shared_ptr<Marks> marks_;
};

}  // namespace kernspect
