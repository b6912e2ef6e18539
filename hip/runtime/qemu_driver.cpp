// Vortex's API on qemu-user. The device's memory is a sparse file that both processes map. The emulator maps
// only the pages of live buffers, which lie apart, so that a stray access faults.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>

#include "base/byte_reader.hpp"
#include "hip/runtime/qemu_process.hpp"
#include "hip/runtime/status.hpp"
#include "hip/runtime/vortex_api.hpp"
#include "model/layout.hpp"

namespace kernspect::hip {
namespace {

constexpr uint64_t kPage = 4096;
constexpr uint64_t kGap = 16 * kPage;
constexpr uint64_t kBufferAlignment = 256;
constexpr uint8_t kSlackByte = 0xa5;

// Below these lie the loader and its stack.
constexpr uint64_t kFirstAddress = 0x50000000;
constexpr uint64_t kEndAddress = 0xf0000000;

class QemuDevice;

// It ends as near to the end of its pages as its alignment allows.
struct QemuBuffer {
  QemuDevice* device = nullptr;
  uint64_t address = 0;
  uint64_t size = 0;
  bool is_image = false;

  uint64_t first_page() const { return address / kPage * kPage; }
  uint64_t end() const { return align_up(address + size, kPage); }
};

class QemuDevice {
 public:
  explicit QemuDevice(uint32_t pointer_size)
      : pointer_size_(pointer_size), file_(::memfd_create("vortex-memory", MFD_CLOEXEC)) {
    void* mapping = ::ftruncate(file_.number(), kEndAddress) != 0
                        ? MAP_FAILED
                        : ::mmap(nullptr, kEndAddress, PROT_READ | PROT_WRITE, MAP_SHARED, file_.number(), 0);
    if (mapping == MAP_FAILED)
      fail(hipErrorNoDevice, "the device's memory cannot be made: {}", std::strerror(errno));
    memory_ = static_cast<uint8_t*>(mapping);
  }

  ~QemuDevice() { ::munmap(memory_, kEndAddress); }

  uint32_t pointer_size() const { return pointer_size_; }
  void set_pointer_size(uint32_t size) { pointer_size_ = size; }
  const std::optional<Trap>& last_trap() const { return trap_; }

  // Null unless the range is within the buffer.
  uint8_t* bytes_of(const QemuBuffer& buffer, uint64_t offset, uint64_t size) const {
    return offset <= buffer.size && size <= buffer.size - offset ? memory_ + buffer.address + offset
                                                                 : nullptr;
  }

  // It goes on from the last buffer, so that a freed address stays invalid for as long as can be.
  QemuBuffer* allocate(uint64_t size, int access) {
    if (size == 0 || size > kEndAddress) return nullptr;
    const uint64_t pages = align_up(size, kPage);
    std::optional<uint64_t> first = find_room(next_, pages);
    if (!first) first = find_room(kFirstAddress, pages);
    if (!first) return nullptr;
    next_ = *first + pages + kGap;
    QemuBuffer& buffer = add({this, next_ - kGap - align_up(size, kBufferAlignment), size}, access);
    std::ranges::fill(slack_of(buffer), kSlackByte);
    return &buffer;
  }

  QemuBuffer* load(Bytes vxbin) {
    ByteReader in(vxbin, "the image");
    const uint64_t first = in.u64("first address");
    const uint64_t size = in.u64("end address") - first;
    if (first < kFirstAddress || first % kPage != 0 || size < in.remaining() ||
        find_room(first, size) != first)
      return nullptr;
    std::ranges::copy(in.take(in.remaining(), "the program"), memory_ + first);
    return &add({this, first, size, true}, kReadable);
  }

