#include "runtime/launch.hpp"

#include "base/text.hpp"
#include "runtime/check_argument.hpp"
#include "runtime/check_tensor_map.hpp"

namespace kernspect {
namespace {

// Whatever keeps a buffer in its place goes to `keepers`, if that is given.
void locate_buffers(std::span<Argument> arguments, const Device* device,
                    std::vector<std::shared_ptr<const void>>* keepers) {
  for (Argument& argument : arguments) {
    if (argument.buffer == nullptr) continue;
    BufferPlace place = argument.buffer->locate();
    if (device != nullptr && place.device != device)
      throw Error(ErrorCode::ParameterMismatch, {}, "a buffer belongs to another device than the kernel");
    argument.address = place.range.address;
    argument.size = place.range.size;
    if (keepers != nullptr) keepers->push_back(std::move(place.keeper));
  }
}

// A warning may explain the refusal that follows it, so it is passed on either way.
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

std::shared_ptr<const Buffer> borrow_argument(const std::shared_ptr<Device>& device,
                                              const Parameter& parameter, const Argument& argument) {
  try {
    const bool has_size = argument.size != Argument::kUnknownSize;
    return borrow_buffer(device, reinterpret_cast<void*>(argument.address),
                         has_size ? std::optional(argument.size) : std::nullopt, argument.is_read_only);
  } catch (const Error& error) {
    throw Error(error.code(), {}, "{}: {}", label_of(parameter), error.diagnostic().message);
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
  keep_warnings(plan_, warnings,
                [&] { check_launch(version, arguments, request, kernel.device()->limits(), plan_); });
  for (const NeededBuffer& needed : plan_.needed) {
    if (outputs == MissingOutputs::Refuse && !version.parameters[needed.parameter].is_hidden)
      refuse_needed(version, needed);
  }
  finish_packing();
}

CheckedLaunch::CheckedLaunch(const KernelSlot& kernel, Bytes packed, const LaunchRequest& request,
                             Diagnostics& warnings) {
  const Kernel& version = take_version(kernel);
  keep_warnings(plan_, warnings,
                [&] { check_packed_launch(version, packed, request, kernel.device()->limits(), plan_); });
  finish_packing();
}

// Where a reload copies variables, a launch of the old version must not start after that copy, or its writes
// would be lost. So the gate stays held until the launch is on its way.
const Kernel& CheckedLaunch::take_version(const KernelSlot& slot) {
  gate_ = slot.hold();
  submission_.kernel = slot.current(gate_);
  if (!slot.device()->traits().copies_variables) gate_ = {};
  return submission_.kernel->kernel;
}

void CheckedLaunch::finish_packing() {
  for (const Parameter& parameter : kernel().kernel.parameters) {
    Argument& argument = plan_.arguments[parameter.index];
    if (argument.kind != ArgumentKind::Buffer) continue;
    place_buffer(parameter, argument);
    submission_.arguments.buffers.push_back(
        {parameter.offset.value_or(0), argument.size, argument.is_read_only, view_of(argument)});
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

void CheckedLaunch::place_buffer(const Parameter& parameter, Argument& argument) {
  const std::shared_ptr<Device>& device = kernel().module->device;
  std::shared_ptr<const Buffer> buffer;
  if (argument.storage == Storage::Fresh) {
    buffer = fresh_[parameter.index] = allocate_buffer(device, argument.size);
    if (!argument.bytes.empty()) buffer->write(0, argument.bytes);
    submission_.owns_memory = true;
  } else if (argument.storage == Storage::Borrowed &&
             argument.address != 0) {  // an empty array may have none
    buffer = borrow_argument(device, parameter, argument);
  } else {
    return;
  }
  argument.address = buffer->locate().range.address;
  submission_.memory.push_back(std::move(buffer));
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

void CheckedLaunch::start_afresh() {
  submission_.module().reset_variables();
  submission_.module().prepare(kernel().kernel);
  kernel().device().empty_heap();
  if (!std::exchange(has_run_, false)) return;
  for (const auto& [parameter, buffer] : fresh_) {
    const Argument& argument = plan_.arguments[parameter];
    buffer->write(0, argument.bytes.empty() ? Bytes(std::vector<uint8_t>(argument.size)) : argument.bytes);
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
  plan_launch(kernel, nullptr, arguments, request, plan, warnings);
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
