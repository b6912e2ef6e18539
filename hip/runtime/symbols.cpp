// The entry points that reach a __device__, __constant__ or __managed__ variable by its name on the host.
// Sizes and offsets are in the host's layout, and a variable that has another on the device is converted.
#include <cstring>

#include "base/text.hpp"
#include "hip/runtime/copies.hpp"
#include "hip/runtime/mirrors.hpp"
#include "hip/runtime/status.hpp"
#include "hip/runtime/streams.hpp"

namespace kernspect::hip {
namespace {

// Whole elements of a variable, in the host's layout, around the bytes that a copy is for.
class VariableWindow {
 public:
  VariableWindow(const DeviceVariable& variable, uint64_t offset, uint64_t size)
      : device_(VortexDevice::current()),
        plan_(variable.plan),
        first_(offset / plan_.host_stride),
        count_((offset + size - 1) / plan_.host_stride + 1 - first_),
        start_(offset % plan_.host_stride),
        address_(device_.address_of(*variable.image, variable.name) + first_ * plan_.device_stride),
        on_host_(count_ * plan_.host_stride),
        on_device_(count_ * plan_.device_stride) {
    device_.read(address_, on_device_);
    convert_elements(plan_, count_, Toward::Host, on_device_.data(), on_host_.data(), device_);
  }

  uint8_t* bytes() { return &on_host_[start_]; }

  void write_back() {
    convert_elements(plan_, count_, Toward::Device, on_host_.data(), on_device_.data(), device_);
    device_.write(address_, on_device_);
  }

 private:
  VortexDevice& device_;
  const VariablePlan& plan_;
  uint64_t first_, count_, start_, address_;
  std::vector<uint8_t> on_host_, on_device_;
};

// The host's name for a managed variable is its address on the device too.
void* address_of(const void* symbol) {
  const DeviceVariable& variable = find_variable(symbol);
  if (variable.is_managed()) return const_cast<void*>(symbol);
  return to_pointer(VortexDevice::current().address_of(*variable.image, variable.name));
}

// `other` is the copy's other end.
void copy_symbol(const void* symbol, Toward toward, void* other, size_t size, size_t offset,
                 hipMemcpyKind kind) {
  const DeviceVariable& variable = find_variable(symbol);
  const std::string name = source_name_of(variable.name);
  const uint64_t whole = variable.plan.host_size();
  const bool is_write = toward == Toward::Device;
  check_kind(kind);
  if (kind == hipMemcpyHostToHost || kind == (is_write ? hipMemcpyDeviceToHost : hipMemcpyHostToDevice))
    fail(hipErrorInvalidMemcpyDirection, "the direction says that '{}' is on the host", name);
  if (offset > whole || size > whole - offset) {
    fail(hipErrorInvalidValue, "{} at offset {} go past the end of '{}', which has {}",
         count_of(size, "byte"), offset, name, whole);
  }
  if (size == 0) return;
  if (variable.plan.is_plain() || variable.is_managed()) {
    void* place = static_cast<char*>(address_of(symbol)) + offset;
    return copy(is_write ? place : other, is_write ? other : place, size, kind);
  }
  const CopyEnd end =
      locate(other, size, kind == hipMemcpyDeviceToDevice, is_write ? "source" : "destination");
  if (end.is_on_device)
    fail(hipErrorInvalidValue, "'{}' has another layout on the device, so copy it through the host", name);
  VariableWindow window(variable, offset, size);
  if (is_write) {
    std::memcpy(window.bytes(), to_pointer(end.address), size);
    window.write_back();
  } else {
    std::memcpy(to_pointer(end.address), window.bytes(), size);
  }
}

}  // namespace
}  // namespace kernspect::hip

using namespace kernspect;
using namespace kernspect::hip;

hipError_t hipGetSymbolAddress(void** pointer, const void* symbol) {
  return guarded(__func__, [&] { required(pointer) = address_of(symbol); });
}

hipError_t hipGetSymbolSize(size_t* size, const void* symbol) {
  return guarded(__func__, [&] { required(size) = find_variable(symbol).plan.host_size(); });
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
  return in_stream(__func__, stream,
                   [&] { copy_symbol(symbol, Toward::Device, const_cast<void*>(from), size, offset, kind); });
}

hipError_t hipMemcpyFromSymbolAsync(void* to, const void* symbol, size_t size, size_t offset,
                                    hipMemcpyKind kind, hipStream_t stream) {
  return in_stream(__func__, stream, [&] { copy_symbol(symbol, Toward::Host, to, size, offset, kind); });
}
