#include "runtime/launch.hpp"

#include "base/text.hpp"
#include "runtime/check_addresses.hpp"
#include "runtime/check_argument.hpp"
#include "runtime/check_tensor_map.hpp"

namespace kernspect {
namespace {

// Runs `check`, and passes the plan's warnings on even if it throws, since a warning may explain the refusal
// that follows it.
template <class Check>
void keep_warnings(const LaunchPlan& plan, Diagnostics& warnings, const Check& check) {
  try {
    check();
  } catch (const Error&) {
    append(warnings, plan.warnings);
    throw;
  }
  append(warnings, plan.warnings);
}

[[noreturn]] void refuse_needed(const Kernel& kernel, const NeededBuffer& needed) {
  throw Error(ErrorCode::ParameterMismatch, {}, "{} is missing; it needs a buffer of {}, for the shape {}",
              label_of(kernel.parameters[needed.parameter]), count_of(needed.size, "byte"),
              to_string(needed.shape));
}

void check_structs(const Kernel& kernel, Device* device, LaunchPlan& plan) {
  for (const Parameter& parameter : kernel.parameters) {
    const Argument& argument = plan.arguments[parameter.index];
    if (argument.kind == ArgumentKind::Raw)
      check_addresses(kernel, parameter, argument.bytes, 0, plan.pointers, device, plan.warnings);
  }
}

StridedView view_of(const Argument& argument) {
  if (argument.strides.empty() || !argument.type) return {};
  if (span_of_view(argument.shape, argument.strides, size_of(*argument.type)) > argument.size) return {};
  return {argument.shape, argument.strides, size_of(*argument.type)};
}

}  // namespace

CheckedLaunch::CheckedLaunch(const KernelSlot& kernel, std::span<Argument> arguments,
                             const LaunchRequest& request, MissingOutputs outputs, Diagnostics& warnings) {
  // This comes before the gate is held, since locating a variable takes a gate too.
  locate_buffers(arguments, kernel.device().get(), &submission_.memory);
  const Kernel& version = take_version(kernel);
  keep_warnings(plan_, warnings, [&] {
    check_launch(version, arguments, request, kernel.device()->limits(), plan_);
    for (const NeededBuffer& needed : plan_.needed) {
      if (outputs == MissingOutputs::Refuse && !version.parameters[needed.parameter].is_hidden)
        refuse_needed(version, needed);
    }
    finish_packing();
    check_structs(version, request.finds_memory ? nullptr : kernel.device().get(), plan_);
  });
}

CheckedLaunch::CheckedLaunch(const KernelSlot& kernel, Bytes packed, const LaunchRequest& request,
                             Diagnostics& warnings) {
  const Kernel& version = take_version(kernel);
  keep_warnings(plan_, warnings,
                [&] { check_packed_launch(version, packed, request, kernel.device()->limits(), plan_); });
  finish_packing();
}

// Takes the kernel's current version. On a device whose reloads copy variables, a launch of the old version
// must not start after that copy, or its writes would be lost. So there the gate stays held until the launch
// is on its way.
const Kernel& CheckedLaunch::take_version(const KernelSlot& slot) {
  gate_ = slot.hold();
  submission_.kernel = slot.current(gate_);
  submission_.arguments.in_variables = submission_.kernel->module_slot->held;
  if (!slot.device()->traits().copies_variables) gate_ = {};
  return submission_.kernel->kernel;
}

void CheckedLaunch::finish_packing() {
  const std::shared_ptr<Device>& device = kernel().module->device;
  for (const Parameter& parameter : kernel().kernel.parameters) {
    Argument& argument = plan_.arguments[parameter.index];
    if (argument.kind != ArgumentKind::Buffer) continue;
    std::shared_ptr<const Buffer> memory = place_buffer(device, parameter, argument);
    if (argument.storage == Storage::Fresh) fresh_[parameter.index] = memory;
    pass_buffer(argument, parameter.offset.value_or(0), std::move(memory));
  }
  for (InnerPointer& pointer : plan_.pointers) {
    if (pointer.argument.kind != ArgumentKind::Buffer) continue;
    pointer.memory = place_buffer(device, pointer);
    const uint32_t start = kernel().kernel.parameters[pointer.parameter].offset.value_or(0);
    pass_buffer(pointer.argument, start + pointer.offset, pointer.memory);
  }
  submission_.shape = plan_.shape;
  pack_arguments(kernel().kernel, plan_, submission_.arguments.bytes);
  for (const Parameter& parameter : kernel().kernel.parameters) {
    const Argument& argument = plan_.arguments[parameter.index];
    if (argument.tensor_map)
      kernel().device().encode(tensor_map_of(argument),
                               &submission_.arguments.bytes[parameter.offset.value_or(0)]);
  }
}

void CheckedLaunch::pass_buffer(const Argument& argument, uint32_t offset,
                                std::shared_ptr<const Buffer> memory) {
  submission_.arguments.buffers.push_back({offset, argument.size, argument.is_read_only, view_of(argument)});
  submission_.owns_memory |= argument.storage == Storage::Fresh;
  if (memory) submission_.memory.push_back(std::move(memory));
}

const Buffer* CheckedLaunch::fresh_buffer(uint32_t parameter) const {
  const auto found = fresh_.find(parameter);
  return found != fresh_.end() ? found->second.get() : nullptr;
}

void CheckedLaunch::run(const LaunchControl& control) {
  Device& device = kernel().device();
  device.unreported_faults().throw_next();
  has_run_ = true;
  if (!plan_.is_empty())
    submission_.module().launch(kernel().kernel, plan_.shape, submission_.arguments, control);
  gate_ = {};
  device.synchronize();
}

void CheckedLaunch::submit(Stream& stream, LaunchControl control) && {
  submission_.control = std::move(control);
  stream.submit(std::move(submission_));
  gate_ = {};
}

void CheckedLaunch::start_afresh(std::span<const VariableValue> settings) {
  submission_.module().reset_variables();
  submission_.module().prepare(kernel().kernel);
  kernel().device().empty_heap();
  const auto held = std::make_shared<std::vector<HeldBuffer>>();
  for (const VariableValue& setting : settings) {
    setting.write();
    held->insert(held->end(), setting.held().begin(), setting.held().end());
  }
  submission_.arguments.in_variables = held;
  if (!std::exchange(has_run_, false)) return;
  for (const auto& [parameter, buffer] : fresh_) refill(*buffer, plan_.arguments[parameter]);
  for (const InnerPointer& pointer : plan_.pointers) {
    if (pointer.argument.storage == Storage::Fresh) refill(*pointer.memory, pointer.argument);
  }
}

void plan_launch(const Kernel& kernel, const Device* device, std::span<Argument> arguments,
                 const LaunchRequest& request, LaunchPlan& plan, Diagnostics& warnings) {
  locate_buffers(arguments, device, nullptr);
  const DeviceLimits limits = device != nullptr ? device->limits() : DeviceLimits{};
  keep_warnings(plan, warnings, [&] { check_launch(kernel, arguments, request, limits, plan); });
}

LaunchRequest request_of_any_shape(const Kernel& kernel) {
  const Dim3 cluster = kernel.cluster_dims.value_or(kernel.blocks_per_program.value_or(Dim3{}));
  return {.grid = cluster, .cluster = cluster, .grid_counts_blocks = true};
}

void pack_launch(const Kernel& kernel, std::span<Argument> arguments, const LaunchRequest& request,
                 LaunchPlan& plan, std::vector<uint8_t>& packed, Diagnostics& warnings) {
  locate_buffers(arguments, nullptr, nullptr);
  keep_warnings(plan, warnings, [&] {
    check_launch(kernel, arguments, request, {}, plan);
    check_structs(kernel, nullptr, plan);
  });
  if (!plan.needed.empty()) refuse_needed(kernel, plan.needed.front());
  for (const Parameter& parameter : kernel.parameters) {
    if (!plan.arguments[parameter.index].tensor_map) continue;
    refuse(kernel, fmt::format("{} is a tensor map, whose bytes only a driver knows; pass those that "
                               "cuTensorMapEncodeTiled gives",
                               label_of(parameter)));
  }
  pack_arguments(kernel, plan, packed);
}

}  // namespace kernspect
