// The entry points that copy and fill memory, in one, two and three dimensions.
#include "hip/runtime/copies.hpp"

#include <cstring>

#include "base/text.hpp"
#include "hip/runtime/mirrors.hpp"
#include "hip/runtime/status.hpp"
#include "hip/runtime/streams.hpp"

namespace kernspect::hip {
namespace {

// Only the symbol functions convert a variable between its two layouts.
void refuse_converted_variables(uint64_t address, uint64_t size, VortexDevice& device) {
  for (const auto& variable : registered_variables()) {
    if (variable->plan.is_plain() || !device.has_loaded(*variable->image)) continue;
    const uint64_t start = device.address_of(*variable->image, variable->storage());
    if (address >= start + variable->plan.device_size() || address + size <= start) continue;
    fail(hipErrorInvalidValue,
         "'{}' has another layout on the device, so copy it with hipMemcpyToSymbol or hipMemcpyFromSymbol",
         source_name_of(variable->name));
  }
}

void check_range(uint64_t offset, uint64_t size, uint64_t whole, std::string_view role) {
  if (size <= whole - offset) return;
  fail(hipErrorInvalidValue, "{} at offset {} go past the end of the {}, which has {}",
       count_of(size, "byte"), offset, role, whole);
}

CopyEnd advanced(CopyEnd end, uint64_t offset) {
  return {end.address + offset, end.is_on_device};
}

void copy_bytes(CopyEnd to, CopyEnd from, uint64_t size) {
  VortexDevice& device = VortexDevice::current();
  if (to.is_on_device && from.is_on_device) {
    std::vector<uint8_t> bytes(size);
    device.read(from.address, bytes);
    device.write(to.address, bytes);
  } else if (to.is_on_device) {
    device.write(to.address, {static_cast<const uint8_t*>(to_pointer(from.address)), size});
  } else if (from.is_on_device) {
    device.read(from.address, {static_cast<uint8_t*>(to_pointer(to.address)), size});
  } else {
    std::memmove(to_pointer(to.address), to_pointer(from.address), size);
  }
}

// Returns a * b + c, which the caller's numbers could overflow.
uint64_t multiply_add(uint64_t a, uint64_t b, uint64_t c) {
  uint64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result))
    fail(hipErrorInvalidValue, "the sizes are larger than any memory");
  return result;
}

// The rows of a box within pitched memory. The whole box is checked before any of it is touched.
class Box {
 public:
  // Requires: `extent` is not empty.
  Box(const hipPitchedPtr& memory, hipPos corner, hipExtent extent, bool is_said_to_be_on_device,
      std::string_view role)
      : pitch_(memory.pitch), slice_rows_(memory.ysize) {
    if (multiply_add(corner.x, 1, extent.width) > pitch_)
      fail(hipErrorInvalidPitchValue, "a row is wider than the pitch of the {}", role);
    const bool has_slices = corner.z != 0 || extent.depth > 1;
    if (has_slices && multiply_add(corner.y, 1, extent.height) > slice_rows_)
      fail(hipErrorInvalidValue, "the rows go past the {} that a slice of the {} has", slice_rows_, role);
    const uint64_t first = multiply_add(offset_of(corner.y, corner.z), 1, corner.x);
    const uint64_t size = multiply_add(offset_of(extent.height - 1, extent.depth - 1), 1, extent.width);
    start_ = advanced(locate(memory.ptr, multiply_add(first, 1, size), is_said_to_be_on_device, role), first);
  }

  CopyEnd row(uint64_t y, uint64_t z) const { return advanced(start_, offset_of(y, z)); }

 private:
  uint64_t offset_of(uint64_t y, uint64_t z) const {
    return multiply_add(multiply_add(z, slice_rows_, y), pitch_, 0);
  }

  uint64_t pitch_;
  uint64_t slice_rows_;
  CopyEnd start_;
};

bool is_empty(hipExtent extent) {
  return extent.width == 0 || extent.height == 0 || extent.depth == 0;
}

hipPitchedPtr pitched(const void* pointer, size_t pitch) {
  return {const_cast<void*>(pointer), pitch, 0, 0};
}

void copy_box(const hipMemcpy3DParms& order) {
  check_kind(order.kind);
  if (order.srcArray != nullptr || order.dstArray != nullptr)
    fail(hipErrorNotSupported, "the device has no texture arrays");
  if (is_empty(order.extent)) return;
  const bool is_within = order.kind == hipMemcpyDeviceToDevice;
  const Box to(order.dstPtr, order.dstPos, order.extent, is_within || order.kind == hipMemcpyHostToDevice,
               "destination");
  const Box from(order.srcPtr, order.srcPos, order.extent, is_within || order.kind == hipMemcpyDeviceToHost,
                 "source");
  for (uint64_t z = 0; z < order.extent.depth; ++z) {
    for (uint64_t y = 0; y < order.extent.height; ++y)
      copy_bytes(to.row(y, z), from.row(y, z), order.extent.width);
  }
}

