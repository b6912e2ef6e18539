// Looks at the bare addresses within a struct, such as one that a caller has passed as its own bytes.
//
// A struct may well hold a pointer that this launch never follows, and the word that the code uses as a
// pointer may be a union that holds a number this time. So a launch is refused only if the code accesses
// memory through the word whatever the other arguments switch on or off, the word is surely meant as a
// pointer, and it leads to no memory of the device:
//
//   The word is                                   A declared pointer   Only known from the code
//   in a freed buffer, or in the host's memory    refused              refused
//   in no memory at all                           refused              a warning
//   less aligned than its accesses                refused              a warning
//   null, and the code never compares it          a warning            a warning
//
// Where the access is not sure, each refusal becomes a warning, and null passes.
#pragma once

#include "runtime/device.hpp"
#include "runtime/launch_check.hpp"

namespace kernspect {

// Returns true if this process can read the byte at `address`, which it cannot in a GPU's own memory.
bool is_host_memory(uint64_t address);

// Checks each address in `bytes`, which are the parameter's from the offset `start` on. It skips the words
// that `given` lists, since those came as buffers and have been checked already. With a null `device`, it
// finds only what is wrong on every device. It allocates only for a message.
void check_addresses(const Kernel& kernel, const Parameter& parameter, Bytes bytes, uint32_t start,
                     std::span<const InnerPointer> given, Device* device, Diagnostics& warnings);

}  // namespace kernspect
