#include "devices/cpu/cpu_device.hpp"

#include <cstring>

#include "base/text.hpp"
#include "devices/cpu/cpu_module.hpp"
#include "devices/cpu/cpu_queue.hpp"
#include "exec/compile/code_cache.hpp"
#include "exec/state/simd_level.hpp"

namespace kernspect::cpu {
namespace {

using exec::AddressSpace;
using exec::AllocationPtr;

class CpuDevice : public Device {
 public:
  CpuDevice(std::optional<Gpu> imitated, std::shared_ptr<AddressSpace> memory,
            std::shared_ptr<DeviceChecks> checks)
      : imitated_(imitated),
        limits_(limits_of(imitated)),
        memory_(std::move(memory)),
        checks_(std::move(checks)) {
    // A bad setting is refused now, and not only once some kernel has run long enough to need it.
    jit::CodeCache::capacity_from_environment();
    exec::simd_level();
  }

  std::string name() const override { return "cpu"; }
  DeviceLimits limits() const override { return limits_; }
  ImageDemand demand() const override { return {.gpu = imitated_, .runs_cubins = false, .links_ptx = true}; }
  DeviceTraits traits() const override { return {.runs_on_host = true}; }

  uint64_t allocate(uint64_t size) override { return memory_->allocate({.size = size})->start; }
  void release(uint64_t address) noexcept override { memory_->release(address, false); }

  uint64_t borrow(void* memory, std::optional<uint64_t> size, bool is_read_only) override {
    if (!size)
      throw Error(ErrorCode::ParameterMismatch, {},
                  "this memory has no size, which the CPU device needs to check accesses");
    memory_->borrow(memory, *size, is_read_only);
    return reinterpret_cast<uintptr_t>(memory);
  }

  void end_loan(DeviceRange range, bool is_read_only) noexcept override {
    memory_->end_loan(range.address, range.size, is_read_only);
  }

  // A pointer may lie just outside its buffer, as it does for indices that count from 1.
  AddressKind classify(uint64_t address) override {
    if (!memory_->find(address).empty()) return AddressKind::Reachable;
    const std::optional<AddressSpace::Neighbour> near = memory_->nearest(address);
    if (address >= exec::kDeviceStart && address < exec::kDeviceEnd)
      return near && !near->is_live && near->extent.holds(address, 0) ? AddressKind::Freed
                                                                      : AddressKind::Unknown;
    const bool is_near = near && near->is_live && near->extent.distance_to(address) <= exec::kCacheLineBytes;
    return is_near ? AddressKind::Reachable : AddressKind::Foreign;
  }

  void write(uint64_t address, Bytes bytes) override {
    const AllocationPtr allocation = find_range(address, bytes.size(), true);
    if (checks_) checks_->note_copy(nullptr, {allocation, address}, {}, bytes.size());
    std::copy_n(bytes.data(), bytes.size(), allocation->host + (address - allocation->start));
  }

  void read(uint64_t address, std::span<uint8_t> bytes) override {
    const AllocationPtr allocation = find_range(address, bytes.size(), false);
    if (checks_) checks_->note_copy(nullptr, {}, {allocation, address}, bytes.size());
    std::copy_n(allocation->host + (address - allocation->start), bytes.size(), bytes.begin());
  }

  void copy(uint64_t to, uint64_t from, uint64_t size) override { copy_as(nullptr, to, from, size); }

  void encode(const TensorMap& map, uint8_t* bytes) override { std::memcpy(bytes, &map, sizeof map); }

  void empty_heap() override { memory_->empty_heap(); }

  std::unique_ptr<DeviceCode> load(const ImageToLoad& image) override {
    return load_code(memory_, checks_, limits_, image);
  }

  std::unique_ptr<Queue> create_queue(std::optional<void*> native) override {
    if (native) throw Error(ErrorCode::InvalidArgument, {}, "the CPU device cannot use a CUDA stream");
    if (checks_ && checks_->checker() != nullptr) checks_->checker()->expect_streams();
    return make_queue(unreported_, checks_ ? checks_->history() : nullptr,
                      [this](const Copy& copy, const exec::WorkPtr& work) {
                        copy_as(work, copy.to.range.address, copy.from.range.address, copy.to.range.size);
                      });
  }

  // A launch with no queue has ended when it returns.
  void synchronize() override {}

  UnreportedFaults& unreported_faults() override { return unreported_; }

  Execution take_report(bool is_final) override {
    return checks_ ? checks_->take_report(is_final) : Device::take_report(is_final);
  }

 private:
  void copy_as(const exec::WorkPtr& work, uint64_t to, uint64_t from, uint64_t size) {
    const AllocationPtr target = find_range(to, size, true);
    const AllocationPtr source = find_range(from, size, false);
    if (checks_) checks_->note_copy(work, {target, to}, {source, from}, size);
    std::copy_n(source->host + (from - source->start), size, target->host + (to - target->start));
  }

  // Returns the allocation that holds a range that the host copies, or throws. The host may write a constant
  // variable, though a kernel may not.
  AllocationPtr find_range(uint64_t address, uint64_t size, bool writes) const {
    const std::vector<AllocationPtr> found = memory_->find(address);
    if (found.empty())
      throw Error(ErrorCode::InvalidArgument, {}, "{:#x} is not the address of any buffer", address);
    bool fits = false;
    for (const AllocationPtr& allocation : found) {
      if (!allocation->holds(address, size)) continue;
      if (!writes || !allocation->is_read_only || allocation->owned) return allocation;
      fits = true;
    }
    if (fits) throw Error(ErrorCode::InvalidArgument, {}, "this buffer is read-only");
    throw Error(ErrorCode::InvalidArgument, {}, "a copy of {} at {} does not fit a buffer of {}",
                count_of(size, "byte"), address - found.front()->start, found.front()->size);
  }

  std::optional<Gpu> imitated_;
  DeviceLimits limits_;
  std::shared_ptr<AddressSpace> memory_;
  std::shared_ptr<DeviceChecks> checks_;
  UnreportedFaults unreported_;
};

}  // namespace
}  // namespace kernspect::cpu

std::shared_ptr<kernspect::Device> kernspect::make_cpu_device(std::optional<Gpu> imitated) {
  return make_cpu_device(imitated, std::make_shared<exec::AddressSpace>(), nullptr);
}

std::shared_ptr<kernspect::Device> kernspect::make_checked_cpu_device(std::optional<Gpu> imitated,
                                                                      const CheckOptions& checks,
                                                                      Suppressions suppressions) {
  const auto logbook = std::make_shared<Logbook>(checks, std::move(suppressions));
  if (imitated) logbook->header().architecture = imitated->number;
  return make_cpu_device(imitated, std::make_shared<exec::AddressSpace>(),
                         std::make_shared<cpu::DeviceChecks>(logbook));
}

std::shared_ptr<kernspect::Device> kernspect::make_cpu_device(std::optional<Gpu> imitated,
                                                              std::shared_ptr<exec::AddressSpace> memory,
                                                              std::shared_ptr<cpu::DeviceChecks> checks) {
  return std::make_shared<cpu::CpuDevice>(imitated, std::move(memory), std::move(checks));
}