  void release(const QemuBuffer& buffer) {
    set_access(buffer.address, buffer.size, 0);
    ::fallocate(file_.number(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                static_cast<off_t>(buffer.first_page()),
                static_cast<off_t>(buffer.end() - buffer.first_page()));
    buffers_.erase(buffer.first_page());
  }

  // It takes effect at the next start. What is only readable is code.
  void set_access(uint64_t address, uint64_t size, int access) {
    const uint64_t first = address / kPage * kPage;
    const uint32_t protection =
        access == 0 ? PROT_NONE : PROT_READ | ((access & kWritable) != 0 ? PROT_WRITE : PROT_EXEC);
    if (access == 0 && !pending_.empty() && pending_.back().address == first) return pending_.pop_back();
    pending_.push_back({Order::Map, protection, first, align_up(address + size, kPage) - first});
  }

  void start(const QemuBuffer& image, const QemuBuffer& arguments) {
    if (!process_) process_.emplace(pointer_size_, file_);
    for (const Command& command : std::exchange(pending_, {})) {
      process_->send(command);
      const Reply reply = process_->receive(UINT32_MAX).value_or(Reply{.signal = SIGKILL});
      if (reply.signal != 0) fail(hipErrorNoDevice, "the emulator has ended");
      if (reply.error != 0)
        fail(hipErrorOutOfMemory, "the emulator cannot map a buffer: {}",
             std::strerror(static_cast<int>(reply.error)));
    }
    process_->send({Order::Run, 0, image.address, arguments.address});
  }

  bool wait(uint64_t milliseconds) {
    const std::optional<Reply> reply = process_->receive(milliseconds);
    if (!reply) {
      process_.reset();
      return false;
    }
    trap_ = reply->signal != 0 ? explain(*reply) : find_written_slack();
    return true;
  }

 private:
  std::optional<uint64_t> find_room(uint64_t first, uint64_t size) const {
    auto next = buffers_.upper_bound(first);
    if (next != buffers_.begin() && std::prev(next)->second.end() > first) --next;
    for (; next != buffers_.end() && next->first < first + size + kPage; ++next)
      first = next->second.end() + kGap;
    return first < kEndAddress && size <= kEndAddress - first ? std::optional(first) : std::nullopt;
  }

  QemuBuffer& add(const QemuBuffer& buffer, int access) {
    set_access(buffer.address, buffer.size, access);
    return buffers_[buffer.first_page()] = buffer;
  }

  // The bytes after a buffer that no page fault guards.
  std::span<uint8_t> slack_of(const QemuBuffer& buffer) const {
    return {memory_ + buffer.address + buffer.size,
            buffer.is_image ? 0 : buffer.end() - buffer.address - buffer.size};
  }

  std::optional<Trap> find_written_slack() const {
    for (const auto& [first, buffer] : buffers_) {
      const std::span<uint8_t> slack = slack_of(buffer);
      const auto changed = std::ranges::find_if(slack, [](uint8_t byte) { return byte != kSlackByte; });
      if (changed != slack.end())
        return Trap{Trap::Kind::Write, static_cast<uint64_t>(&*changed - memory_), false};
    }
    return std::nullopt;
  }

  Trap explain(const Reply& reply) const {
    constexpr uint8_t kOpcodeMask = 0x7f;
    constexpr uint8_t kStoreBit = 0x20;  // it tells each store and atomic from a load
    if (reply.signal == SIGKILL) return {Trap::Kind::Lost};
    if (reply.signal != SIGSEGV && reply.signal != SIGBUS) return {Trap::Kind::Instruction, reply.pc};
    if (reply.address == reply.pc || reply.pc >= kEndAddress) return {Trap::Kind::Jump, reply.pc};
    const bool is_write = (memory_[reply.pc] & kOpcodeMask & kStoreBit) != 0;
    return {is_write ? Trap::Kind::Write : Trap::Kind::Read, reply.address};
  }

  uint32_t pointer_size_;
  Descriptor file_;
  uint8_t* memory_ = nullptr;
  std::map<uint64_t, QemuBuffer> buffers_;  // by first page
  uint64_t next_ = kFirstAddress;
  std::vector<Command> pending_;
  std::optional<QemuProcess> process_;
  std::optional<Trap> trap_;
};

QemuDevice& device_of(void* handle) {
  return *static_cast<QemuDevice*>(handle);
}

QemuBuffer& buffer_of(void* handle) {
  return *static_cast<QemuBuffer*>(handle);
}

template <uint32_t PointerSize>
int vx_dev_open(void** device) {
  *device = new QemuDevice(PointerSize);
  return 0;
}

int vx_dev_close(void* device) {
  delete &device_of(device);
  return 0;
}

int vx_dev_caps(void* device, uint32_t capability, uint64_t* value) {
  switch (capability) {
    case kCapabilityLanes:
    case kCapabilityWarps:
    case kCapabilityCores: *value = 1; return 0;
    case kCapabilityMemorySize: *value = kEndAddress - kFirstAddress; return 0;
    case kCapabilityLocalMemorySize: *value = 0; return 0;
    case kCapabilityIsa: *value = uint64_t{device_of(device).pointer_size() / 4} << kIsaWidthShift; return 0;
    default: return -1;
  }
}

int vx_mem_alloc(void* device, uint64_t size, int access, void** buffer) {
  *buffer = device_of(device).allocate(size, access);
  return *buffer != nullptr ? 0 : -1;
}

int vx_mem_access(void* handle, uint64_t offset, uint64_t size, int access) {
  const QemuBuffer& buffer = buffer_of(handle);
  if (buffer.device->bytes_of(buffer, offset, size) == nullptr) return -1;
  buffer.device->set_access(buffer.address + offset, size, access);
  return 0;
}

int vx_mem_address(void* buffer, uint64_t* address) {
  *address = buffer_of(buffer).address;
  return 0;
}

int vx_mem_free(void* buffer) {
  buffer_of(buffer).device->release(buffer_of(buffer));
  return 0;
}

int vx_copy_to_dev(void* buffer, const void* from, uint64_t offset, uint64_t size) {
  uint8_t* to = buffer_of(buffer).device->bytes_of(buffer_of(buffer), offset, size);
  if (to != nullptr) std::memcpy(to, from, size);
  return to != nullptr ? 0 : -1;
}

int vx_copy_from_dev(void* to, void* buffer, uint64_t offset, uint64_t size) {
  const uint8_t* from = buffer_of(buffer).device->bytes_of(buffer_of(buffer), offset, size);
  if (from != nullptr) std::memcpy(to, from, size);
  return from != nullptr ? 0 : -1;
}

int vx_upload_kernel_bytes(void* device, const void* vxbin, uint64_t size, void** buffer) {
  *buffer = device_of(device).load({static_cast<const uint8_t*>(vxbin), size});
  return *buffer != nullptr ? 0 : -1;
}

int vx_start(void* device, void* image, void* arguments) {
  device_of(device).start(buffer_of(image), buffer_of(arguments));
  return 0;
}

int vx_ready_wait(void* device, uint64_t milliseconds) {
  return device_of(device).wait(milliseconds) ? 0 : -1;
}

}  // namespace

VortexApi qemu_driver(uint32_t pointer_size) {
  return {.dev_open = pointer_size == 4 ? vx_dev_open<4> : vx_dev_open<8>,
          .dev_close = vx_dev_close,
          .dev_caps = vx_dev_caps,
          .mem_alloc = vx_mem_alloc,
          .mem_access = vx_mem_access,
          .mem_address = vx_mem_address,
          .mem_free = vx_mem_free,
          .copy_to_dev = vx_copy_to_dev,
          .copy_from_dev = vx_copy_from_dev,
          .upload_kernel_bytes = vx_upload_kernel_bytes,
          .start = vx_start,
          .ready_wait = vx_ready_wait,
          .last_trap = [](void* device) { return device_of(device).last_trap(); },
          .set_pointer_size = [](void* device, uint32_t size) { device_of(device).set_pointer_size(size); }};
}

}  // namespace kernspect::hip
