#include "base/line_index.hpp"

#include <algorithm>
#include <mutex>
#include <vector>

namespace kernspect {
namespace {

constexpr size_t kBlockBytes = 512;

// Returns the text from the start of the block that holds `offset`, up to `offset`.
std::string_view block_before(std::string_view text, size_t offset) {
  return text.substr(offset - offset % kBlockBytes, offset % kBlockBytes);
}

}  // namespace

// For each block of the text, the line that its first byte is in.
struct LineIndex::Marks {
  struct Line {
    size_t start = 0;
    uint32_t number = 1;
  };

  std::once_flag once;
  std::vector<Line> lines;
};

LineIndex::LineIndex() : marks_(std::make_shared<Marks>()) {}

const LineIndex::Marks& LineIndex::marks_of(std::string_view text) const {
  std::call_once(marks_->once, [&] {
    Marks::Line line;
    for (size_t start = 0; start <= text.size(); start += kBlockBytes) {
      marks_->lines.push_back(line);
      const std::string_view block = text.substr(start, kBlockBytes);
      line.number += static_cast<uint32_t>(std::ranges::count(block, '\n'));
      if (const size_t last = block.rfind('\n'); last != std::string_view::npos)
        line.start = start + last + 1;
    }
  });
  return *marks_;
}

size_t LineIndex::line_start(std::string_view text, size_t offset) const {
  const std::string_view near = text.substr(0, offset).substr(offset - std::min(offset, kBlockBytes));
  const size_t last = near.rfind('\n');
  if (last != std::string_view::npos) return offset - near.size() + last + 1;
  return offset <= kBlockBytes ? 0 : marks_of(text).lines[offset / kBlockBytes].start;
}

uint32_t LineIndex::line_number(std::string_view text, size_t offset) const {
  const auto within_block = static_cast<uint32_t>(std::ranges::count(block_before(text, offset), '\n'));
  return marks_of(text).lines[offset / kBlockBytes].number + within_block;
}

}  // namespace kernspect
