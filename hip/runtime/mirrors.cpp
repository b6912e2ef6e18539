#include "hip/runtime/mirrors.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "base/text.hpp"
#include "hip/runtime/status.hpp"
#include "model/layout.hpp"

namespace kernspect::hip {
namespace {

// A managed variable needs its address before `main`, and must keep it when the device is reset. So we choose
// it, and not the driver. It lies below the images and AddressSanitizer's shadow, and above qemu's loader.
constexpr uint64_t kVariablesStart = 0x50000000;
constexpr uint64_t kVariablesEnd = 0x7f000000;
constexpr uint64_t kVariableGap = 65536;

// Registered memory has the same alignment on the device as on the host, up to this.
constexpr uint64_t kKeptAlignment = 256;

// By the host's address. It is never destroyed, since a program's own destructors may still launch.
std::map<uint64_t, Mirror>& mirrors() {
  static auto* const kMirrors = new std::map<uint64_t, Mirror>;
  return *kMirrors;
}

uint8_t* bytes_at(uint64_t address) {
  return static_cast<uint8_t*>(to_pointer(address));
}

// An empty variable still needs an address of its own.
uint64_t mapped_size(const Mirror& mirror) {
  return std::max<uint64_t>(mirror.size, 1);
}

// Returns 0 if there is no room. With an `address` of 0, the system chooses one.
uint64_t map_zeros(uint64_t address, uint64_t size) {
  const int placement = address != 0 ? MAP_FIXED_NOREPLACE : 0;
  void* start = ::mmap(to_pointer(address), size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | placement, -1, 0);
  return start != MAP_FAILED ? to_address(start) : 0;
}

// Maps memory at an address that is free on the device too, or returns 0.
uint64_t map_for_both_sides(uint64_t size) {
  const VortexDevice* device = VortexDevice::if_open();
  const uint64_t span = align_up(size, kVariableGap) + kVariableGap;
  const auto lowest = mirrors().lower_bound(kVariablesStart);
  uint64_t end = lowest != mirrors().end() ? std::min(lowest->first, kVariablesEnd) : kVariablesEnd;
  for (end -= end % kVariableGap; end >= kVariablesStart + span; end -= kVariableGap) {
    if (device != nullptr && !device->is_free(end - span - kVariableGap, span + kVariableGap)) continue;
    if (const uint64_t address = map_zeros(end - span, size)) return address;
  }
  return 0;
}

// A kernel reaches a managed variable through a pointer in its image, which starts at the image's own copy.
void place(Mirror& mirror, VortexDevice& device) {
  if (mirror.device_address != 0) return;
  if (mirror.variable == nullptr) {
    const uint64_t skew = mirror.address % kKeptAlignment;
    mirror.device_address = device.allocate(skew + mirror.size, RegionKind::Registered) + skew;
    return;
  }
  const DeviceVariable& variable = *mirror.variable;
  if (mirror.has_one_address) device.set_pointer(*variable.image, variable.name, mirror.address);
  mirror.device_address =
      mirror.has_one_address ? mirror.address : device.address_of(*variable.image, variable.storage());
}

void remove(uint64_t address) {
  const Mirror mirror = mirrors().extract(address).mapped();
  VortexDevice* device = VortexDevice::if_open();
  if (mirror.variable != nullptr) ::munmap(to_pointer(address), mapped_size(mirror));
  if (device != nullptr && mirror.has_one_address) device->release(address);
  if (device != nullptr && mirror.variable == nullptr && mirror.device_address != 0)
    device->release(mirror.device_address - address % kKeptAlignment);
}

Mirror* mirror_at(uint64_t address) {
  const auto after = mirrors().upper_bound(address);
  if (after == mirrors().begin()) return nullptr;
  Mirror& mirror = std::prev(after)->second;
  return address - mirror.address <= mirror.size ? &mirror : nullptr;
}

bool is_converted(const Mirror& mirror) {
  return mirror.variable != nullptr && !mirror.variable->plan.is_plain();
}

// Where a byte of a variable is on the other side. Nothing for padding, or a field that has two sizes.
std::optional<uint64_t> translate_offset(const VariablePlan& plan, uint64_t offset, Toward toward) {
  const bool to_device = toward == Toward::Device;
  const uint64_t stride = to_device ? plan.host_stride : plan.device_stride;
  if (offset == plan.count * stride) return to_device ? plan.device_size() : plan.host_size();
  const uint64_t element = offset / stride * (to_device ? plan.device_stride : plan.host_stride);
  for (const Move& move : plan.moves) {
    const uint64_t within = offset % stride - (to_device ? move.host_offset : move.device_offset);
    if (move.host_size == move.device_size && within < move.host_size)
      return element + (to_device ? move.device_offset : move.host_offset) + within;
  }
  return std::nullopt;
}

}  // namespace

const Mirror* find_mirror(uint64_t address) {
  return mirror_at(address);
}

void* mirror_variable(const DeviceVariable& variable) {
  for (const auto& [address, known] : mirrors()) {
    if (known.variable != nullptr && known.variable->is_same_as(variable)) return to_pointer(address);
  }
  Mirror mirror{.size = variable.plan.host_size(), .variable = &variable};
  if (variable.is_managed() && variable.plan.is_plain())
    mirror.address = map_for_both_sides(mapped_size(mirror));
  mirror.has_one_address = mirror.address != 0;
  if (!mirror.has_one_address) mirror.address = map_zeros(0, mapped_size(mirror));
  if (mirror.address == 0)
    fail(hipErrorOutOfMemory, "the host has no room for '{}'", source_name_of(variable.name));
  VortexDevice* device = VortexDevice::if_open();
  if (device != nullptr && mirror.has_one_address) device->reserve(mirror.address, mirror.size);
  mirrors()[mirror.address] = mirror;
  return to_pointer(mirror.address);
}

void unload_image(const DeviceImage& image) {
  for (auto next = mirrors().begin(); next != mirrors().end();) {
    const Mirror& mirror = (next++)->second;
    if (mirror.variable != nullptr && mirror.variable->image == &image) remove(mirror.address);
  }
  if (VortexDevice* device = VortexDevice::if_open()) device->unload(image);
}

void register_memory(uint64_t address, uint64_t size, unsigned flags) {
  const auto after = mirrors().lower_bound(address + size);
  if (after != mirrors().begin() && std::prev(after)->first + std::prev(after)->second.size > address)
    fail(hipErrorHostMemoryAlreadyRegistered, "kernels can already use part of the memory at {:#x}", address);
  mirrors()[address] = {.address = address, .size = size, .flags = flags};
}

void unregister_memory(uint64_t address) {
  const Mirror* mirror = mirror_at(address);
  if (mirror == nullptr || mirror->address != address || mirror->variable != nullptr)
    fail(hipErrorHostMemoryNotRegistered, "{:#x} was not given to hipHostRegister", address);
  remove(address);
}

void reserve_mirrors(VortexDevice& device) {
  for (const auto& [address, mirror] : mirrors()) {
    if (mirror.has_one_address) device.reserve(address, mirror.size);
  }
}

void reset_mirrors() {
  std::erase_if(mirrors(), [](const auto& entry) { return entry.second.variable == nullptr; });
  for (auto& [address, mirror] : mirrors()) mirror.device_address = 0;
}

uint64_t to_device_address(uint64_t address, VortexDevice& device) {
  Mirror* mirror = mirror_at(address);
  if (mirror == nullptr) return address;
  place(*mirror, device);
  const uint64_t offset = address - mirror->address;
  if (!is_converted(*mirror)) return mirror->device_address + offset;
  if (const auto translated = translate_offset(mirror->variable->plan, offset, Toward::Device))
    return mirror->device_address + *translated;
  throw Error(ErrorCode::ParameterMismatch, {},
              "a pointer leads to byte {} of '{}', which has another layout on the device; use fixed-width "
              "types such as int64_t, or compile with --arch rv64",
              offset, source_name_of(mirror->variable->name));
}

// The device's variables lie back to back, so the end of one cannot be told from the start of the next.
uint64_t to_host_address(uint64_t address) {
  for (const auto& [start, mirror] : mirrors()) {
    const uint64_t offset = address - mirror.device_address;
    if (mirror.device_address == 0) continue;
    if (!is_converted(mirror) && offset < mirror.size) return start + offset;
    if (!is_converted(mirror) || offset >= mirror.variable->plan.device_size()) continue;
    if (const auto translated = translate_offset(mirror.variable->plan, offset, Toward::Host))
      return start + *translated;
  }
  return address;
}

void convert_field(const Move& move, Toward toward, const uint8_t* from, uint8_t* to, VortexDevice& device) {
  if (move.kind != MoveKind::Pointer || mirrors().empty()) return apply_move(move, toward, from, to);
  uint64_t address = 0;
  auto* const bytes = reinterpret_cast<uint8_t*>(&address);
  Move alone = move;
  alone.host_offset = 0;
  if (toward == Toward::Device) {
    std::memcpy(bytes, from + move.host_offset, move.host_size);
    address = to_device_address(address, device);
    apply_move(alone, toward, bytes, to);
  } else {
    apply_move(alone, toward, from, bytes);
    address = to_host_address(address);
    std::memcpy(to + move.host_offset, bytes, move.host_size);
  }
}

void convert_elements(const VariablePlan& plan, uint64_t count, Toward toward, const uint8_t* from,
                      uint8_t* to, VortexDevice& device) {
  if (!plan.can_cross()) fail(hipErrorInvalidSymbol, "{}", plan.moves.front().name);
  const uint64_t from_stride = toward == Toward::Device ? plan.host_stride : plan.device_stride;
  const uint64_t to_stride = toward == Toward::Device ? plan.device_stride : plan.host_stride;
  for (const Move& move : plan.moves) {
    for (uint64_t i = 0; i < count; ++i)
      convert_field(move, toward, from + i * from_stride, to + i * to_stride, device);
  }
}

// Converted variables go first, because a pointer in one may be what gives registered memory its place.
SharedMemory::SharedMemory(VortexDevice& device) : device_(device) {
  for (auto& [address, mirror] : mirrors()) {
    if (mirror.variable != nullptr) place(mirror, device);
    if (is_converted(mirror)) send_variable(mirror);
  }
  for (const auto& [address, mirror] : mirrors()) {
    if (mirror.device_address != 0 && !is_converted(mirror))
      send_bytes(address, mirror.device_address, mirror.size);
  }
  for (const auto& [address, region] : device.regions()) {
    if (region.kind == RegionKind::Shared) send_bytes(address, address, region.size);
  }
}

void SharedMemory::send_bytes(uint64_t address, uint64_t device_address, uint64_t size) {
  sent_.push_back(
      {bytes_at(address), device_address, nullptr, {bytes_at(address), bytes_at(address) + size}});
  device_.write(device_address, sent_.back().bytes);
}

void SharedMemory::send_variable(const Mirror& mirror) {
  const VariablePlan& plan = mirror.variable->plan;
  Sent sent{bytes_at(mirror.address), mirror.device_address, &plan, std::vector<uint8_t>(plan.device_size())};
  convert_elements(plan, plan.count, Toward::Device, sent.on_host, sent.bytes.data(), device_);
  device_.write(sent.device_address, sent.bytes);
  sent_.push_back(std::move(sent));
}

void SharedMemory::bring_back() {
  for (const Sent& sent : sent_) {
    std::vector<uint8_t> after(sent.bytes.size());
    device_.read(sent.device_address, after);
    if (after == sent.bytes) continue;
    if (sent.plan != nullptr) {
      bring_back_fields(sent, after);
      continue;
    }
    for (size_t i = 0; i < after.size(); ++i) {
      if (after[i] != sent.bytes[i]) sent.on_host[i] = after[i];
    }
  }
}

void SharedMemory::bring_back_fields(const Sent& sent, Bytes after) {
  for (uint64_t i = 0; i < sent.plan->count; ++i) {
    const uint64_t element = i * sent.plan->device_stride;
    for (const Move& move : sent.plan->moves) {
      const uint64_t offset = element + move.device_offset;
      if (std::memcmp(after.data() + offset, sent.bytes.data() + offset, move.device_size) == 0) continue;
      convert_field(move, Toward::Host, after.data() + element, sent.on_host + i * sent.plan->host_stride,
                    device_);
    }
  }
}

}  // namespace kernspect::hip
