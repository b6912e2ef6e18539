// VL.CudaGraph's sidecars, and type names as people write them.
#pragma once

#include <array>

#include "model/scalar_type.hpp"

namespace kernspect {

// Each key of VL.CudaGraph's, with ours that means the same.
inline constexpr auto kRenamedKeys = std::to_array<std::pair<const char*, const char*>>({
    {"entryPoint", "name"},
    {"blockSize", "block"},
    {"sharedMemoryBytes", "shared_memory_dynamic"},
    {"isPointer", "is_pointer"},
});

struct WrittenType {
  bool is_pointer = false;
  std::optional<ScalarType> scalar;  // for a pointer, its elements
};

// Parses a type such as "uint", "const float*" or "*fp16".
WrittenType parse_written_type(std::string_view text);

}  // namespace kernspect
