// Copies between any two places, which the other kinds of copy are built on.
#pragma once

#include <string_view>

#include "hip/hip_runtime_api.h"

namespace kernspect::hip {

// Where the bytes of one end of a copy are kept between launches.
struct CopyEnd {
  uint64_t address = 0;
  bool is_on_device = false;
};

// As in AMD's runtime, the pointer decides. The caller's word only shows that a pointer is bad. `role` names
// the end in an error, such as for a range that leaves its buffer.
CopyEnd locate(const void* pointer, uint64_t size, bool is_said_to_be_on_device, std::string_view role);

void check_kind(hipMemcpyKind kind);
void copy(void* to, const void* from, size_t size, hipMemcpyKind kind);

}  // namespace kernspect::hip
