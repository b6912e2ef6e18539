// The updates of `atom` and `red`, which bulk copies and surfaces make too.
#pragma once

#include "exec/interpret/binder.hpp"

namespace kernspect::exec {

// Returns the new value, from the old one and the operands. `is_shared` is true in shared memory.
using Update = std::function<uint64_t(uint64_t old, uint64_t b, uint64_t c, bool is_shared)>;

// Takes the modifier that names the operation. Throws Unsupported if the type does not have it.
Update take_update(Form& form, Type type);

// Updates each element of `size` bytes in a range with the one at the same place in `values`.
void update_range(const Update& update, uint32_t size, std::span<uint8_t> range, const uint8_t* values,
                  bool is_shared);

}  // namespace kernspect::exec
