#include "devices/cuda/cuda_device.hpp"

#include <mutex>
#include <set>

#include "base/text.hpp"
#include "devices/cuda/cuda_module.hpp"

namespace kernspect::cuda {
namespace {

class CudaDevice : public Device {
 public:
  explicit CudaDevice(int ordinal) : context_(std::make_shared<const Context>(ordinal)) {
    std::array<char, 256> product = {};
    check(api_.cuDeviceGetName(product.data(), product.size() - 1, context_->device()), "ask about the GPU");
    gpu_.number = 10 * context_->attribute(kCapabilityMajor) + context_->attribute(kCapabilityMinor);
    gpu_.max_ptx_version = newest_ptx_for_driver(api_.version / 1000, api_.version % 1000 / 10);
    name_ = fmt::format("cuda:{} ({}, sm_{})", ordinal, product.data(), gpu_.number);
    const auto axes = [this](int x) {
      return Dim3{context_->attribute(x), context_->attribute(x + 1), context_->attribute(x + 2)};
    };
    limits_ = {context_->attribute(kMaxThreadsPerBlock), axes(kMaxBlockX), axes(kMaxGridX),
               context_->attribute(kMaxSharedOptIn), context_->attribute(kMaxRegistersPerBlock)};
  }

  std::string name() const override { return name_; }
  DeviceLimits limits() const override { return limits_; }
  std::optional<Gpu> gpu() const override { return gpu_; }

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
    owned_.insert(address);
    return address;
  }

  // A loan may start where one of our own buffers does, and its end must not free that.
  uint64_t borrow(void* memory, uint64_t, bool) override {
    const std::lock_guard lock(mutex_);
    return *loans_.insert(reinterpret_cast<uintptr_t>(memory));
  }

  void release(uint64_t address) noexcept override {
    std::unique_lock lock(mutex_);
    if (const auto loan = loans_.find(address); loan != loans_.end()) {
      loans_.erase(loan);
      return;
    }
    if (owned_.erase(address) == 0) return;
    lock.unlock();
    const Context::Scope scope(*context_);
    api_.cuCtxSynchronize();
    api_.cuMemFree(address);
  }

  void write(uint64_t address, Bytes bytes) override {
    const Context::Scope scope(*context_);
    if (!bytes.empty()) check(api_.cuMemcpyHtoD(address, bytes.data(), bytes.size()), "copy to the GPU");
    synchronize(nullptr);  // a copy from ordinary memory may return before it has arrived
  }

  void read(uint64_t address, std::span<uint8_t> bytes) override {
    const Context::Scope scope(*context_);
    if (!bytes.empty()) check(api_.cuMemcpyDtoH(bytes.data(), address, bytes.size()), "copy from the GPU");
  }

  std::shared_ptr<DeviceModule> load(const ModuleCode& code) override { return load_module(context_, code); }

  void* create_stream() override {
    const Context::Scope scope(*context_);
    Handle stream = nullptr;
    check(api_.cuStreamCreate(&stream, 0), "create a stream");
    return stream;
  }

  void destroy_stream(void* stream) noexcept override {
    const Context::Scope scope(*context_);
    api_.cuStreamSynchronize(stream);
    api_.cuStreamDestroy(stream);
  }

  void synchronize(void* stream) override {
    const Context::Scope scope(*context_);
    check(api_.cuStreamSynchronize(stream), "finish the GPU's work");
  }

 private:
  const Driver& api_ = driver();
  std::shared_ptr<const Context> context_;
  std::string name_;
  Gpu gpu_;
  DeviceLimits limits_;
  std::mutex mutex_;
  std::set<uint64_t> owned_;
  std::multiset<uint64_t> loans_;
};

}  // namespace
}  // namespace kernspect::cuda

std::shared_ptr<kernspect::Device> kernspect::make_cuda_device(int ordinal) {
  return std::make_shared<cuda::CudaDevice>(ordinal);
}
