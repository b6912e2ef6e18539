// Allocation, copies and variables.
#include "base/text.hpp"
#include "hip/runtime/status.hpp"
#include "hip/runtime/streams.hpp"
#include "hip/runtime/vortex_device.hpp"
#include "model/layout.hpp"

namespace kernspect::hip {
namespace {

void allocate(void** pointer, size_t size, RegionKind kind) {
  required(pointer) = nullptr;
  if (size != 0) *pointer = to_pointer(VortexDevice::current().allocate(size, kind));
}

void release(void* pointer, bool must_be_shared) {
  VortexDevice& device = VortexDevice::current();
  if (pointer == nullptr) return;
  const Region* region = device.find_region(to_address(pointer));
  if (region == nullptr || region->address != to_address(pointer) || region->kind == RegionKind::Image)
    fail(hipErrorInvalidValue, "{} was not allocated, or was already freed", pointer);
  if (must_be_shared && region->kind != RegionKind::Shared)
    fail(hipErrorInvalidValue, "{} is device memory, for hipFree", pointer);
  device.release(region->address);
}

// Only the symbol functions convert a variable between its two layouts.
void refuse_converted_variables(uint64_t address, uint64_t size, VortexDevice& device) {
  for (const auto& variable : registered_variables()) {
    if (variable->is_plain() || !device.has_loaded(*variable->image)) continue;
    const uint64_t start = device.address_of(*variable->image, variable->name);
    if (address >= start + variable->count * variable->device_stride || address + size <= start) continue;
    fail(hipErrorInvalidValue,
         "'{}' has another layout on the device, so copy it with hipMemcpyToSymbol or hipMemcpyFromSymbol",
         variable->name);
  }
}

// As in AMD's runtime, the pointer decides. The caller's word only shows that a pointer is bad.
bool is_on_device(const void* pointer, uint64_t size, bool is_said_to_be, std::string_view role) {
  VortexDevice& device = VortexDevice::current();
  const uint64_t address = to_address(pointer);
  const Region* region = device.find_region(address);
  if (pointer == nullptr) fail(hipErrorInvalidValue, "the {} is null", role);
  if (region == nullptr && is_said_to_be)
    fail(hipErrorInvalidValue, "the {}, {}, is not device memory, or was freed", role, pointer);
  if (region == nullptr) return false;
  if (size > region->size - (address - region->address)) {
    fail(hipErrorInvalidValue, "{} at offset {} go past the end of the {}, which has {}",
         count_of(size, "byte"), address - region->address, role, region->size);
  }
  if (region->kind == RegionKind::Image) refuse_converted_variables(address, size, device);
  return region->kind != RegionKind::Shared;
}

void check_kind(hipMemcpyKind kind) {
  if (kind < hipMemcpyHostToHost || kind > hipMemcpyDefault)
    fail(hipErrorInvalidMemcpyDirection, "{} is no hipMemcpyKind", int{kind});
}

void copy(void* to, const void* from, size_t size, hipMemcpyKind kind) {
  VortexDevice& device = VortexDevice::current();
  check_kind(kind);
  if (size == 0) return;
  const bool is_within = kind == hipMemcpyDeviceToDevice;
  const bool to_device = is_on_device(to, size, is_within || kind == hipMemcpyHostToDevice, "destination");
  const bool from_device = is_on_device(from, size, is_within || kind == hipMemcpyDeviceToHost, "source");
  if (to_device && from_device) {
    std::vector<uint8_t> bytes(size);
    device.read(to_address(from), bytes);
    device.write(to_address(to), bytes);
  } else if (to_device) {
    device.write(to_address(to), {static_cast<const uint8_t*>(from), size});
  } else if (from_device) {
    device.read(to_address(from), {static_cast<uint8_t*>(to), size});
  } else {
    std::memmove(to, from, size);
  }
}

// Whole elements of a variable, in the host's layout, around the bytes that a copy is for.
class VariableWindow {
 public:
  VariableWindow(const DeviceVariable& variable, uint64_t offset, uint64_t size)
      : variable_(variable),
        first_(offset / variable.host_stride),
        count_((offset + size - 1) / variable.host_stride + 1 - first_),
        start_(offset % variable.host_stride),
        address_(VortexDevice::current().address_of(*variable.image, variable.name) +
                 first_ * variable.device_stride),
        on_host_(count_ * variable.host_stride),
        on_device_(count_ * variable.device_stride) {
    VortexDevice::current().read(address_, on_device_);
    convert(Toward::Host);
  }

