#include "devices/cpu/cpu_device.hpp"

#include <cstring>

#include "base/text.hpp"
#include "devices/cpu/cpu_module.hpp"
#include "devices/cpu/cpu_queue.hpp"
#include "exec/interpret/simd.hpp"
#include "exec/compile/code_cache.hpp"

namespace kernspect::cpu {
namespace {

using exec::AddressSpace;
using exec::Allocation;

class CpuDevice : public Device {
 public:
  explicit CpuDevice(std::optional<Gpu> imitated) : imitated_(imitated) {
    // A bad setting is refused now, and not only once some kernel has run long enough to need it.
    jit::CodeCache::capacity_from_environment();
    exec::simd_level();
  }

  std::string name() const override { return "cpu"; }
  DeviceLimits limits() const override { return {}; }
  ImageDemand demand() const override { return {.gpu = imitated_, .runs_cubins = false}; }
  DeviceTraits traits() const override { return {.runs_on_host = true}; }

  uint64_t allocate(uint64_t size) override { return memory_->add({.size = size}); }
  void release(uint64_t address) noexcept override { memory_->release(address, false); }

  uint64_t borrow(void* memory, std::optional<uint64_t> size, bool is_read_only) override {
    if (!size)
      throw Error(ErrorCode::ParameterMismatch, {},
                  "this memory has no size, which the CPU device needs to check accesses");
    return memory_->add({.host = static_cast<uint8_t*>(memory), .size = *size, .is_read_only = is_read_only});
  }

  void end_loan(uint64_t address) noexcept override { release(address); }

  void write(uint64_t address, Bytes bytes) override {
    const AddressSpace::Pin pin(*memory_);
    std::copy_n(bytes.data(), bytes.size(), find_range(address, bytes.size(), true));
  }

  void read(uint64_t address, std::span<uint8_t> bytes) override {
    const AddressSpace::Pin pin(*memory_);
    std::copy_n(find_range(address, bytes.size(), false), bytes.size(), bytes.begin());
  }

  void empty_heap() override { memory_->empty_heap(); }

  std::unique_ptr<DeviceCode> load(const ImageToLoad& image) override { return load_code(memory_, image); }

  std::unique_ptr<Queue> create_queue(std::optional<void*> native) override {
    if (native) throw Error(ErrorCode::InvalidArgument, {}, "the CPU device cannot use a CUDA stream");
    return make_queue(unreported_);
  }

  // A launch with no queue has ended when it returns.
  void synchronize() override {}

  UnreportedFaults& unreported_faults() override { return unreported_; }

 private:
  // The host may write a constant variable, though a kernel may not.
  uint8_t* find_range(uint64_t address, uint64_t size, bool writes) const {
    const uint64_t offset = address - exec::nearest_start(address);
    const AddressSpace::Entry* entry = memory_->find(exec::nearest_start(address));
    if (entry == nullptr || !entry->is_live)
      throw Error(ErrorCode::InvalidArgument, {}, "{:#x} is not the address of any buffer", address);
    const Allocation& allocation = entry->allocation;
    if (offset > allocation.size || size > allocation.size - offset) {
      throw Error(ErrorCode::InvalidArgument, {}, "a copy of {} at {} does not fit a buffer of {}",
                  count_of(size, "byte"), offset, allocation.size);
    }
    if (writes && allocation.is_read_only && allocation.kind == Allocation::Kind::Buffer) {
      throw Error(ErrorCode::InvalidArgument, {}, "this buffer is read-only");
    }
    return allocation.host + offset;
  }

  std::optional<Gpu> imitated_;
  std::shared_ptr<AddressSpace> memory_ = std::make_shared<AddressSpace>();
  UnreportedFaults unreported_;
};

}  // namespace
}  // namespace kernspect::cpu

std::shared_ptr<kernspect::Device> kernspect::make_cpu_device(std::optional<Gpu> imitated) {
  return std::make_shared<cpu::CpuDevice>(imitated);
}
