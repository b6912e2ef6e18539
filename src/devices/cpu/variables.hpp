// The global and constant variables of one loaded module. Each is allocated when first named.
#pragma once

#include "devices/cpu/address_space.hpp"
#include "ptx/module.hpp"

namespace kernspect::cpu {

constexpr uint64_t function_address(uint32_t function) {
  return kFunctionWindow + function;
}

// For one thread at a time.
class Variables {
 public:
  Variables(const ptx::Module& module, AddressSpace& memory) : module_(module), memory_(memory) {}
  Variables(const Variables&) = delete;
  Variables& operator=(const Variables&) = delete;
  ~Variables();

  // Nothing for one that is defined in another module, or is no plain memory.
  std::optional<uint64_t> address_of(const ptx::Variable& variable);

 private:
  struct Placed {
    uint64_t address = 0;
    const ptx::Variable* variable = nullptr;
  };

  std::optional<uint64_t> allocate(const ptx::Variable& variable);
  void relocate(const Placed& placed);

  const ptx::Module& module_;
  AddressSpace& memory_;
  std::map<uint32_t, uint64_t> addresses_;  // by the text offset of the variable's name
  std::vector<Placed> unrelocated_;
};

}  // namespace kernspect::cpu
