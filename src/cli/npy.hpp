// NumPy's .npy files.
#pragma once

#include "base/blob.hpp"
#include "sidecar/rule.hpp"

namespace kernspect {

struct HostArray {
  std::optional<ScalarType> type;  // unknown for raw bytes, records and complex numbers
  Shape shape;
  Blob data;                               // little-endian, in C order
  std::string descriptor = {};             // NumPy's own words for the type, if it came from there
  bool is_descriptor_utf8 = false;         // rather than Latin-1
  std::optional<OtherElement> other = {};  // what it holds, if it has no `type` and is not raw bytes
};

bool is_npy(const Blob& content);

// Returns true if `path` ends in .npy, in any letter case.
bool is_npy_name(std::string_view path);

// Reads an array, and converts it if it is big-endian or in Fortran's order.
HostArray parse_npy(const Blob& content, const std::string& name);

// Returns NumPy's own words for the type, such as '<f4' with its quotes. A type that it lacks counts as
// bytes.
std::string npy_descriptor(std::optional<ScalarType> type);

// Returns all that comes before the data in a .npy file.
std::string npy_header(const HostArray& array);

}  // namespace kernspect
