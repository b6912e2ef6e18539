// Which bytes belong to an array that is a view of a larger one.
//
// The first three columns of a matrix of f32 with five columns are runs of 12 bytes, one every 20:
//
//   xxxxxxxxxxxx........xxxxxxxxxxxx........xxxxxxxxxxxx
//
// The bytes between the runs are someone else's, so a kernel that touches them has the wrong strides, or has
// overrun a row. The order of the axes makes no difference here, so a transposed matrix is a single run.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace kernspect {

// Returns the bytes from the start of the first element to the end of the last, or UINT64_MAX if that
// overflows.
// Requires: there is a stride, in elements, for each axis.
uint64_t span_of_view(std::span<const uint64_t> shape, std::span<const uint64_t> strides,
                      uint64_t element_size);

// Returns the strides, in elements, of a dense array whose last axis varies fastest.
std::vector<uint64_t> contiguous_strides(std::span<const uint64_t> shape);

class StridedView {
 public:
  struct Run {
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  // Makes a view with no gaps.
  StridedView() = default;

  // Where the steps of an axis overlap, the gaps within them count as part of the view.
  // Requires: span_of_view does not saturate.
  StridedView(std::span<const uint64_t> shape, std::span<const uint64_t> strides, uint64_t element_size);

  bool has_gaps() const { return !axes_.empty(); }

  // Returns the run that has the byte at `offset`, or nothing if that byte is in a gap.
  // Requires: has_gaps().
  std::optional<Run> run_at(uint64_t offset) const;

 private:
  struct Axis {
    uint64_t stride = 0;  // in bytes
    uint64_t extent = 0;

    auto operator<=>(const Axis&) const = default;
  };

  std::optional<uint64_t> offset_in_run(uint64_t offset) const;

  std::vector<Axis> axes_;  // those that step from run to run, the shortest step first
  uint64_t run_ = 0;
};

}  // namespace kernspect
