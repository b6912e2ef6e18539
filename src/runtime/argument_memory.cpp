#include "runtime/argument_memory.hpp"

#include "runtime/check_addresses.hpp"
#include "runtime/check_argument.hpp"

namespace kernspect {

void locate_buffers(std::span<Argument> arguments, const Device* device,
                    std::vector<std::shared_ptr<const void>>* keepers) {
  for (Argument& argument : arguments) {
    locate_buffers(argument.members(), device, keepers);
    if (argument.buffer == nullptr) continue;
    BufferPlace place = argument.buffer->locate();
    if (device != nullptr && place.device != device)
      throw Error(ErrorCode::ParameterMismatch, {}, "a buffer belongs to another device than the kernel");
    argument.address = place.range.address;
    argument.size = place.range.size;
    if (keepers != nullptr) keepers->push_back(std::move(place.keeper));
  }
}

std::shared_ptr<const Buffer> place_buffer(const std::shared_ptr<Device>& device, const Parameter& parameter,
                                           Argument& argument) {
  std::shared_ptr<const Buffer> buffer;
  if (argument.storage == Storage::Fresh) {
    buffer = allocate_buffer(device, argument.size);
    if (!argument.bytes.empty()) buffer->write(0, argument.bytes);
  }
  // An empty array may have no address.
  if (argument.storage == Storage::Borrowed && argument.address != 0) {
    try {
      if (argument.is_on_host && !device->traits().runs_on_host)
        throw Error(ErrorCode::ParameterMismatch, {}, "this is the host's memory; copy it to the GPU");
      const bool has_size = argument.size != Argument::kUnknownSize;
      buffer = borrow_buffer(device, reinterpret_cast<void*>(argument.address),
                             has_size ? std::optional(argument.size) : std::nullopt, argument.is_read_only);
    } catch (const Error& error) {
      throw Error(error.code(), {}, "{}: {}", label_of(parameter), error.diagnostic().message);
    }
  }
  if (buffer) argument.address = buffer->locate().range.address;
  return buffer;
}

std::shared_ptr<const Buffer> place_buffer(const std::shared_ptr<Device>& device, InnerPointer& pointer) {
  Argument& argument = pointer.argument;
  if (argument.kind != ArgumentKind::Buffer) return nullptr;
  if (argument.storage == Storage::Borrowed && argument.size != 0 && !device->traits().runs_on_host)
    argument.is_on_host |=
        device->classify(argument.address) == AddressKind::Foreign && is_host_memory(argument.address);
  return place_buffer(device, {.index = pointer.parameter, .name = {pointer.path, Source::Dwarf}}, argument);
}

void refill(const Buffer& buffer, const Argument& argument) {
  buffer.write(0, argument.bytes.empty() ? Bytes(std::vector<uint8_t>(argument.size)) : argument.bytes);
}

}  // namespace kernspect
