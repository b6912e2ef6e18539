// The one open device: its memory, and the images that are loaded on it.
#pragma once

#include "hip/hip_runtime_api.h"
#include "hip/runtime/registry.hpp"
#include "hip/runtime/vortex_api.hpp"

namespace kernspect::hip {

enum class RegionKind : uint8_t {
  Allocated,
  Shared,      // It is at the same address on the host, and is copied around each launch.
  Variable,    // The device's copy of a __managed__ variable.
  Registered,  // The device's copy of memory that the program registered.
  Image,
  Heap,
  Internal,
};

// How a program asked for the memory.
struct RegionFlags {
  bool is_managed = false;
  unsigned given = 0;
  hipMemPool_t pool = nullptr;
};

struct Region {
  RegionKind kind = RegionKind::Allocated;
  uint64_t address = 0;
  uint64_t size = 0;
  void* buffer = nullptr;
  uint64_t buffer_address = 0;
  RegionFlags flags = {};
};

struct Machine {
  uint32_t cores = 1;
  uint32_t warps = 1;        // Of each core.
  uint32_t lanes = 1;        // Of each warp.
  uint32_t local_bytes = 0;  // Of each core.
  bool has_atomics = false;
  bool has_zicond = false;
};

inline void* to_pointer(uint64_t address) {
  return reinterpret_cast<void*>(address);
}

inline uint64_t to_address(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

class VortexDevice {
 public:
  // Opens it at the first call. After a kernel has failed, throws that error until `reset`.
  static VortexDevice& current();
  static void reset();

  // Null unless it is open. This works after a kernel has failed, too.
  static VortexDevice* if_open();

  VortexDevice(const VortexDevice&) = delete;
  ~VortexDevice();

  const std::string& name() const { return name_; }
  uint32_t pointer_size() const { return pointer_size_; }
  const Machine& machine() const { return machine_; }
  uint64_t memory_size() const;
  const std::map<uint64_t, Region>& regions() const { return regions_; }

  // Each is aligned to 256 bytes.
  uint64_t allocate(uint64_t size, RegionKind kind, RegionFlags flags = {});
  void release(uint64_t address);

  // Makes a Variable region at an address that the caller has chosen. Requires: it starts a page, and is
  // free.
  void reserve(uint64_t address, uint64_t size);
  bool is_free(uint64_t address, uint64_t size) const;

  // How much the regions from `pool` hold.
  uint64_t bytes_from(hipMemPool_t pool) { return pool_bytes_[pool]; }

  // The address of the heap for kernels, which the first call makes with `heap_size` bytes.
  uint64_t heap();
  bool has_heap() const { return heap_ != 0; }

  // The region that `address` is in, or just at the end of. Null if there is none.
  const Region* find_region(uint64_t address) const;

  // These throw unless the whole range is in one region.
  void write(uint64_t address, Bytes bytes);
  void read(uint64_t address, std::span<uint8_t> bytes);
  void fill(uint64_t address, uint8_t byte, uint64_t size);

  template <class T>
  T read(uint64_t address) {
    T value;
    read(address, {reinterpret_cast<uint8_t*>(&value), sizeof value});
    return value;
  }

  // Returns how far the image lies from its own address. It is loaded only once.
  uint64_t load(const DeviceImage& image);
  void unload(const DeviceImage& image);

  // These load the image if need be. The second sets a variable that is a pointer.
  uint64_t address_of(const DeviceImage& image, const std::string& symbol);
  void set_pointer(const DeviceImage& image, const std::string& symbol, uint64_t value);
  bool has_loaded(const DeviceImage& image) const { return shifts_.contains(&image); }

  // False if the time ran out. Requires: `arguments` is the start of an Internal region.
  bool run(const DeviceImage& image, uint64_t arguments, uint64_t milliseconds);
  std::optional<Trap> last_trap() const;

  // As on any GPU, it is of no more use after a kernel has failed.
  void mark_failed(hipError_t error) { failure_ = error; }

  uint32_t stack_size = 32768;  // of each thread
  uint32_t output_size = 65536;
  uint32_t heap_size = 8 << 20;

 private:
  VortexDevice();
  uint64_t capability(uint32_t which) const;
  void match_width(const DeviceImage& image);
  uint64_t find_room_for_image(uint64_t size) const;
  void place(Region region, std::string memory, uint64_t writable);
  const Region& region_holding(uint64_t address, uint64_t size) const;
  uint64_t next_piece(uint64_t offset, uint64_t size) const;
  void upload(const Region& region, uint64_t offset, Bytes bytes);
  void download(const Region& region, uint64_t offset, std::span<uint8_t> bytes);

  VortexApi api_;
  std::string name_;
  void* handle_ = nullptr;
  uint32_t pointer_size_ = 0;
  Machine machine_;
  uint64_t block_size_ = 1;  // the driver copies only whole blocks of this size
  std::map<uint64_t, Region> regions_;
  std::map<const DeviceImage*, uint64_t> shifts_;  // from each image's own address
  bool has_had_an_image_ = false;
  uint64_t heap_ = 0;
  std::map<hipMemPool_t, uint64_t> pool_bytes_;
  hipError_t failure_ = hipSuccess;
};

}  // namespace kernspect::hip
