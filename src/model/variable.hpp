// A __device__ or __constant__ variable, whatever format it came from.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/digest.hpp"
#include "model/field.hpp"

namespace kernspect {

enum class VariableSpace : uint8_t { Global, Constant, Managed };

std::string_view to_string(VariableSpace space);
std::optional<VariableSpace> parse_variable_space(std::string_view text);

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
  std::optional<VariableSpace> space = {};  // AMD's code objects do not record it.

  // The loader adds these.
  std::string demangled = {};  // empty unless `name` is a C++ name
  std::string file = {};       // its path, if it is in a package
  uint32_t image = 0;
  std::shared_ptr<const Field> layout = {};  // null where source types are unknown

  const std::string& display_name() const { return demangled.empty() ? name : demangled; }

  // Sets `initializer` from the initial bytes. Zeros at the end make no difference, since PTX may leave them
  // out. Call this before add_pointer().
  void set_initial_bytes(std::string_view bytes);

  // Adds an address in the initialiser. `initializer` takes in the symbol and the addend, not the address
  // itself, so it stays the same wherever the module is loaded.
  void add_pointer(Pointer pointer, std::string_view symbol, int64_t addend);
};

// Returns the most telling short form of its type, such as "World", "f32" or "32 bytes".
std::string describe_type(const ModuleVariable& variable);

// Returns the variable that `name` means, which is a symbol, a C++ name such as "fx::lens", or the end of one
// such as "lens". Throws, with the candidates, if there is none or more than one.
const ModuleVariable& choose_variable(std::span<const ModuleVariable> variables, const std::string& name);

// Returns true if a variable keeps its value through a reload, which it does if it keeps its name, size and
// initialiser.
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
