#include "hip/runtime/vortex_device.hpp"

#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.hpp"
#include "hip/runtime/heap.hpp"
#include "hip/runtime/mirrors.hpp"
#include "hip/runtime/simx_shifts.hpp"
#include "hip/runtime/status.hpp"
#include "model/layout.hpp"

namespace kernspect::hip {
namespace {

constexpr uint64_t kFirstImageAddress = 0x80000000;
constexpr uint64_t kImageAlignment = 65536;
constexpr uint64_t kImageGap = 1 << 20;
constexpr uint64_t kRegionAlignment = 256;

// Vortex's FPGA drivers copy whole blocks of this size. They refuse a copy that starts within a block, and an
// upload that ends within one overwrites the rest of it.
constexpr uint64_t kDriverBlock = 64;

VortexDevice* open_device = nullptr;  // left open at exit, since a program's destructors may still use it

void check_driver(int result, const char* function) {
  if (result != 0) fail(hipErrorUnknown, "the driver's {} failed, with {}", function, result);
}

// The same address on both sides lets pointers within such memory stay as they are.
bool map_on_host(const Region& region) {
  void* wanted = to_pointer(region.address);
  return ::mmap(wanted, region.size, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == wanted;
}

// An image from an older kernspect-hipcc does not say where its code ends, and is never launched.
Bytes code_of(const DeviceImage& image) {
  const auto end = image.facts.symbols.find("__kernspect_code_end");
  if (end == image.facts.symbols.end()) return {};
  const Bytes program = image.vxbin.program;
  return program.first(std::min<uint64_t>(end->second - image.vxbin.address, program.size()));
}

}  // namespace

VortexDevice& VortexDevice::current() {
  if (open_device == nullptr) {
    open_device = new VortexDevice;
    // Vortex's allocator does not leave room for what has a fixed address, so that goes first.
    reserve_mirrors(*open_device);
    for (const auto& image : registered_images()) {
      if (image->vxbin.pointer_size == open_device->pointer_size_) open_device->load(*image);
    }
  }
  if (open_device->failure_ != hipSuccess) throw Failure{open_device->failure_};
  return *open_device;
}

void VortexDevice::reset() {
  delete std::exchange(open_device, nullptr);
  reset_mirrors();
}

VortexDevice* VortexDevice::if_open() {
  return open_device;
}

VortexDevice::VortexDevice() {
  const char* driver = std::getenv("VORTEX_DRIVER");
  name_ = driver == nullptr || *driver == '\0' ? "qemu" : driver;
  const uint32_t wanted_size =
      registered_images().empty() ? 4 : registered_images().front()->vxbin.pointer_size;
  api_ = name_ == "qemu" ? qemu_driver(wanted_size) : load_vortex_library();
  block_size_ = name_ == "qemu" ? 1 : kDriverBlock;  // On qemu a buffer's bounds are exact to the byte.
  if (api_.dev_open(&handle_) != 0)
    fail(hipErrorNoDevice, "the Vortex driver '{}' could not open a device", name_);
  const uint64_t flags = capability(kCapabilityIsa);
  pointer_size_ = 2U << (flags >> kIsaWidthShift & 3);
  machine_ = {.cores = static_cast<uint32_t>(capability(kCapabilityCores)),
              .warps = static_cast<uint32_t>(capability(kCapabilityWarps)),
              .lanes = static_cast<uint32_t>(capability(kCapabilityLanes)),
              // simx takes an address in local memory for the number of a word, and so wraps around early.
              .local_bytes = static_cast<uint32_t>(capability(kCapabilityLocalMemorySize) / pointer_size_),
              // simx has atomics, although it shares its flags with the hardware, which has none.
              .has_atomics = (flags & kIsaAtomics) != 0 || name_ == "simx",
              .has_zicond = (flags & kIsaZicond) != 0};
}

VortexDevice::~VortexDevice() {
  while (!regions_.empty()) release(regions_.begin()->first);
  api_.dev_close(handle_);
}

uint64_t VortexDevice::capability(uint32_t which) const {
  uint64_t value = 0;
  check_driver(api_.dev_caps(handle_, which, &value), "vx_dev_caps");
  return value;
}

uint64_t VortexDevice::memory_size() const {
  return capability(kCapabilityMemorySize);
}

// The driver may align a buffer less. It is then asked for one with room to spare.
uint64_t VortexDevice::allocate(uint64_t size, RegionKind kind, RegionFlags flags) {
  const uint64_t alignment = kind == RegionKind::Shared ? ::sysconf(_SC_PAGESIZE) : kRegionAlignment;
  const uint64_t spare = kind == RegionKind::Shared ? 2 * alignment : alignment;
  Region region{.kind = kind, .size = size, .flags = flags};
  for (uint64_t extra = kind == RegionKind::Shared ? spare : 0;; extra = spare) {
    if (size > memory_size() || api_.mem_alloc(handle_, align_up(size + extra, block_size_),
                                               kReadable | kWritable, &region.buffer) != 0)
      fail(hipErrorOutOfMemory, "the device has no room for {}", human_size(size));
    check_driver(api_.mem_address(region.buffer, &region.buffer_address), "vx_mem_address");
    region.address =
        kind == RegionKind::Internal ? region.buffer_address : align_up(region.buffer_address, alignment);
    if (region.address - region.buffer_address <= extra) break;
    api_.mem_free(region.buffer);
  }
  if (kind == RegionKind::Shared && !map_on_host(region)) {
    api_.mem_free(region.buffer);
    fail(hipErrorOutOfMemory, "the host cannot map {} at the device's address, {:#x}", human_size(size),
         region.address);
  }
  regions_[region.address] = region;
  if (flags.pool != nullptr) pool_bytes_[flags.pool] += size;
  return region.address;
}

void VortexDevice::release(uint64_t address) {
  const Region region = regions_.extract(address).mapped();
  if (region.kind == RegionKind::Shared) ::munmap(to_pointer(address), region.size);
  if (region.flags.pool != nullptr) pool_bytes_[region.flags.pool] -= region.size;
  api_.mem_free(region.buffer);
}

void VortexDevice::reserve(uint64_t address, uint64_t size) {
  place({RegionKind::Variable, address, size}, std::string(kDriverBlock, '\0'), 0);
}

bool VortexDevice::is_free(uint64_t address, uint64_t size) const {
  const auto after = regions_.lower_bound(address + size);
  return after == regions_.begin() || std::prev(after)->first + std::prev(after)->second.size <= address;
}

uint64_t VortexDevice::heap() {
  if (heap_ == 0) heap_ = make_heap(*this, heap_size);
  return heap_;
}

const Region* VortexDevice::find_region(uint64_t address) const {
  const auto after = regions_.upper_bound(address);
  if (after == regions_.begin()) return nullptr;
  const Region& region = std::prev(after)->second;
  return address - region.address <= region.size ? &region : nullptr;
}

const Region& VortexDevice::region_holding(uint64_t address, uint64_t size) const {
  const Region* region = find_region(address);
  if (region == nullptr) fail(hipErrorInvalidValue, "{:#x} is not device memory", address);
  if (size > region->size - (address - region->address)) {
    fail(hipErrorInvalidValue, "{} at offset {} go past the end of a buffer of {}", count_of(size, "byte"),
         address - region->address, count_of(region->size, "byte"));
  }
  return *region;
}

void VortexDevice::upload(const Region& region, uint64_t offset, Bytes bytes) {
  check_driver(api_.copy_to_dev(region.buffer, bytes.data(), offset, bytes.size()), "vx_copy_to_dev");
}

void VortexDevice::download(const Region& region, uint64_t offset, std::span<uint8_t> bytes) {
  check_driver(api_.copy_from_dev(bytes.data(), region.buffer, offset, bytes.size()), "vx_copy_from_dev");
}

// A copy has at most three pieces: part of a block, whole blocks, and part of a block.
uint64_t VortexDevice::next_piece(uint64_t offset, uint64_t size) const {
  const uint64_t within = offset % block_size_;
  return within == 0 && size >= block_size_ ? size - size % block_size_
                                            : std::min(size, block_size_ - within);
}

void VortexDevice::write(uint64_t address, Bytes bytes) {
  const Region& region = region_holding(address, bytes.size());
  for (uint64_t offset = address - region.buffer_address; !bytes.empty();) {
    const Bytes piece = bytes.first(next_piece(offset, bytes.size()));
    if (piece.size() >= block_size_) {
      upload(region, offset, piece);
    } else {
      std::array<uint8_t, kDriverBlock> block{};
      const uint64_t within = offset % kDriverBlock;
      download(region, offset - within, block);
      std::ranges::copy(piece, block.begin() + within);
      upload(region, offset - within, block);
    }
    offset += piece.size();
    bytes = bytes.subspan(piece.size());
  }
}

void VortexDevice::read(uint64_t address, std::span<uint8_t> bytes) {
  const Region& region = region_holding(address, bytes.size());
  for (uint64_t offset = address - region.buffer_address; !bytes.empty();) {
    const std::span<uint8_t> piece = bytes.first(next_piece(offset, bytes.size()));
    if (piece.size() >= block_size_) {
      download(region, offset, piece);
    } else {
      std::array<uint8_t, kDriverBlock> block{};
      const uint64_t within = offset % kDriverBlock;
      download(region, offset - within, block);
      std::copy_n(block.begin() + within, piece.size(), piece.begin());
    }
    offset += piece.size();
    bytes = bytes.subspan(piece.size());
  }
}

void VortexDevice::fill(uint64_t address, uint8_t byte, uint64_t size) {
  region_holding(address, size);
  const std::vector<uint8_t> piece(std::min<uint64_t>(size, 1 << 20), byte);
  for (uint64_t done = 0; done < size; done += piece.size())
    write(address + done, Bytes(piece).first(std::min<uint64_t>(piece.size(), size - done)));
}

// A program that has no kernels of its own has not said what it was built for, and qemu can be either.
void VortexDevice::match_width(const DeviceImage& image) {
  const uint32_t wanted = image.vxbin.pointer_size;
  if (!has_had_an_image_ && api_.set_pointer_size != nullptr)
    api_.set_pointer_size(handle_, pointer_size_ = wanted);
  if (wanted == pointer_size_) return;
  fail(hipErrorNoBinaryForGpu,
       "this code is for rv{0}, but the device is rv{1}; compile every file with --arch rv{1}", wanted * 8,
       pointer_size_ * 8);
}

// Memory that was allocated before a library or a module was loaded may be in the way.
uint64_t VortexDevice::find_room_for_image(uint64_t size) const {
  uint64_t address = kFirstImageAddress;
  for (const auto& [start, region] : regions_) {
    if (start < address + size + kImageGap && address < start + region.size + kImageGap)
      address = align_up(start + region.size + kImageGap, kImageAlignment);
  }
  return address;
}

// Loading an image is the one way to choose an address. The loader makes all that the file holds read-only,
// so the part from `writable` on is opened again.
void VortexDevice::place(Region region, std::string memory, uint64_t writable) {
  const uint64_t size = align_up(std::max<uint64_t>(region.size, 1), kRegionAlignment);
  memory.resize(align_up(memory.size(), kRegionAlignment));
  const std::string file = write_bare_vxbin(region.address, region.address + size, memory);
  if (api_.upload_kernel_bytes(handle_, file.data(), file.size(), &region.buffer) != 0)
    fail(hipErrorOutOfMemory, "the device has no room for {} at {:#x}", human_size(size), region.address);
  region.buffer_address = region.address;
  regions_[region.address] = region;
  check_driver(api_.mem_access(region.buffer, writable, size - writable, kReadable | kWritable),
               "vx_mem_access");
}

uint64_t VortexDevice::load(const DeviceImage& image) {
  if (const auto known = shifts_.find(&image); known != shifts_.end()) return known->second;
  match_width(image);
  const uint64_t span = image.vxbin.end - image.vxbin.address;
  if (span > memory_size())
    fail(hipErrorInvalidImage, "the image needs {}, which is more than the device has", human_size(span));
  const Bytes code = name_ == "simx" && pointer_size_ == 8 ? code_of(image) : Bytes();
  const uint64_t detours = code.empty() ? 0 : size_of_detours(code);
  const uint64_t size = align_up(detours + span, kRegionAlignment);
  const uint64_t address = find_room_for_image(size);
  const uint64_t shift = address + detours - image.vxbin.address;
  std::string memory = relocate(image.vxbin, image.facts, shift);
  if (detours != 0) memory = with_detours(memory, code.size());
  place({RegionKind::Image, address, size}, std::move(memory),
        detours + image.symbol("__kernspect_data") - image.vxbin.address);
  shifts_[&image] = shift;
  has_had_an_image_ = true;
  // A managed variable stays in the image unless the host shares it at one address.
  for (const auto& [symbol, value] : image.facts.symbols) {
    if (image.is_managed(symbol))
      set_pointer(image, symbol, address_of(image, symbol + std::string(kManagedSuffix)));
  }
  return shift;
}

void VortexDevice::unload(const DeviceImage& image) {
  if (const auto loaded = shifts_.extract(&image))
    release(find_region(image.vxbin.address + loaded.mapped())->address);
}

void VortexDevice::set_pointer(const DeviceImage& image, const std::string& symbol, uint64_t value) {
  write(address_of(image, symbol), {reinterpret_cast<const uint8_t*>(&value), pointer_size_});
}

uint64_t VortexDevice::address_of(const DeviceImage& image, const std::string& symbol) {
  return image.symbol(symbol) + load(image);
}

bool VortexDevice::run(const DeviceImage& image, uint64_t arguments, uint64_t milliseconds) {
  void* code = find_region(image.vxbin.address + load(image))->buffer;
  check_driver(api_.start(handle_, code, regions_.at(arguments).buffer), "vx_start");
  return api_.ready_wait(handle_, milliseconds) == 0;
}

std::optional<Trap> VortexDevice::last_trap() const {
  return api_.last_trap != nullptr ? api_.last_trap(handle_) : std::nullopt;
}

}  // namespace kernspect::hip
