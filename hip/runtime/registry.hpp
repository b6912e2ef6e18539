// The images, kernels and variables that stubs and Clang's constructors have announced.
#pragma once

#include <map>
#include <memory>

#include "vortex/image_metadata.hpp"
#include "vortex/plan.hpp"

namespace kernspect::hip {

// A vxbin with our metadata. It has its own copy, since the library that held it may be unloaded.
struct DeviceImage {
  explicit DeviceImage(Bytes bytes);

  // Where it is when the image is loaded at its own address.
  uint64_t symbol(const std::string& name) const;

  Blob content;
  Vxbin vxbin;
  LoadingFacts facts;
  std::vector<Kernel> kernels;
};

struct DeviceFunction {
  const DeviceImage* image = nullptr;
  const Kernel* kernel = nullptr;
  std::vector<std::vector<Move>> plans;  // for each parameter
};

// `count` elements, each converted by `plan`.
struct DeviceVariable {
  const DeviceImage* image = nullptr;
  std::string name;
  uint64_t count = 0;
  uint64_t host_stride = 0;
  uint64_t device_stride = 0;
  std::vector<Move> plan;

  uint64_t host_size() const { return count * host_stride; }

  // Whether its bytes mean the same on both sides.
  bool is_plain() const;
};

// Each takes the address by which the host knows it, and throws if there is none.
const DeviceFunction& find_function(const void* handle);
const DeviceVariable& find_variable(const void* symbol);

const std::vector<std::unique_ptr<DeviceImage>>& registered_images();
const std::vector<std::unique_ptr<DeviceVariable>>& registered_variables();

}  // namespace kernspect::hip
