#include "capi/handles.hpp"
#include "devices/open_device.hpp"

using namespace kernspect;
using namespace kernspect::capi;

namespace {

uint64_t address_within(const ks_buffer* buffer, size_t offset, const void* data, size_t size) {
  const DeviceBuffer& memory = *require(buffer, "buffer").memory;
  if (size != 0) require(static_cast<const char*>(data), "data");
  if (offset <= memory.size() && size <= memory.size() - offset) return memory.address() + offset;
  throw Error(ErrorCode::InvalidArgument, {}, "{} bytes at {} do not fit a buffer of {}", size, offset,
              memory.size());
}

}  // namespace

ks_status ks_device_open(const char* name, ks_device** out_device) {
  return create(out_device, [&] { return new ks_device{open_device(name != nullptr ? name : "auto")}; });
}

void ks_device_release(ks_device* device) {
  delete device;
}

const char* ks_device_name(const ks_device* device) {
  return device != nullptr ? device->name.c_str() : "";
}

ks_status ks_buffer_create(ks_device* device, size_t size, ks_buffer** out_buffer) {
  return create(out_buffer, [&] {
    return new ks_buffer{std::make_shared<DeviceBuffer>(require(device, "device").device, size)};
  });
}

ks_status ks_buffer_borrow(ks_device* device, void* memory, size_t size, ks_buffer** out_buffer) {
  return create(out_buffer, [&] {
    const std::shared_ptr<Device>& owner = require(device, "device").device;
    const uint64_t address = owner->borrow(&require(static_cast<char*>(memory), "memory"), size, false);
    return new ks_buffer{std::make_shared<DeviceBuffer>(owner, DeviceRange{address, size}),
                         reinterpret_cast<uintptr_t>(memory) - address};
  });
}

void ks_buffer_release(ks_buffer* buffer) {
  delete buffer;
}

ks_status ks_buffer_write(ks_buffer* buffer, size_t offset, const void* data, size_t size) {
  return guard([&] {
    const uint64_t address = address_within(buffer, offset, data, size);
    buffer->memory->device().write(address, {static_cast<const uint8_t*>(data), size});
  });
}

ks_status ks_buffer_read(ks_buffer* buffer, size_t offset, void* out_data, size_t size) {
  return guard([&] {
    const uint64_t address = address_within(buffer, offset, out_data, size);
    buffer->memory->device().read(address, {static_cast<uint8_t*>(out_data), size});
  });
}

size_t ks_buffer_size(const ks_buffer* buffer) {
  return buffer != nullptr ? buffer->memory->size() : 0;
}

uint64_t ks_buffer_address(const ks_buffer* buffer) {
  return buffer != nullptr ? buffer->memory->address() : 0;
}

ks_status ks_stream_create(ks_device* device, ks_stream** out_stream) {
  return create(out_stream, [&] { return new ks_stream{{require(device, "device").device, std::nullopt}}; });
}

ks_status ks_stream_borrow(ks_device* device, void* cuda_stream, ks_stream** out_stream) {
  return create(out_stream, [&] {
    return new ks_stream{{require(device, "device").device, std::optional(cuda_stream)}};
  });
}

void ks_stream_release(ks_stream* stream) {
  delete stream;
}

ks_status ks_stream_synchronize(ks_stream* stream) {
  return guard([&] { require(stream, "stream").stream.synchronize(); });
}
