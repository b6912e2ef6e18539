#include "devices/cuda/cuda_device.hpp"

#include <algorithm>
#include <mutex>

#include "base/text.hpp"
#include "devices/cuda/cuda_module.hpp"
#include "devices/cuda/cuda_queue.hpp"

namespace kernspect::cuda {
namespace {

class CudaDevice : public Device {
 public:
  explicit CudaDevice(int ordinal) : context_(std::make_shared<const Context>(ordinal)) {
    std::array<char, 256> product = {};
    check(api_.cuDeviceGetName(product.data(), product.size() - 1, context_->device()), "ask about the GPU");
    gpu_.number = 10 * context_->attribute(kCapabilityMajor) + context_->attribute(kCapabilityMinor);
    const auto version = static_cast<uint32_t>(api_.version);
    gpu_.set_driver({version / 1000, version % 1000 / 10});
    name_ = fmt::format("cuda:{} ({}, sm_{})", ordinal, product.data(), gpu_.number);
    const auto axes = [this](int x) {
      return Dim3{context_->attribute(x), context_->attribute(x + 1), context_->attribute(x + 2)};
    };
    limits_ = {context_->attribute(kMaxThreadsPerBlock), axes(kMaxBlockX), axes(kMaxGridX),
               context_->attribute(kMaxSharedOptIn), context_->attribute(kMaxRegistersPerBlock)};
    limits_.architecture = gpu_.number;
    limits_.multiprocessors = context_->attribute(kMultiprocessors);
    if (gpu_.number < 90) limits_.blocks_per_cluster = 1;
  }

  std::string name() const override { return name_; }
  DeviceLimits limits() const override { return limits_; }
  ImageDemand demand() const override { return {.gpu = gpu_, .runs_cubins = true}; }
  DeviceTraits traits() const override { return {.copies_variables = true}; }

  uint64_t allocate(uint64_t size) override {
    const Context::Scope scope(*context_);
    uint64_t address = 0;
    check(api_.cuMemAlloc(&address, std::max<uint64_t>(size, 1)), "allocate " + human_size(size));
    // A stream that does not block would not wait for the zeros.
    Result result = api_.cuMemsetD8(address, 0, size);
    if (result == kSuccess) result = api_.cuStreamSynchronize(nullptr);
    if (result != kSuccess) api_.cuMemFree(address);
    check(result, "clear a buffer");
    const std::lock_guard lock(mutex_);
    sizes_[address] = size;
    return address;
  }

  void release(uint64_t address) noexcept override {
    const Context::Scope scope(*context_);
    context_->keep_failure(api_.cuCtxSynchronize());
    api_.cuMemFree(address);
    const std::lock_guard lock(mutex_);
    const auto own = sizes_.extract(address);
    if (own) freed_[freed_count_++ % freed_.size()] = {address, own.mapped()};
  }

  // A pointer may lie just outside its buffer, as an end does, or one for indices that count from 1.
  AddressKind classify(uint64_t address) override {
    constexpr uint64_t kNear = 64;
    const Context::Scope scope(*context_);
    for (const uint64_t near : {address, address - 1, address + kNear}) {
      int ordinal = 0;
      if (api_.cuPointerGetAttribute(&ordinal, kDeviceOrdinal, near) == kSuccess)
        return AddressKind::Reachable;
    }
    // Such a GPU reaches all of the host's memory, which may by now be where a buffer once was.
    if (context_->attribute(kPageableMemoryAccess) != 0) return AddressKind::Unknown;
    const std::lock_guard lock(mutex_);
    const auto holds = [address](DeviceRange range) { return address - range.address < range.size; };
    return std::ranges::any_of(freed_, holds) ? AddressKind::Freed : AddressKind::Foreign;
  }

  uint64_t borrow(void* memory, std::optional<uint64_t>, bool) override {
    return reinterpret_cast<uintptr_t>(memory);
  }
  void end_loan(DeviceRange, bool) noexcept override {}

  void write(uint64_t address, Bytes bytes) override {
    const Context::Scope scope(*context_);
    if (!bytes.empty()) check(api_.cuMemcpyHtoD(address, bytes.data(), bytes.size()), "copy to the GPU");
    synchronize();  // a copy from ordinary memory may return before it has arrived
  }

  void read(uint64_t address, std::span<uint8_t> bytes) override {
    const Context::Scope scope(*context_);
    if (!bytes.empty()) check(api_.cuMemcpyDtoH(bytes.data(), address, bytes.size()), "copy from the GPU");
  }

  void copy(uint64_t to, uint64_t from, uint64_t size) override {
    const Context::Scope scope(*context_);
    check(api_.cuMemcpyAsync(to, from, size, nullptr), "copy on the GPU");
    synchronize();
  }

  void encode(const TensorMap& map, uint8_t* bytes) override {
    constexpr int kPromoteTo128Bytes = 2;
    const Context::Scope scope(*context_);
    alignas(kTensorMapAlignment) std::array<uint8_t, kTensorMapBytes> encoded = {};
    std::array<uint64_t, kMostTensorAxes> sizes = {};
    std::ranges::copy(map.sizes, sizes.begin());
    check(api_.cuTensorMapEncodeTiled(encoded.data(), static_cast<int>(driver_number_of(map.element)),
                                      map.rank(), reinterpret_cast<void*>(map.address), sizes.data(),
                                      map.strides.data(), map.box.data(), map.steps.data(), 0,
                                      static_cast<int>(map.swizzle), kPromoteTo128Bytes, map.fills_with_nan),
          "encode a tensor map");
    std::ranges::copy(encoded, bytes);
  }

  // The driver empties its heap only with the whole context, which other libraries of the process share.
  void empty_heap() override {}

  std::unique_ptr<DeviceCode> load(const ImageToLoad& image) override { return load_code(context_, image); }

  std::unique_ptr<Queue> create_queue(std::optional<void*> native) override {
    return make_queue(context_, native);
  }

  void synchronize() override {
    const Context::Scope scope(*context_);
    check(api_.cuStreamSynchronize(nullptr), "finish the GPU's work");
  }

  UnreportedFaults& unreported_faults() override { return context_->unreported_faults(); }

 private:
  const Driver& api_ = driver();
  std::shared_ptr<const Context> context_;
  std::string name_;
  Gpu gpu_;
  DeviceLimits limits_;

  std::mutex mutex_;                    // for all that follows
  std::map<uint64_t, uint64_t> sizes_;  // of the live buffers, by address
  std::array<DeviceRange, 256> freed_;  // the latest, in a ring
  size_t freed_count_ = 0;
};

}  // namespace
}  // namespace kernspect::cuda

std::shared_ptr<kernspect::Device> kernspect::make_cuda_device(int ordinal) {
  return std::make_shared<cuda::CudaDevice>(ordinal);
}

int kernspect::cuda_device_of(const void* memory) {
  int ordinal = 0;
  cuda::check(cuda::driver().cuPointerGetAttribute(&ordinal, cuda::kDeviceOrdinal,
                                                   reinterpret_cast<uintptr_t>(memory)),
              fmt::format("find the GPU that has the memory at {}", memory));
  return ordinal;
}
