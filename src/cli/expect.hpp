// Compares a result with a file, for --expect.
#pragma once

#include "base/json.hpp"
#include "cli/npy.hpp"

namespace kernspect::cli {

// Two numbers match if they differ by at most `absolute + relative * |expected|`.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

struct Difference {
  Shape index;
  std::string found;
  std::string expected;
  long double distance = 0;  // infinite if only one of them is finite
};

struct Comparison {
  std::string misfit;  // why the two cannot be compared, or empty
  uint64_t count = 0;
  uint64_t differences = 0;
  Difference first = {};
  Difference worst = {};

  bool matches() const { return misfit.empty() && differences == 0; }
};

// Compares two arrays element by element. Numbers of different types are compared by value, so the reference
// may be more precise than the result. Where one side is only bytes, it takes the type of the other. A NaN
// matches a NaN.
Comparison compare_arrays(const HostArray& found, const HostArray& expected, Tolerance tolerance);

// Returns text such as "y differs from y.npy in 2 of 8 elements", with the first difference and the worst.
// Requires: the arrays do not match.
std::string to_string(const Comparison& comparison, const std::string& name, const std::string& path);

Json describe_as_json(const Comparison& comparison, const std::string& name, const std::string& path);

}  // namespace kernspect::cli
