// What every device offers. All members are safe to call from many threads.
#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "loader/selection.hpp"
#include "model/kernel.hpp"
#include "runtime/engine.hpp"

namespace kernspect {

// The defaults are those of every GPU since sm_50, with the largest shared memory of any.
struct DeviceLimits {
  uint32_t threads_per_block = 1024;
  Dim3 block = {1024, 1024, 64};
  Dim3 grid = {2147483647, 65535, 65535};
  uint64_t shared_memory = 232448;  // static and dynamic together
  uint32_t registers_per_block = 65536;
};

struct LaunchShape {
  Dim3 grid;
  Dim3 block;
  uint64_t dynamic_shared = 0;
  std::optional<Dim3> cluster = {};
};

// How a buffer was really used by one launch.
struct BufferUse {
  bool was_read = false;
  bool was_written = false;
};

// All but `stream` concern the CPU device alone.
struct LaunchControl {
  void* stream = nullptr;
  unsigned threads = 0;        // 0 for one on each core
  double timeout_seconds = 0;  // 0 for none
  Engine engine = Engine::Auto;
  const std::atomic<bool>* interrupt = nullptr;
  std::function<void(std::string_view)> print =
      {};  // takes the kernel's printf; by default, standard output does
  std::map<uint64_t, BufferUse>* uses = nullptr;  // if given, filled in by each buffer's address
  JitActivity* jit = nullptr;                     // if given, set by a launch that succeeds
};

struct DeviceRange {
  uint64_t address = 0;
  uint64_t size = 0;
};

struct ModuleCode {
  Blob content;
  ImageKind kind = ImageKind::Ptx;
  std::string name;
  bool optimize = true;
  std::optional<uint32_t> max_registers = {};
};

// One image on one device, with its own copy of the image's variables.
class DeviceModule {
 public:
  virtual ~DeviceModule() = default;

  // Does whatever must be done once before `kernel` can be launched.
  virtual void prepare(const Kernel& kernel) = 0;

  // May return before the kernel has finished; see Device::synchronize.
  // Requires: the launch has passed check_launch, and `arguments` are as pack_arguments made them.
  virtual void launch(const Kernel& kernel, const LaunchShape& shape, Bytes arguments,
                      const LaunchControl& control) = 0;

  virtual std::optional<DeviceRange> find_variable(const std::string& name) = 0;
};

class Device {
 public:
  virtual ~Device() = default;

  virtual std::string name() const = 0;
  virtual DeviceLimits limits() const = 0;

  // Nothing for a device that runs PTX of any architecture.
  virtual std::optional<Gpu> gpu() const = 0;

  // Zeroed, and aligned to 256 bytes.
  virtual uint64_t allocate(uint64_t size) = 0;

  // The address by which kernels reach memory that the caller owns.
  virtual uint64_t borrow(void* memory, uint64_t size, bool is_read_only) = 0;

  // Ends an allocation or a loan.
  virtual void release(uint64_t address) noexcept = 0;

  virtual void write(uint64_t address, Bytes bytes) = 0;
  virtual void read(uint64_t address, std::span<uint8_t> bytes) = 0;

  virtual std::shared_ptr<DeviceModule> load(const ModuleCode& code) = 0;

  // Null for a device whose launches return only when they are done.
  virtual void* create_stream() = 0;
  virtual void destroy_stream(void* stream) noexcept = 0;

  // Waits for the launches on `stream`, and throws if one of them failed.
  virtual void synchronize(void* stream) = 0;
};

// Memory on a device, until this is destroyed.
class DeviceBuffer {
 public:
  DeviceBuffer(std::shared_ptr<Device> device, DeviceRange range)
      : device_(std::move(device)), range_(range) {}
  DeviceBuffer(const std::shared_ptr<Device>& device, uint64_t size)
      : DeviceBuffer(device, {device->allocate(size), size}) {}
  DeviceBuffer(DeviceBuffer&&) noexcept = default;
  DeviceBuffer& operator=(DeviceBuffer&&) = delete;

  ~DeviceBuffer() {
    if (device_ && is_owner_) device_->release(range_.address);
  }

  // Of memory that something else releases.
  static DeviceBuffer view(std::shared_ptr<Device> device, DeviceRange range) {
    DeviceBuffer buffer(std::move(device), range);
    buffer.is_owner_ = false;
    return buffer;
  }

  uint64_t address() const { return range_.address; }
  uint64_t size() const { return range_.size; }
  Device& device() const { return *device_; }

 private:
  std::shared_ptr<Device> device_;
  DeviceRange range_;
  bool is_owner_ = true;
};

}  // namespace kernspect
