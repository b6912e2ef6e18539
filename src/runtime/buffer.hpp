// Memory on a device that a caller holds a handle to.
#pragma once

#include "runtime/device.hpp"

namespace kernspect {

// Where a buffer is at one moment. A variable may be elsewhere after a reload.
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

// Zeroed.
std::shared_ptr<const Buffer> allocate_buffer(const std::shared_ptr<Device>& device, uint64_t size);

// Of memory that the caller owns, and that the device can reach.
std::shared_ptr<const Buffer> borrow_buffer(const std::shared_ptr<Device>& device, void* memory,
                                            std::optional<uint64_t> size, bool is_read_only);

// Some bytes of `whole`, which it keeps alive and follows through reloads.
std::shared_ptr<const Buffer> view_buffer(std::shared_ptr<const Buffer> whole, uint64_t offset,
                                          uint64_t size);

}  // namespace kernspect
