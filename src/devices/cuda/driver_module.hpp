// One module as the driver has loaded it, which is its code and its variables together.
#pragma once

#include <mutex>

#include "devices/cuda/context.hpp"
#include "runtime/device.hpp"

namespace kernspect::cuda {

// Safe to share between threads. `file` is for messages.
class DriverModule {
 public:
  DriverModule(std::shared_ptr<const Context> context, const ImageToLoad& image, const std::string& file);
  DriverModule(const DriverModule&) = delete;
  DriverModule& operator=(const DriverModule&) = delete;

  // Waits for the GPU, since unloading promises nothing about launches that are still running.
  ~DriverModule();

  // Throws if the driver lays the parameters out otherwise than `kernel` says.
  void prepare(const Kernel& kernel, const std::string& file);

  void launch(Handle stream, const Kernel& kernel, const LaunchShape& shape, Bytes arguments,
              const std::string& file);
  std::optional<DeviceRange> find_variable(const std::string& name) const;

 private:
  static constexpr int kDefaultCarveout = -1;

  struct Function {
    Handle handle = nullptr;
    uint64_t dynamic_shared = 0;  // the most that it has opted in to so far
    int carveout = kDefaultCarveout;
    bool allows_large_clusters = false;
  };

  Function& find_function(const Kernel& kernel, const std::string& file);
  void configure(Function& function, const Kernel& kernel, const LaunchShape& shape,
                 const std::string& file) const;

  const Driver& api_ = Context::api();
  std::shared_ptr<const Context> context_;
  Handle module_ = nullptr;
  std::mutex mutex_;
  std::map<std::string, Function> functions_;
};

}  // namespace kernspect::cuda