  uint8_t* bytes() { return &on_host_[start_]; }

  void write_back() {
    convert(Toward::Device);
    VortexDevice::current().write(address_, on_device_);
  }

 private:
  void convert(Toward toward) {
    for (const Move& move : variable_.plan) {
      if (move.kind == MoveKind::Unknown) fail(hipErrorInvalidSymbol, "{}", move.name);
      for (uint64_t i = 0; i < count_; ++i) {
        uint8_t* host = &on_host_[i * variable_.host_stride];
        uint8_t* device = &on_device_[i * variable_.device_stride];
        toward == Toward::Device ? apply_move(move, toward, host, device)
                                 : apply_move(move, toward, device, host);
      }
    }
  }

  const DeviceVariable& variable_;
  uint64_t first_, count_, start_, address_;
  std::vector<uint8_t> on_host_, on_device_;
};

// `other` is the copy's other end.
void copy_symbol(const void* symbol, Toward toward, void* other, size_t size, size_t offset,
                 hipMemcpyKind kind) {
  const DeviceVariable& variable = find_variable(symbol);
  const bool is_write = toward == Toward::Device;
  check_kind(kind);
  if (kind == hipMemcpyHostToHost || kind == (is_write ? hipMemcpyDeviceToHost : hipMemcpyHostToDevice))
    fail(hipErrorInvalidMemcpyDirection, "the direction says that '{}' is on the host", variable.name);
  if (offset > variable.host_size() || size > variable.host_size() - offset) {
    fail(hipErrorInvalidValue, "{} at offset {} go past the end of '{}', which has {}",
         count_of(size, "byte"), offset, variable.name, variable.host_size());
  }
  if (size == 0) return;
  if (variable.is_plain()) {
    void* place = to_pointer(VortexDevice::current().address_of(*variable.image, variable.name) + offset);
    return is_write ? copy(place, other, size, kind) : copy(other, place, size, kind);
  }
  if (is_on_device(other, size, kind == hipMemcpyDeviceToDevice, is_write ? "source" : "destination"))
    fail(hipErrorInvalidValue, "'{}' has another layout on the device, so copy it through the host",
         variable.name);
  VariableWindow window(variable, offset, size);
  std::memcpy(is_write ? window.bytes() : other, is_write ? other : window.bytes(), size);
  if (is_write) window.write_back();
}

// An asynchronous call is the plain one, once its stream has been checked.
hipError_t stream_error(const char* function, hipStream_t stream) {
  return guarded(function, [stream] { check_stream(stream); });
}

}  // namespace
}  // namespace kernspect::hip

using namespace kernspect;
using namespace kernspect::hip;

hipError_t hipMalloc(void** pointer, size_t size) {
  return guarded(__func__, [&] { allocate(pointer, size, RegionKind::Allocated); });
}

hipError_t hipMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  return guarded(__func__, [&] {
    if (width > UINT32_MAX || height > UINT32_MAX)
      fail(hipErrorOutOfMemory, "the device has no room for that");
    required(pitch) = align_up(width, 256);
    allocate(pointer, *pitch * height, RegionKind::Allocated);
  });
}

hipError_t hipMallocManaged(void** pointer, size_t size, unsigned) {
  return guarded(__func__, [&] { allocate(pointer, size, RegionKind::Shared); });
}

hipError_t hipHostMalloc(void** pointer, size_t size, unsigned) {
  return guarded(__func__, [&] { allocate(pointer, size, RegionKind::Shared); });
}

