// Memory on a device that a caller holds a handle to. Most buffers stay where they were allocated, but one
// may also stand for a variable, which a reload can move. So a Buffer has no fixed address. Whoever needs one
// calls locate(), and keeps the result for as long as the address is in use.
#pragma once

#include "runtime/device.hpp"

namespace kernspect {

// Where a buffer is at one moment.
struct BufferPlace {
  std::shared_ptr<const void> keeper;  // while this lives, the place stays good
  Device* device = nullptr;
  DeviceRange range;

  // These throw unless the bytes lie within the range.
  BufferPlace part(uint64_t offset, uint64_t size) const;
  void write(uint64_t offset, Bytes bytes) const;
  void read(uint64_t offset, std::span<uint8_t> bytes) const;
};

// Safe to share between threads.
class Buffer {
 public:
  virtual ~Buffer() = default;

  virtual BufferPlace locate() const = 0;
  virtual void write(uint64_t offset, Bytes bytes) const { locate().write(offset, bytes); }
  virtual void read(uint64_t offset, std::span<uint8_t> bytes) const { locate().read(offset, bytes); }
};

// Returns a new buffer that is filled with zeros.
std::shared_ptr<const Buffer> allocate_buffer(const std::shared_ptr<Device>& device, uint64_t size);

// Returns a buffer for memory that the caller owns, and that the device can reach.
std::shared_ptr<const Buffer> borrow_buffer(const std::shared_ptr<Device>& device, void* memory,
                                            std::optional<uint64_t> size, bool is_read_only);

// Returns a part of `whole`, which keeps the whole alive and follows it through reloads.
std::shared_ptr<const Buffer> view_buffer(std::shared_ptr<const Buffer> whole, uint64_t offset,
                                          uint64_t size);

}  // namespace kernspect
