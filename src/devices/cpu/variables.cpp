#include "devices/cpu/variables.hpp"

#include <cstring>

namespace kernspect::cpu {

Variables::~Variables() {
  for (const auto& [offset, address] : addresses_) memory_.release(address, false);
}

std::optional<uint64_t> Variables::allocate(const ptx::Variable& variable) {
  const bool is_constant = variable.space == ptx::Space::Const;
  const bool is_memory = (is_constant || variable.space == ptx::Space::Global) &&
                         class_of(variable.type) != ptx::TypeClass::Opaque;
  if (!is_memory || variable.is_extern) return std::nullopt;
  if (const auto known = addresses_.find(variable.position.offset); known != addresses_.end())
    return known->second;
  const uint64_t address =
      memory_.add({.size = variable.size,
                   .kind = is_constant ? Allocation::Kind::Constant : Allocation::Kind::Variable,
                   .is_read_only = is_constant,
                   .name = std::string(variable.name)});
  addresses_[variable.position.offset] = address;
  std::memcpy(memory_.find(address)->allocation.host, variable.initial_bytes.data(),
              std::min<uint64_t>(variable.initial_bytes.size(), variable.size));
  unrelocated_.push_back({address, &variable});
  return address;
}

void Variables::relocate(const Placed& placed) {
  uint8_t* host = memory_.find(placed.address)->allocation.host;
  for (const ptx::Relocation& relocation : placed.variable->relocations) {
    const ptx::Symbol* symbol = module_.find(relocation.symbol);
    std::optional<uint64_t> target;
    if (symbol != nullptr)
      target =
          symbol->is_function ? function_address(symbol->index) : allocate(module_.variables[symbol->index]);
    if (!target) {
      throw Error(module_.diagnose(
          relocation.position,
          fmt::format("the address of '{}' is not known within this module", relocation.symbol),
          ErrorCode::UnsupportedInstruction));
    }
    const uint64_t value = (*target + static_cast<uint64_t>(relocation.addend)) >> relocation.shift;
    if (relocation.offset + relocation.size <= placed.variable->size) {
      std::memcpy(host + relocation.offset, &value, std::min<size_t>(relocation.size, sizeof value));
    }
  }
}

std::optional<uint64_t> Variables::address_of(const ptx::Variable& variable) {
  const std::optional<uint64_t> address = allocate(variable);
  // A list and not recursion, since a linked list of variables may be long.
  while (!unrelocated_.empty()) {
    const Placed placed = unrelocated_.back();
    unrelocated_.pop_back();
    relocate(placed);
  }
  return address;
}

}  // namespace kernspect::cpu
