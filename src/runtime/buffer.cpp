#include "runtime/buffer.hpp"

#include "base/error.hpp"

namespace kernspect {
namespace {

uint64_t address_within(DeviceRange range, uint64_t offset, uint64_t size) {
  if (offset <= range.size && size <= range.size - offset) return range.address + offset;
  throw Error(ErrorCode::InvalidArgument, {}, "{} bytes at {} do not fit a buffer of {}", size, offset,
              range.size);
}

class FixedBuffer : public Buffer, public std::enable_shared_from_this<FixedBuffer> {
 public:
  FixedBuffer(std::shared_ptr<Device> device, uint64_t size)
      : device_(std::move(device)), range_{device_->allocate(size), size} {}

  FixedBuffer(std::shared_ptr<Device> device, void* memory, std::optional<uint64_t> size, bool is_read_only)
      : device_(std::move(device)),
        range_{device_->borrow(memory, size, is_read_only), size.value_or(UINT64_MAX)},
        is_borrowed_(true),
        is_read_only_(is_read_only) {}

  FixedBuffer(const FixedBuffer&) = delete;
  FixedBuffer& operator=(const FixedBuffer&) = delete;

  ~FixedBuffer() override {
    if (is_borrowed_) {
      device_->end_loan(range_, is_read_only_);
    } else {
      device_->release(range_.address);
    }
  }

  BufferPlace locate() const override { return {shared_from_this(), device_.get(), range_}; }

 private:
  std::shared_ptr<Device> device_;
  DeviceRange range_;
  bool is_borrowed_ = false;
  bool is_read_only_ = false;
};

class BufferView : public Buffer {
 public:
  BufferView(std::shared_ptr<const Buffer> whole, uint64_t offset, uint64_t size)
      : whole_(std::move(whole)), part_{offset, size} {
    address_within(whole_->locate().range, offset, size);
  }

  BufferPlace locate() const override { return whole_->locate().part(part_.address, part_.size); }

  void write(uint64_t offset, Bytes bytes) const override {
    whole_->write(address_within(part_, offset, bytes.size()), bytes);
  }

  void read(uint64_t offset, std::span<uint8_t> bytes) const override {
    whole_->read(address_within(part_, offset, bytes.size()), bytes);
  }

 private:
  std::shared_ptr<const Buffer> whole_;
  DeviceRange part_;  // whose address counts from the start of the whole
};

}  // namespace

BufferPlace BufferPlace::part(uint64_t offset, uint64_t size) const {
  return {keeper, device, {address_within(range, offset, size), size}};
}

void BufferPlace::write(uint64_t offset, Bytes bytes) const {
  device->write(address_within(range, offset, bytes.size()), bytes);
}

void BufferPlace::read(uint64_t offset, std::span<uint8_t> bytes) const {
  device->read(address_within(range, offset, bytes.size()), bytes);
}

std::shared_ptr<const Buffer> allocate_buffer(const std::shared_ptr<Device>& device, uint64_t size) {
  return std::make_shared<FixedBuffer>(device, size);
}

std::shared_ptr<const Buffer> borrow_buffer(const std::shared_ptr<Device>& device, void* memory,
                                            std::optional<uint64_t> size, bool is_read_only) {
  return std::make_shared<FixedBuffer>(device, memory, size, is_read_only);
}

std::shared_ptr<const Buffer> view_buffer(std::shared_ptr<const Buffer> whole, uint64_t offset,
                                          uint64_t size) {
  return std::make_shared<BufferView>(std::move(whole), offset, size);
}

}  // namespace kernspect
