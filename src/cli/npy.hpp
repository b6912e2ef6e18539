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

// Whether `path` ends in .npy, in any letter case.
bool is_npy_name(std::string_view path);

// Converts big-endian and Fortran-ordered arrays.
HostArray parse_npy(const Blob& content, const std::string& name);

// NumPy's own words for the type, such as '<f4' with its quotes. A type that it lacks counts as bytes.
std::string npy_descriptor(std::optional<ScalarType> type);

// What comes before the data.
std::string npy_header(const HostArray& array);

}  // namespace kernspect
