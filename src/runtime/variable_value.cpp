#include "runtime/variable_value.hpp"

#include <algorithm>
#include <cstring>

#include "base/text.hpp"
#include "model/debug_types.hpp"
#include "model/source_kernel.hpp"
#include "runtime/check_addresses.hpp"
#include "runtime/check_argument.hpp"
#include "runtime/struct_value.hpp"

namespace kernspect {
namespace {

// The checks take a kernel, but a variable belongs to none. A message about this one, which has no name,
// shows no signature.
const Kernel& no_kernel() {
  static const Kernel& kNone = *new Kernel();
  return kNone;
}

Parameter as_parameter(const ModuleVariable& variable) {
  if (variable.size > UINT32_MAX) {
    throw Error(ErrorCode::LimitExceeded, {}, "the variable '{}' has 4 GiB or more, so use it as a buffer",
                printable(variable.display_name()));
  }
  Parameter whole{.index = kVariableIndex,
                  .size = static_cast<uint32_t>(variable.size),
                  .name = {variable.display_name(), Source::Binary},
                  .layout = variable.layout};
  if (whole.layout) {
    // No analysis follows the pointers in a variable, so their use stays unknown.
    const bool is_pointer = whole.layout->kind == FieldKind::Pointer;
    whole.pointer_fields = is_pointer ? std::vector<PointerField>(1) : find_pointer_fields(*whole.layout);
  } else if (variable.type && variable.is_scalar && size_of(*variable.type) == variable.size) {
    whole.type = {*variable.type, Source::Ptx};
  } else if (variable.type && (is_float(*variable.type) || size_of(*variable.type) == sizeof(uint32_t))) {
    // Compilers declare a struct or an array as bytes, or as words if its initialiser has an address. They
    // declare halves as integers too, but other elements are real.
    const Field element{.size = size_of(*variable.type), .type = variable.type, .is_signless = true};
    whole.layout = std::make_shared<const Field>(sequence_field(element, variable.size / element.size));
  }
  return whole;
}

// Returns where the variable's name ends and a path begins. The first dot will not do, since a symbol may
// have one, and so may the arguments of a template.
size_t start_of_path(std::span<const ModuleVariable> variables, const std::string& name) {
  if (std::ranges::count(variables, name, &ModuleVariable::name) != 0) return name.size();
  return std::min(name.find_first_of(".[", name.find_last_of(":>") + 1), name.size());
}

}  // namespace

BufferPlace VariablePart::locate() const {
  const std::optional<DeviceVariable> found = module->module->find_variable(symbol);
  if (!found)
    throw Error(ErrorCode::InvalidArgument, {}, "the variable '{}' is not in this module", printable(symbol));
  return BufferPlace{module, module->device.get(), found->range}.part(spot.offset, spot.size);
}

VariablePart find_variable_part(const KernelSlot& kernel, const std::string& name) {
  const std::unique_lock<std::mutex> gate = kernel.hold();
  const std::shared_ptr<const LoadedKernel> version = kernel.current(gate);
  const std::vector<ModuleVariable>& variables = version->module_slot->variables;
  const size_t start = start_of_path(variables, name);
  const ModuleVariable& variable = choose_variable(variables, name.substr(0, start));
  Parameter whole = as_parameter(variable);
  FieldSpot spot = follow_path(spot_of(whole), std::string_view(name).substr(start));
  return {version->module, variable.name, std::move(whole), std::move(spot)};
}

VariableValue::VariableValue(const KernelSlot& kernel, const std::string& name, Argument value,
                             Diagnostics& warnings)
    : part_(find_variable_part(kernel, name)), bytes_(part_.spot.size) {
  const std::shared_ptr<Device>& device = kernel.device();
  std::vector<std::shared_ptr<const void>> while_checking;
  locate_buffers({&value, 1}, device.get(), &while_checking);
  lay_out_value(no_kernel(), part_.whole, part_.spot, value, bytes_, pointers_, warnings);
  for (InnerPointer& pointer : pointers_) {
    const Argument& argument = pointer.argument;
    if (argument.kind != ArgumentKind::Buffer) continue;
    pointer.memory = place_buffer(device, pointer);
    held_.push_back({pointer.path, argument.address, argument.size,
                     pointer.field != nullptr ? pointee_size(*pointer.field) : 0,
                     argument.buffer != nullptr ? argument.buffer->locate().keeper : pointer.memory});
    std::memcpy(&bytes_[pointer.offset - part_.spot.offset], &argument.address, sizeof argument.address);
  }
  check_addresses(no_kernel(), part_.whole, bytes_, part_.spot.offset, pointers_, device.get(), warnings);
}

bool VariableValue::mentions(uint64_t address) const {
  return !std::ranges::search(bytes_, std::span(reinterpret_cast<const uint8_t*>(&address), sizeof address))
              .empty();
}

void VariableValue::write() const {
  for (const InnerPointer& pointer : pointers_) {
    if (pointer.argument.storage == Storage::Fresh) refill(*pointer.memory, pointer.argument);
  }
  const BufferPlace place = part_.locate();
  if (part_.spot.field == nullptr || !part_.spot.field->bits) return place.write(0, bytes_);
  // A bit-field shares its bytes with its neighbours.
  std::vector<uint8_t> merged(bytes_.size());
  place.read(0, merged);
  for (uint32_t i = 0; i < merged.size(); ++i)
    merged[i] = static_cast<uint8_t>((merged[i] & ~bits_in_byte(part_.spot, i)) | bytes_[i]);
  place.write(0, merged);
}

void set_variable(const KernelSlot& kernel, const std::string& name, const Argument& value,
                  Diagnostics& warnings) {
  // Releasing a buffer may wait for the GPU, so the old ones go only after the gate is open again.
  std::shared_ptr<const std::vector<HeldBuffer>> before;
  while (true) {
    const VariableValue checked(kernel, name, value, warnings);
    const std::unique_lock<std::mutex> gate = kernel.hold();
    const std::shared_ptr<const LoadedKernel> version = kernel.current(gate);
    // After a reload the variable may have other fields, so the value is checked again.
    if (version->module != checked.part().module) continue;
    checked.write();
    before = version->module_slot->held;
    std::vector<HeldBuffer> held = checked.held();
    for (const HeldBuffer& old : before ? std::span(*before) : std::span<HeldBuffer>()) {
      const bool is_held_anew = std::ranges::any_of(checked.held(), [&old](const HeldBuffer& now) {
        return now.address == old.address && now.size == old.size;
      });
      if (!is_within(old.name, checked.part().spot.path) || (!is_held_anew && checked.mentions(old.address)))
        held.push_back(old);
    }
    version->module_slot->held =
        held.empty() ? nullptr : std::make_shared<const std::vector<HeldBuffer>>(held);
    return;
  }
}

}  // namespace kernspect
