#include "runtime/variable_handle.hpp"

#include "base/text.hpp"

namespace kernspect {
namespace {

bool contradicts(const ElementClaim& claim, const DeviceVariable& variable) {
  // Any variable may be taken for its bytes.
  if (claim.size == 1 && (!claim.type || claim.type == ScalarType::U8)) return false;
  if (claim.size == 0 || variable.range.size % claim.size != 0) return true;
  if (variable.is_scalar && claim.size != variable.range.size) return true;
  // Compilers declare an array or a struct as 8-bit integers, and a half as a 16-bit one.
  const bool are_both_typed = claim.type && variable.type && size_of(*variable.type) > 2;
  return are_both_typed && !same_but_for_sign(*claim.type, *variable.type);
}

std::string describe_size(uint64_t size, std::optional<ScalarType> type) {
  return count_of(size, "byte") + (type ? fmt::format(" of {}", to_string(*type)) : "");
}

class VariableHandle : public Buffer {
 public:
  VariableHandle(std::shared_ptr<const ModuleSlot> slot, std::string name, std::optional<ElementClaim> claim)
      : slot_(std::move(slot)), name_(std::move(name)), claim_(claim) {
    const std::lock_guard lock(*slot_->gate);
    first_size_ = find().range.size;
  }

  BufferPlace locate() const override {
    const std::lock_guard lock(*slot_->gate);
    return place_of(find());
  }

  // A copy holds the gate, so that it cannot go to a version whose value has already been handed on.
  void write(uint64_t offset, Bytes bytes) const override {
    const std::lock_guard lock(*slot_->gate);
    place_for_copy(bytes.size()).write(offset, bytes);
  }

  void read(uint64_t offset, std::span<uint8_t> bytes) const override {
    const std::lock_guard lock(*slot_->gate);
    place_for_copy(bytes.size()).read(offset, bytes);
  }

 private:
  DeviceVariable find() const {
    const std::optional<DeviceVariable> found =
        slot_->current ? slot_->current->module->find_variable(name_) : std::nullopt;
    if (!found)
      throw Error(ErrorCode::InvalidArgument, {}, "the module has no variable '{}'", printable(name_));
    if (!claim_ || !contradicts(*claim_, *found)) return *found;
    throw Error(ErrorCode::ParameterMismatch, {}, "the variable '{}' is {}, but its handle takes it for {}{}",
                printable(name_), describe_size(found->range.size, found->type),
                found->is_scalar ? "" : "elements of ", describe_size(claim_->size, claim_->type));
  }

  BufferPlace place_of(const DeviceVariable& variable) const {
    return {slot_->current, slot_->current->device.get(), variable.range};
  }

  // A caller who has not noticed that a float became a double would copy half of it.
  BufferPlace place_for_copy(uint64_t size) const {
    const DeviceVariable variable = find();
    if (!variable.is_scalar || variable.range.size == first_size_ || variable.range.size == size)
      return place_of(variable);
    throw Error(ErrorCode::ParameterMismatch, {},
                "the variable '{}' has changed from {} to {}, so a copy of {} does not fit it",
                printable(name_), count_of(first_size_, "byte"), variable.range.size, size);
  }

  std::shared_ptr<const ModuleSlot> slot_;
  std::string name_;
  std::optional<ElementClaim> claim_;
  uint64_t first_size_ = 0;
};

}  // namespace

std::shared_ptr<const Buffer> find_variable(const KernelSlot& kernel, const std::string& name,
                                            std::optional<ElementClaim> claim) {
  return std::make_shared<VariableHandle>(kernel.current()->module_slot, name, claim);
}

}  // namespace kernspect
