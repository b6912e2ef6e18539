// NumPy's .npy files.
#pragma once

#include "base/blob.hpp"
#include "sidecar/rule.hpp"

namespace kernspect {

struct HostArray {
  std::optional<ScalarType> type;  // unknown for raw bytes, records and complex numbers
  Shape shape;
  Blob data;                    // little-endian, in C order
  std::string descriptor = {};  // NumPy's own words for the type, if it came from there
};

bool is_npy(const Blob& content);

// Converts big-endian and Fortran-ordered arrays.
HostArray parse_npy(const Blob& content, const std::string& name);

// What comes before the data.
std::string npy_header(const HostArray& array);

}  // namespace kernspect