void copy_rows(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
               hipMemcpyKind kind) {
  copy_box(
      {nullptr, {}, pitched(from, from_pitch), nullptr, {}, pitched(to, to_pitch), {width, height, 1}, kind});
}

void fill_box(const hipPitchedPtr& memory, int byte, hipExtent extent) {
  if (is_empty(extent)) return;
  const Box box(memory, {}, extent, true, "destination");
  for (uint64_t z = 0; z < extent.depth; ++z) {
    for (uint64_t y = 0; y < extent.height; ++y) {
      const CopyEnd row = box.row(y, z);
      if (row.is_on_device) {
        VortexDevice::current().fill(row.address, static_cast<uint8_t>(byte), extent.width);
      } else {
        std::memset(to_pointer(row.address), byte, extent.width);
      }
    }
  }
}

void fill_bytes(void* to, int byte, size_t size) {
  fill_box(pitched(to, size), byte, {size, 1, 1});
}

template <class T>
void fill_values(void* to, T value, size_t count) {
  constexpr size_t kMostAtOnce = 1 << 18;
  if (count == 0) return;
  const CopyEnd start = locate(to, multiply_add(count, sizeof value, 0), true, "destination");
  const std::vector<T> values(std::min(count, kMostAtOnce), value);
  for (size_t done = 0; done < count; done += values.size()) {
    copy_bytes(advanced(start, done * sizeof value), {to_address(values.data())},
               std::min(values.size(), count - done) * sizeof value);
  }
}

void copy_between_devices(void* to, int to_device, const void* from, int from_device, size_t size) {
  check_device_number(to_device);
  check_device_number(from_device);
  copy(to, from, size, hipMemcpyDeviceToDevice);
}

}  // namespace

CopyEnd locate(const void* pointer, uint64_t size, bool is_said_to_be_on_device, std::string_view role) {
  VortexDevice& device = VortexDevice::current();
  const uint64_t address = to_address(pointer);
  if (pointer == nullptr) fail(hipErrorInvalidValue, "the {} is null", role);
  const Mirror* mirror = find_mirror(address);
  if (mirror != nullptr && (mirror->variable != nullptr || is_said_to_be_on_device)) {
    check_range(address - mirror->address, size, mirror->size, role);
    return {address};
  }
  const Region* region = device.find_region(address);
  if (region == nullptr && is_said_to_be_on_device)
    fail(hipErrorInvalidValue, "the {}, {}, is not device memory, or was freed", role, pointer);
  if (region == nullptr) return {address};
  check_range(address - region->address, size, region->size, role);
  if (region->kind == RegionKind::Registered && to_host_address(address) != address)
    return {to_host_address(address)};
  if (region->kind == RegionKind::Image) refuse_converted_variables(address, size, device);
  return {address, region->kind != RegionKind::Shared};
}

void check_kind(hipMemcpyKind kind) {
  if (kind < hipMemcpyHostToHost || kind > hipMemcpyDefault)
    fail(hipErrorInvalidMemcpyDirection, "{} is no hipMemcpyKind", int{kind});
}

void copy(void* to, const void* from, size_t size, hipMemcpyKind kind) {
  copy_rows(to, size, from, size, size, 1, kind);
}

}  // namespace kernspect::hip

using namespace kernspect::hip;

hipError_t hipMemcpy(void* to, const void* from, size_t size, hipMemcpyKind kind) {
  return in_stream(__func__, nullptr, [&] { copy(to, from, size, kind); });
}

hipError_t hipMemcpyAsync(void* to, const void* from, size_t size, hipMemcpyKind kind, hipStream_t stream) {
  return in_stream(__func__, stream, [&] { copy(to, from, size, kind); });
}

hipError_t hipMemcpyWithStream(void* to, const void* from, size_t size, hipMemcpyKind kind,
                               hipStream_t stream) {
  return in_stream(__func__, stream, [&] { copy(to, from, size, kind); });
}

hipError_t hipMemcpyHtoD(void* to, const void* from, size_t size) {
  return in_stream(__func__, nullptr, [&] { copy(to, from, size, hipMemcpyHostToDevice); });
}

hipError_t hipMemcpyHtoDAsync(void* to, const void* from, size_t size, hipStream_t stream) {
  return in_stream(__func__, stream, [&] { copy(to, from, size, hipMemcpyHostToDevice); });
}

