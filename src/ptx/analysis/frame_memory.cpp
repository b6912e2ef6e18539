#include "ptx/analysis/frame_memory.hpp"

#include <algorithm>

namespace kernspect::ptx {

std::span<const FrameMemory::Cell> FrameMemory::cells_of(Origin box) const {
  const auto range =
      std::ranges::equal_range(cells_, box, {}, [](const Cell& cell) { return cell.first.box; });
  return {range.begin(), range.end()};
}

std::optional<Value> FrameMemory::load(Origins& origins, Origin box, Offset offset, uint32_t size) const {
  Value whole = Value::unset();
  Value pieces = Value::unset();
  for (const auto& [place, value] : cells_of(box)) {
    const bool is_placed = offset && place.offset != kAnywhere;
    if (is_placed && (place.offset >= *offset + size || *offset >= place.offset + place.size)) continue;
    if (place.size == size && (!is_placed || place.offset == *offset)) {
      whole = join(origins, whole, value);
    } else if (place.size < size && pieces.is_set) {
      pieces = mix(origins, pieces, as_partial(value));
    } else {
      pieces = join(origins, pieces, as_partial(value));
    }
  }
  Value result = join(origins, whole, pieces);
  if (!result.is_set) return std::nullopt;
  return result;
}

void FrameMemory::store(Origins& origins, Origin box, Offset offset, uint32_t size, const Value& value,
                        bool is_sure) {
  if (is_sure && offset) {
    const std::span<const Cell> own = cells_of(box);
    const auto begin = cells_.begin() + (own.data() - cells_.data());
    const auto end = begin + std::ssize(own);
    const auto is_covered = [&](const Cell& cell) {
      return cell.first.offset != kAnywhere && cell.first.offset >= *offset &&
             cell.first.offset - *offset + cell.first.size <= size;
    };
    cells_.erase(std::remove_if(begin, end, is_covered), end);
  }
  widen_cell(origins, {{box, offset.value_or(kAnywhere), size}, value});
}

bool FrameMemory::widen_cell(Origins& origins, const Cell& cell) {
  const auto at = std::ranges::lower_bound(cells_, cell.first, {}, &Cell::first);
  if (at != cells_.end() && at->first == cell.first) return ptx::widen(origins, at->second, cell.second);
  cells_.insert(at, cell);
  return true;
}

void FrameMemory::copy(Origin from, Origin to) {
  const std::span<const Cell> source = cells_of(from);
  std::vector<Cell> copies(source.begin(), source.end());
  for (Cell& cell : copies) cell.first.box = to;
  std::erase_if(cells_, [to](const Cell& cell) { return cell.first.box == to; });
  const auto at = std::ranges::lower_bound(cells_, Place{to}, {}, &Cell::first);
  cells_.insert(at, copies.begin(), copies.end());
}

void FrameMemory::forget_function(uint32_t function) {
  std::erase_if(cells_, [function](const Cell& cell) { return cell.first.box.owner == function; });
}

bool FrameMemory::widen(Origins& origins, const FrameMemory& other) {
  bool has_changed = false;
  for (const Cell& cell : other.cells_) has_changed |= widen_cell(origins, cell);
  return has_changed;
}

}  // namespace kernspect::ptx
