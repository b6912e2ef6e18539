// GPU code that a program has handed over: a registered fatbin, a CUmodule or a CUlibrary.
//
// Its PTX is linked and scanned when something first needs it, and it gets one set of variables in each
// context that uses it. A Function is one of its kernels, and serves as a CUfunction, a CUkernel and a
// cudaKernel_t alike.
#pragma once

#include <atomic>
#include <mutex>

#include "dropin/core/code.hpp"
#include "runtime/device.hpp"

namespace kernspect::dropin {

// The dynamic shared memory that a kernel may have without asking, less its static shared memory.
inline constexpr uint32_t kUsualSharedBytes = 48 << 10;

class Library;

struct Function {
  Handle handle = nullptr;
  std::weak_ptr<Library> library;
  Kernel kernel;
  const void* stub = nullptr;  // the host's function that stands for it, if it was registered

  // What the program may set. Kernels read the first two when they launch this one.
  std::atomic<uint64_t> max_dynamic_shared = 0;
  std::atomic<bool> allows_large_clusters = false;
  std::optional<Dim3> cluster = {};
  std::map<FunctionAttribute, int> hints = {};
};

using FunctionPtr = std::shared_ptr<Function>;

// A library in one context.
struct Instance {
  std::shared_ptr<DeviceCode> code;
  std::unique_ptr<DeviceModule> module;
};

// Safe to share between threads. Any member that needs the code may refuse, and then does so every time.
class Library : public std::enable_shared_from_this<Library> {
 public:
  Library(std::string name, std::function<Units()> read, std::shared_ptr<Device> device);

  const ptx::Module& module();

  // Returns null if there is no such kernel.
  FunctionPtr function(std::string_view name);
  FunctionPtr function_at(Address address);
  std::vector<FunctionPtr> functions_so_far();

  std::shared_ptr<Instance> instance_in(Handle context);

  // Drops that context's variables. Requires: none of its work is running.
  void forget(Handle context);

  Handle handle = nullptr;
  Handle owner = nullptr;  // the context of a CUmodule

 private:
  void load();
  FunctionPtr describe(uint32_t index);

  std::string name_;
  std::function<Units()> read_;
  std::shared_ptr<Device> device_;

  std::mutex mutex_;
  std::exception_ptr failure_;
  std::shared_ptr<const ptx::Module> module_;
  std::shared_ptr<DeviceCode> code_;
  bool has_managed_variables_ = false;
  std::map<uint32_t, FunctionPtr> functions_;
  std::map<Address, uint32_t> kernels_by_address_;
  std::map<Handle, std::shared_ptr<Instance>> instances_;
};

}  // namespace kernspect::dropin