hipError_t hipMemcpyDtoH(void* to, const void* from, size_t size) {
  return in_stream(__func__, nullptr, [&] { copy(to, from, size, hipMemcpyDeviceToHost); });
}

hipError_t hipMemcpyDtoHAsync(void* to, const void* from, size_t size, hipStream_t stream) {
  return in_stream(__func__, stream, [&] { copy(to, from, size, hipMemcpyDeviceToHost); });
}

hipError_t hipMemcpyDtoD(void* to, const void* from, size_t size) {
  return in_stream(__func__, nullptr, [&] { copy(to, from, size, hipMemcpyDeviceToDevice); });
}

hipError_t hipMemcpyDtoDAsync(void* to, const void* from, size_t size, hipStream_t stream) {
  return in_stream(__func__, stream, [&] { copy(to, from, size, hipMemcpyDeviceToDevice); });
}

hipError_t hipMemcpyPeer(void* to, int to_device, const void* from, int from_device, size_t size) {
  return in_stream(__func__, nullptr, [&] { copy_between_devices(to, to_device, from, from_device, size); });
}

hipError_t hipMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device, size_t size,
                              hipStream_t stream) {
  return in_stream(__func__, stream, [&] { copy_between_devices(to, to_device, from, from_device, size); });
}

hipError_t hipMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                       size_t height, hipMemcpyKind kind) {
  return in_stream(__func__, nullptr,
                   [&] { copy_rows(to, to_pitch, from, from_pitch, width, height, kind); });
}

hipError_t hipMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                            size_t height, hipMemcpyKind kind, hipStream_t stream) {
  return in_stream(__func__, stream, [&] { copy_rows(to, to_pitch, from, from_pitch, width, height, kind); });
}

hipError_t hipMemcpy3D(const hipMemcpy3DParms* copy) {
  return in_stream(__func__, nullptr, [&] { copy_box(required(copy)); });
}

hipError_t hipMemcpy3DAsync(const hipMemcpy3DParms* copy, hipStream_t stream) {
  return in_stream(__func__, stream, [&] { copy_box(required(copy)); });
}

hipError_t hipMemset(void* to, int byte, size_t size) {
  return in_stream(__func__, nullptr, [&] { fill_bytes(to, byte, size); });
}

hipError_t hipMemsetAsync(void* to, int byte, size_t size, hipStream_t stream) {
  return in_stream(__func__, stream, [&] { fill_bytes(to, byte, size); });
}

hipError_t hipMemset2D(void* to, size_t pitch, int byte, size_t width, size_t height) {
  return in_stream(__func__, nullptr, [&] { fill_box(pitched(to, pitch), byte, {width, height, 1}); });
}

hipError_t hipMemset2DAsync(void* to, size_t pitch, int byte, size_t width, size_t height,
                            hipStream_t stream) {
  return in_stream(__func__, stream, [&] { fill_box(pitched(to, pitch), byte, {width, height, 1}); });
}

hipError_t hipMemset3D(hipPitchedPtr to, int byte, hipExtent extent) {
  return in_stream(__func__, nullptr, [&] { fill_box(to, byte, extent); });
}

hipError_t hipMemset3DAsync(hipPitchedPtr to, int byte, hipExtent extent, hipStream_t stream) {
  return in_stream(__func__, stream, [&] { fill_box(to, byte, extent); });
}

hipError_t hipMemsetD8(hipDeviceptr_t to, unsigned char value, size_t count) {
  return in_stream(__func__, nullptr, [&] { fill_values(to, value, count); });
}

hipError_t hipMemsetD8Async(hipDeviceptr_t to, unsigned char value, size_t count, hipStream_t stream) {
  return in_stream(__func__, stream, [&] { fill_values(to, value, count); });
}

hipError_t hipMemsetD16(hipDeviceptr_t to, unsigned short value, size_t count) {
  return in_stream(__func__, nullptr, [&] { fill_values(to, value, count); });
}

hipError_t hipMemsetD16Async(hipDeviceptr_t to, unsigned short value, size_t count, hipStream_t stream) {
  return in_stream(__func__, stream, [&] { fill_values(to, value, count); });
}

hipError_t hipMemsetD32(hipDeviceptr_t to, int value, size_t count) {
  return in_stream(__func__, nullptr, [&] { fill_values(to, value, count); });
}

hipError_t hipMemsetD32Async(hipDeviceptr_t to, int value, size_t count, hipStream_t stream) {
  return in_stream(__func__, stream, [&] { fill_values(to, value, count); });
}
