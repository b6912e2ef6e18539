#include "runtime/variable_handle.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/field_changes.hpp"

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

// Finds a variable in the module's list, or else asks the device, which also knows those that are not listed,
// such as a compiler's own.
// Requires: the gate is held.
ModuleVariable look_up(const ModuleSlot& slot, const std::string& name) {
  const bool is_listed = std::ranges::count(slot.variables, name, &ModuleVariable::name) > 0;
  const std::optional<DeviceVariable> unlisted =
      !is_listed && slot.current ? slot.current->module->find_variable(name) : std::nullopt;
  if (unlisted) return {name, unlisted->range.size, unlisted->type, unlisted->is_scalar};
  return choose_variable(slot.variables, name);
}

// Returns the element type of an array of any rank. Handles compare only that, since an array that grows or
// shrinks still has the elements that they know.
const Field& without_outer_arrays(const Field& layout) {
  return layout.is_sequence() ? without_outer_arrays(layout.fields.front()) : layout;
}

class VariableHandle : public Buffer {
 public:
  VariableHandle(const KernelSlot& kernel, const std::string& name, std::optional<ElementClaim> claim)
      : slot_(kernel.current()->module_slot),
        checked_(kernel.is_checked() ? kernel.shared_from_this() : nullptr),
        claim_(claim) {
    const std::unique_lock lock = hold();
    ModuleVariable first = look_up(*slot_, name);
    name_ = std::move(first.name);
    layout_ = std::move(first.layout);
    first_size_ = find().range.size;
  }

  BufferPlace locate() const override {
    const std::unique_lock lock = hold();
    return place_of(find());
  }

  // A copy holds the gate, so that it cannot go to a version whose value has already been handed on.
  void write(uint64_t offset, Bytes bytes) const override {
    const std::unique_lock lock = hold();
    place_for_copy(bytes.size()).write(offset, bytes);
  }

  void read(uint64_t offset, std::span<uint8_t> bytes) const override {
    const std::unique_lock lock = hold();
    place_for_copy(bytes.size()).read(offset, bytes);
  }

 private:
  // Takes the gate. Throws if the handle is from a binding that the newest version does not fit.
  std::unique_lock<std::mutex> hold() const {
    std::unique_lock lock(*slot_->gate);
    if (checked_) checked_->current(lock);
    return lock;
  }

  // Throws if a reload has changed the variable's fields, since the handle's owner would go on writing the
  // old ones.
  void check_fields(const ModuleVariable& now) const {
    if (!now.layout || now.layout == layout_) return;
    if (layout_ && without_outer_arrays(*layout_).is_record()) {
      for (const FieldChange& change : compare_fields(
               without_outer_arrays(*layout_), without_outer_arrays(*now.layout), now.display_name())) {
        if (!change.is_breaking) continue;
        throw Error(ErrorCode::ParameterMismatch, {},
                    "this handle was made before the variable's fields changed: {}", change.message);
      }
    }
    layout_ = now.layout;
  }

  // Throws unless the claim suits a struct. It may be taken as a whole, as its bytes, or as the scalars that
  // it is made of.
  void check_claim(const ModuleVariable& now) const {
    const Field& element = without_outer_arrays(*now.layout);
    if (!claim_ || claim_->size == 1 || !element.is_record() || element.size == 0 ||
        claim_->size % element.size == 0)
      return;
    const std::optional<ScalarType> uniform = uniform_type(element);
    if (uniform && (!claim_->type || same_but_for_sign(*uniform, *claim_->type))) return;
    throw Error(ErrorCode::ParameterMismatch, {},
                "the variable '{}' is {}, of {}, but its handle takes it for {}",
                printable(now.display_name()), printable(now.layout->cpp_type), count_of(now.size, "byte"),
                describe_size(claim_->size, claim_->type));
  }

  DeviceVariable find() const {
    std::optional<DeviceVariable> found =
        slot_->current ? slot_->current->module->find_variable(name_) : std::nullopt;
    if (!found)
      throw Error(ErrorCode::InvalidArgument, {}, "the module has no variable '{}'", printable(name_));
    const auto listed = std::ranges::find(slot_->variables, name_, &ModuleVariable::name);
    if (listed != slot_->variables.end() && listed->layout) {
      check_fields(*listed);
      check_claim(*listed);
      found->type = listed->type;
      found->is_scalar = listed->is_scalar;
    }
    if (!claim_ || !contradicts(*claim_, *found)) return *found;
    throw Error(ErrorCode::ParameterMismatch, {}, "the variable '{}' is {}, but its handle takes it for {}{}",
                printable(name_), describe_size(found->range.size, found->type),
                found->is_scalar ? "" : "elements of ", describe_size(claim_->size, claim_->type));
  }

  BufferPlace place_of(const DeviceVariable& variable) const {
    return {slot_->current, slot_->current->device.get(), variable.range};
  }

  // Returns the variable's place, but throws if it is a scalar whose size a reload has changed. A caller who
  // has not noticed that a float became a double would otherwise copy half of it.
  BufferPlace place_for_copy(uint64_t size) const {
    const DeviceVariable variable = find();
    if (!variable.is_scalar || variable.range.size == first_size_ || variable.range.size == size)
      return place_of(variable);
    throw Error(ErrorCode::ParameterMismatch, {},
                "the variable '{}' has changed from {} to {}, so a copy of {} does not fit it",
                printable(name_), count_of(first_size_, "byte"), variable.range.size, size);
  }

  std::shared_ptr<const ModuleSlot> slot_;
  std::shared_ptr<const KernelSlot> checked_;
  std::string name_;                             // its symbol
  mutable std::shared_ptr<const Field> layout_;  // the latest that was seen to be like the first
  std::optional<ElementClaim> claim_;
  uint64_t first_size_ = 0;
};

}  // namespace

std::shared_ptr<const Buffer> find_variable(const KernelSlot& kernel, const std::string& name,
                                            std::optional<ElementClaim> claim) {
  return std::make_shared<VariableHandle>(kernel, name, claim);
}

}  // namespace kernspect