hipError_t hipHostGetDevicePointer(void** device_pointer, void* pointer, unsigned) {
  return guarded(__func__, [&] {
    const Region* region = VortexDevice::current().find_region(to_address(pointer));
    if (region == nullptr || region->kind != RegionKind::Shared)
      fail(hipErrorInvalidValue, "{} is not from hipHostMalloc", pointer);
    required(device_pointer) = pointer;
  });
}

hipError_t hipFree(void* pointer) {
  return guarded(__func__, [&] { release(pointer, false); });
}

hipError_t hipHostFree(void* pointer) {
  return guarded(__func__, [&] { release(pointer, true); });
}

hipError_t hipMemGetInfo(size_t* available, size_t* total) {
  return guarded(__func__, [&] {
    required(available) = required(total) = VortexDevice::current().memory_size();
    for (const auto& [address, region] : VortexDevice::current().regions()) *available -= region.size;
  });
}

hipError_t hipMemcpy(void* to, const void* from, size_t size, hipMemcpyKind kind) {
  return guarded(__func__, [&] { copy(to, from, size, kind); });
}

hipError_t hipMemcpyAsync(void* to, const void* from, size_t size, hipMemcpyKind kind, hipStream_t stream) {
  const hipError_t error = stream_error(__func__, stream);
  return error != hipSuccess ? error : hipMemcpy(to, from, size, kind);
}

hipError_t hipMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                       size_t height, hipMemcpyKind kind) {
  return guarded(__func__, [&] {
    if (width > std::min(to_pitch, from_pitch))
      fail(hipErrorInvalidPitchValue, "a row is wider than its pitch");
    for (size_t row = 0; row < height; ++row)
      copy(static_cast<char*>(to) + row * to_pitch, static_cast<const char*>(from) + row * from_pitch, width,
           kind);
  });
}

hipError_t hipMemset(void* to, int byte, size_t size) {
  return guarded(__func__, [&] {
    if (size == 0) return;
    if (!is_on_device(to, size, true, "destination")) return void(std::memset(to, byte, size));
    VortexDevice::current().fill(to_address(to), static_cast<uint8_t>(byte), size);
  });
}

hipError_t hipMemsetAsync(void* to, int byte, size_t size, hipStream_t stream) {
  const hipError_t error = stream_error(__func__, stream);
  return error != hipSuccess ? error : hipMemset(to, byte, size);
}

hipError_t hipGetSymbolAddress(void** pointer, const void* symbol) {
  return guarded(__func__, [&] {
    const DeviceVariable& variable = find_variable(symbol);
    required(pointer) = to_pointer(VortexDevice::current().address_of(*variable.image, variable.name));
  });
}

hipError_t hipGetSymbolSize(size_t* size, const void* symbol) {
  return guarded(__func__, [&] { required(size) = find_variable(symbol).host_size(); });
}

hipError_t hipMemcpyToSymbol(const void* symbol, const void* from, size_t size, size_t offset,
                             hipMemcpyKind kind) {
  return guarded(__func__,
                 [&] { copy_symbol(symbol, Toward::Device, const_cast<void*>(from), size, offset, kind); });
}

hipError_t hipMemcpyFromSymbol(void* to, const void* symbol, size_t size, size_t offset, hipMemcpyKind kind) {
  return guarded(__func__, [&] { copy_symbol(symbol, Toward::Host, to, size, offset, kind); });
}

hipError_t hipMemcpyToSymbolAsync(const void* symbol, const void* from, size_t size, size_t offset,
                                  hipMemcpyKind kind, hipStream_t stream) {
  const hipError_t error = stream_error(__func__, stream);
  return error != hipSuccess ? error : hipMemcpyToSymbol(symbol, from, size, offset, kind);
}

hipError_t hipMemcpyFromSymbolAsync(void* to, const void* symbol, size_t size, size_t offset,
                                    hipMemcpyKind kind, hipStream_t stream) {
  const hipError_t error = stream_error(__func__, stream);
  return error != hipSuccess ? error : hipMemcpyFromSymbol(to, symbol, size, offset, kind);
}
