// The device's global memory: buffers that lie apart, so that a stray access hits none of them.
#pragma once

#include <array>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <vector>

#include "machine.hpp"

namespace vortex_model {

inline constexpr int kRead = 1;
inline constexpr int kWrite = 2;

// Vortex's driver aligns buffers to this many bytes, and grants access in such blocks.
inline constexpr uint64_t kBlock = 64;

// Every byte is stored XORed with this one. Memory that the host's kernel has zeroed lazily then reads as
// garbage, and the pages of a large buffer cost nothing until they are touched.
inline constexpr uint8_t kGarbage = 0xa5;

class Memory;

struct Buffer {
  Memory* memory;
  uint64_t address;
  uint64_t size;
  std::vector<uint8_t> access;  // of each block
  std::unique_ptr<uint8_t, decltype(&std::free)> bytes;

  bool holds(uint64_t offset, uint64_t count) const { return offset <= size && count <= size - offset; }
};

inline void copy_bytes(void* to, const void* from, uint64_t size) {
  for (uint64_t i = 0; i < size; ++i)
    static_cast<uint8_t*>(to)[i] = static_cast<const uint8_t*>(from)[i] ^ kGarbage;
}

class Memory {
 public:
  static constexpr uint64_t kFirstAddress = 0x10000;
  static constexpr uint64_t kEndAddress = 0x70000000;  // Images are placed above this.

  // Returns null if the range is empty, or if another buffer is in the way.
  Buffer* reserve(uint64_t address, uint64_t size, int access) {
    if (size == 0 || size > kEndAddress || in_the_way(address, size) != nullptr) return nullptr;
    Buffer buffer{this,
                  address,
                  size,
                  std::vector<uint8_t>((size + kBlock - 1) / kBlock, static_cast<uint8_t>(access)),
                  {static_cast<uint8_t*>(std::calloc(size, 1)), std::free}};
    if (buffer.bytes == nullptr) return nullptr;
    return &buffers_.emplace(address, std::move(buffer)).first->second;
  }

  // It goes on from the last buffer, so that a freed address stays invalid for as long as can be.
  Buffer* allocate(uint64_t size, int access) {
    if (size > kEndAddress) return nullptr;
    for (uint64_t address : {next_, kFirstAddress}) {
      while (const Buffer* other = in_the_way(address, size + kGap)) address = after(*other);
      if (address + size > kEndAddress) continue;
      Buffer* buffer = reserve(address, size, access);
      if (buffer != nullptr) next_ = after(*buffer);
      return buffer;
    }
    return nullptr;
  }

  void release(uint64_t address) {
    recent_ = {};
    buffers_.erase(address);
  }

  // Returns the stored bytes, or null unless one buffer has them all and grants `access`.
  // Requires: the range is within one block.
  uint8_t* find(uint64_t address, uint64_t size, int access) {
    const Buffer*& buffer = recent_[address >> 12 & (recent_.size() - 1)];
    if (buffer == nullptr || !buffer->holds(address - buffer->address, size)) {
      buffer = in_the_way(address, size);
      if (buffer == nullptr || !buffer->holds(address - buffer->address, size)) return nullptr;
    }
    const uint64_t offset = address - buffer->address;
    return (buffer->access[offset / kBlock] & access) == access ? buffer->bytes.get() + offset : nullptr;
  }

 private:
  static constexpr uint64_t kGap = 16384 + kBlock;

  static uint64_t after(const Buffer& buffer) {
    return (buffer.address + buffer.size + kGap) / kBlock * kBlock;
  }

  const Buffer* in_the_way(uint64_t address, uint64_t size) const {
    const auto next = buffers_.lower_bound(address + size);
    if (next == buffers_.begin()) return nullptr;
    const Buffer& last = std::prev(next)->second;
    return last.address + last.size > address ? &last : nullptr;
  }

  std::map<uint64_t, Buffer> buffers_;
  std::array<const Buffer*, 256> recent_{};  // by page
  uint64_t next_ = kFirstAddress;
};

}  // namespace vortex_model
