#include "dropin/api/devices.hpp"

#include <cstring>

#include "dropin/core/attributes.hpp"
#include "dropin/core/call.hpp"
#include "dropin/core/contexts.hpp"

namespace kernspect::dropin::api {
namespace {

constexpr std::string_view kUuid = "kernspect-on-cpu";
constexpr std::string_view kBusId = "0000:00:00.0";

std::string device_name() {
  return fmt::format("kernspect CPU as sm_{}", gpu().model.number);
}

void store_text(std::string_view text, char* to, int room) {
  require(to != nullptr && room > 0);
  to[text.copy(to, static_cast<size_t>(room) - 1)] = '\0';
}

// Writes the fields of cudaDeviceProp one after another, each aligned to its size.
class PropertyWriter {
 public:
  explicit PropertyWriter(void* properties) : start_(static_cast<char*>(properties)) {}

  void write_bytes(std::string_view text, size_t size) {
    std::memset(start_ + offset_, 0, size);
    text.copy(start_ + offset_, size);
    offset_ += size;
  }

  template <class T>
  void write(T value) {
    write_bytes("", (sizeof value - offset_ % sizeof value) % sizeof value);
    write_bytes({reinterpret_cast<const char*>(&value), sizeof value}, sizeof value);
  }

  template <class T>
  void write_attributes(int first, int count) {
    for (int i = 0; i < count; ++i)
      write(static_cast<T>(first != 0 ? device_attribute(first + i, gpu().limits) : 0));
  }

 private:
  char* start_;
  size_t offset_ = 0;
};

int runtime_major() {
  return current_call().interface == Interface::Runtime12 ? 12 : 13;
}

}  // namespace

void initialize(unsigned flags) {
  require(flags == 0);
  start_gpu();
}

void get_driver_version(int* version) {
  given(version) = kDriverVersion;
}

void get_runtime_version(int* version) {
  constexpr int kLastOf12 = 12090;
  given(version) = runtime_major() == 12 ? kLastOf12 : kDriverVersion;
}

void get_device_count(int* count) {
  gpu();
  given(count) = 1;
}

void get_device_by_ordinal(int* device, int ordinal) {
  require_device(ordinal);
  given(device) = 0;
}

void get_device(int* device) {
  get_device_by_ordinal(device, 0);
}

void choose_device(int* device, const void* properties) {
  require(properties != nullptr);
  get_device(device);
}

void set_valid_devices(const int* devices, int count) {
  require(count >= 0 && (devices != nullptr || count == 0));
  for (const int device : std::span(devices, static_cast<size_t>(count))) require_device(device);
}

void get_device_attribute(int* value, int attribute, int device) {
  require_device(device);
  given(value) = device_attribute(attribute, gpu().limits);
}

void get_device_properties(void* properties, int device) {
  constexpr size_t kNameBytes = 256;
  constexpr size_t kLuidBytes = 12;
  require_device(device);
  require(properties != nullptr);
  PropertyWriter out(properties);
  out.write_bytes(device_name(), kNameBytes);
  out.write_bytes(kUuid, kUuid.size());
  out.write_bytes("", kLuidBytes);
  out.write(gpu().memory.total());
  const auto is_present = [](int runtime) { return runtime == 0 || runtime == runtime_major(); };
#define PROPERTY(runtime, type, name, count, attribute) \
  if (is_present(runtime)) out.write_attributes<type>(attribute, count);
#include "dropin/abi/properties.def"
#undef PROPERTY
}

void get_device_name(char* name, int room, int device) {
  require_device(device);
  store_text(device_name(), name, room);
}

void get_device_uuid(std::array<char, 16>* uuid, int device) {
  require_device(device);
  kUuid.copy(given(uuid).data(), uuid->size());
}

void get_total_memory(size_t* bytes, int device) {
  require_device(device);
  given(bytes) = gpu().memory.total();
}

void get_compute_capability(int* major, int* minor, int device) {
  require_device(device);
  given(major) = static_cast<int>(gpu().model.number / 10);
  given(minor) = static_cast<int>(gpu().model.number % 10);
}

void get_bus_id(char* text, int room, int device) {
  require_device(device);
  store_text(kBusId, text, room);
}

void get_device_by_bus_id(int* device, const char* text) {
  const std::string_view id = &given(text);
  const bool is_ours = id == kBusId || id == "0000:00:00" || id == "00:00.0";
  get_device_by_ordinal(device, is_ours ? 0 : -1);
}

void can_access_peer(int* can, int device, int peer) {
  require_device(device);
  require_device(peer);
  given(can) = 0;
}

// A device is no peer of itself, and there is no other.
void enable_peer_access(int, unsigned) {
  refuse(Status::ErrorInvalidDevice);
}

void disable_peer_access(int peer) {
  require_device(peer);
  refuse(Status::ErrorPeerAccessNotEnabled);
}

void get_peer_attribute(int*, int, int, int) {
  refuse(Status::ErrorInvalidDevice);
}

}  // namespace kernspect::dropin::api
