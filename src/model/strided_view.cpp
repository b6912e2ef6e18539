#include "model/strided_view.hpp"

#include <algorithm>
#include <cassert>

namespace kernspect {

uint64_t span_of_view(std::span<const uint64_t> shape, std::span<const uint64_t> strides,
                      uint64_t element_size) {
  assert(shape.size() == strides.size());
  if (std::ranges::count(shape, 0) != 0) return 0;
  uint64_t span = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    uint64_t reach = 0;
    if (__builtin_mul_overflow(shape[axis] - 1, strides[axis], &reach) ||
        __builtin_add_overflow(span, reach, &span))
      return UINT64_MAX;
  }
  return __builtin_mul_overflow(span, element_size, &span) ? UINT64_MAX : span;
}

std::vector<uint64_t> contiguous_strides(std::span<const uint64_t> shape) {
  std::vector<uint64_t> strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis)
    strides[axis - 2] = strides[axis - 1] * std::max<uint64_t>(shape[axis - 1], 1);
  return strides;
}

StridedView::StridedView(std::span<const uint64_t> shape, std::span<const uint64_t> strides,
                         uint64_t element_size)
    : run_(element_size) {
  if (std::ranges::count(shape, 0) != 0) return;
  std::vector<Axis> sorted;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != 0) sorted.push_back({strides[axis] * element_size, shape[axis]});
  }
  std::ranges::sort(sorted);
  uint64_t span = element_size;
  for (const Axis& axis : sorted) {
    const bool joins_runs = axes_.empty() ? axis.stride <= span : axis.stride < span;
    span += (axis.extent - 1) * axis.stride;
    if (joins_runs) {
      axes_.clear();
      run_ = span;
    } else {
      axes_.push_back(axis);
    }
  }
}

std::optional<uint64_t> StridedView::offset_in_run(uint64_t offset) const {
  for (size_t i = axes_.size(); i-- > 0;) {
    if (offset / axes_[i].stride >= axes_[i].extent) return std::nullopt;
    offset %= axes_[i].stride;
  }
  return offset < run_ ? std::optional(offset) : std::nullopt;
}

std::optional<StridedView::Run> StridedView::run_at(uint64_t offset) const {
  assert(has_gaps());
  const std::optional<uint64_t> within = offset_in_run(offset);
  if (!within) return std::nullopt;
  // The last run of one step along an outer axis may touch the first of the next.
  const uint64_t start = offset - *within;
  const bool touches_next = axes_.size() > 1 && offset_in_run(start + run_);
  return Run{start, touches_next ? 2 * run_ : run_};
}

}  // namespace kernspect
