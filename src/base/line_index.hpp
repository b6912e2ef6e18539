// Finds the line of a byte offset in a text. Counting newlines from the start for each offset would take
// quadratic time in a long file with many messages. So the index notes the line at every 512th byte, and
// counts only from there. It is built on first use, and is safe to share between threads.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

namespace kernspect {

// Requires: `text` is the same in every call, and `offset` is not past its end.
class LineIndex {
 public:
  LineIndex();

  // Returns the offset at which the line that holds `offset` starts.
  size_t line_start(std::string_view text, size_t offset) const;

  // Returns the number of the line that holds `offset`, counted from 1.
  uint32_t line_number(std::string_view text, size_t offset) const;

 private:
  struct Marks;

  const Marks& marks_of(std::string_view text) const;

  std::shared_ptr<Marks> marks_;
};

}  // namespace kernspect
