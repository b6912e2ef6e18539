// A __device__ or __constant__ variable, whatever format it came from.
#pragma once

#include <string>
#include <vector>

#include "base/digest.hpp"
#include "model/scalar_type.hpp"

namespace kernspect {

struct ModuleVariable {
  // An address in the initialiser, which differs from one load to the next.
  struct Pointer {
    uint64_t offset = 0;
    uint32_t size = 0;
  };

  std::string name;
  uint64_t size = 0;
  std::optional<ScalarType> type = {};  // of it, or of its elements, where PTX declares one
  bool is_scalar = false;               // surely one value, and no array or struct
  Digest initializer = {};
  std::vector<Pointer> pointers = {};

  // Zeros at the end make no difference, since PTX may leave them out. Call this before add_pointer.
  void set_initial_bytes(std::string_view bytes);

  // The initialiser counts as the same for as long as it names the same place, wherever that is loaded.
  void add_pointer(Pointer pointer, std::string_view symbol, int64_t addend);
};

// The rule of reloading: a variable keeps its value if it keeps its name, size and initialiser.
bool keeps_value(const ModuleVariable& before, const ModuleVariable& now);

struct DeviceRange {
  uint64_t address = 0;
  uint64_t size = 0;
};

struct DeviceVariable {
  DeviceRange range;
  std::optional<ScalarType> type = {};  // as in ModuleVariable
  bool is_scalar = false;
};

}  // namespace kernspect
