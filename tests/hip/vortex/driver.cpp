// The functions of Vortex's 2.x driver that our runtime calls. Each returns 0 for success.
#include <optional>
#include <sstream>

#include "launch.hpp"

namespace vortex_model {

struct Device {
  Machine machine;
  Memory memory;
  std::optional<Launch> launch;
};

namespace {

Machine read_machine(const char* text) {
  Machine machine;
  const std::map<std::string, uint32_t*> settings = {
      {"width", &machine.width},     {"cores", &machine.cores},   {"warps", &machine.warps},
      {"lanes", &machine.lanes},     {"seed", &machine.seed},     {"report", &machine.report},
      {"atomics", &machine.atomics}, {"zicond", &machine.zicond}, {"bad_shifts", &machine.bad_shifts}};
  std::istringstream in(text != nullptr ? text : "");
  for (std::string name; std::getline(in >> std::ws, name, '=');) {
    if (!settings.contains(name) || !(in >> *settings.at(name)))
      throw Fault{"VORTEX_MODEL cannot set " + name};
  }
  if (machine.width != 32 && machine.width != 64) throw Fault{"the width must be 32 or 64"};
  for (uint32_t count : {machine.cores, machine.warps, machine.lanes}) {
    if (count == 0 || count > kMostLanes) throw Fault{"cores, warps and lanes must each be from 1 to 32"};
  }
  return machine;
}

uint64_t isa_flags(const Machine& machine) {
  const auto extension = [](char letter) { return uint64_t{1} << (letter - 'A'); };
  constexpr uint64_t kLocalMemory = uint64_t{1} << 36, kZicond = uint64_t{1} << 37;
  return extension('I') | extension('M') | extension('F') | (machine.width == 64 ? extension('D') : 0) |
         (machine.atomics != 0 ? extension('A') : 0) | uint64_t{machine.width / 32} << 30 | kLocalMemory |
         (machine.zicond != 0 ? kZicond : 0);
}

int complain(const Fault& fault) {
  std::fprintf(stderr, "vortex model: %s\n", fault.cause.c_str());
  return -1;
}

}  // namespace

extern "C" {

int vx_dev_open(Device** device) {
  try {
    *device = new Device{read_machine(std::getenv("VORTEX_MODEL"))};
    return 0;
  } catch (const Fault& fault) {
    return complain(fault);
  }
}

int vx_dev_close(Device* device) {
  delete device;
  return 0;
}

int vx_dev_caps(Device* device, uint32_t capability, uint64_t* value) {
  const Machine& machine = device->machine;
  constexpr uint64_t kVersion = 0, kReportedLocalMemory = 16384;
  const uint64_t values[] = {kVersion, machine.lanes,       machine.warps,        machine.cores,
                             kBlock,   Memory::kEndAddress, kReportedLocalMemory, isa_flags(machine)};
  if (capability >= std::size(values)) return complain({"there is no capability " + hex(capability)});
  *value = values[capability];
  return 0;
}

int vx_mem_alloc(Device* device, uint64_t size, int access, Buffer** buffer) {
  *buffer = device->memory.allocate(size, access);
  return *buffer != nullptr ? 0 : -1;
}

int vx_mem_access(Buffer* buffer, uint64_t offset, uint64_t size, int access) {
  if (!buffer->holds(offset, size)) return -1;
  for (uint64_t block = offset / kBlock; block * kBlock < offset + size; ++block)
    buffer->access[block] = static_cast<uint8_t>(access);
  return 0;
}

int vx_mem_address(Buffer* buffer, uint64_t* address) {
  *address = buffer->address;
  return 0;
}

int vx_mem_free(Buffer* buffer) {
  buffer->memory->release(buffer->address);
  return 0;
}

int vx_copy_to_dev(Buffer* buffer, const void* from, uint64_t offset, uint64_t size) {
  if (!buffer->holds(offset, size)) return -1;
  copy_bytes(buffer->bytes.get() + offset, from, size);
  return 0;
}

int vx_copy_from_dev(void* to, Buffer* buffer, uint64_t offset, uint64_t size) {
  if (!buffer->holds(offset, size)) return -1;
  copy_bytes(to, buffer->bytes.get() + offset, size);
  return 0;
}

// All that the file holds is read-only, and the rest of its range is writable and not zeroed.
int vx_upload_kernel_bytes(Device* device, const uint8_t* vxbin, uint64_t size, Buffer** buffer) {
  uint64_t range[2];
  if (size < sizeof range) return -1;
  std::memcpy(range, vxbin, sizeof range);
  *buffer = device->memory.reserve(range[0], range[1] - range[0], kRead | kWrite);
  if (*buffer == nullptr || vx_mem_access(*buffer, 0, size - sizeof range, kRead) != 0) return -1;
  return vx_copy_to_dev(*buffer, vxbin + sizeof range, 0, size - sizeof range);
}

int vx_start(Device* device, Buffer* image, Buffer* arguments) {
  device->launch.emplace(device->machine, device->memory, image->address, arguments->address);
  return 0;
}

// The real driver returns 0 even after a fault. This one does not, so that no test can overlook it.
int vx_ready_wait(Device* device, uint64_t milliseconds) {
  if (!device->launch) return 0;
  int result = 0;
  try {
    device->launch->run(milliseconds);
  } catch (const Fault& fault) {
    result = complain(fault);
  }
  if (device->machine.report != 0) std::fprintf(stderr, "used %s\n", device->launch->usage().c_str());
  device->launch.reset();
  return result;
}

}  // extern "C"

}  // namespace vortex_model
