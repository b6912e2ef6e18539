// Gives the buffers among some arguments their addresses, for a launch or for the value of a variable.
#pragma once

#include "runtime/buffer.hpp"
#include "runtime/launch_check.hpp"

namespace kernspect {

// Sets the address and the size of each argument that is a handle to a buffer, within structs too. Throws if
// a buffer is not of `device`, unless that is null. If `keepers` is given, it gets what must live for those
// addresses to stay good.
void locate_buffers(std::span<Argument> arguments, const Device* device,
                    std::vector<std::shared_ptr<const void>>* keepers);

// Allocates a Fresh argument or borrows a Borrowed one, and sets its address. The result keeps that memory,
// and is null for an argument that needs neither. `parameter` is for messages.
std::shared_ptr<const Buffer> place_buffer(const std::shared_ptr<Device>& device, const Parameter& parameter,
                                           Argument& argument);

// Does the same for a buffer within a struct. If the device is a GPU, the host's memory is refused.
std::shared_ptr<const Buffer> place_buffer(const std::shared_ptr<Device>& device, InnerPointer& pointer);

// Gives the memory of a Fresh argument its first contents again.
void refill(const Buffer& buffer, const Argument& argument);

}  // namespace kernspect
