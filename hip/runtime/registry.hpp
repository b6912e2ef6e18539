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

  bool is_managed(const std::string& variable) const;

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

struct DeviceVariable {
  const DeviceImage* image = nullptr;
  std::string name;
  VariablePlan plan;

  bool is_managed() const { return image->is_managed(name); }

  // The symbol at which the image keeps its value.
  std::string storage() const { return is_managed() ? name + std::string(kManagedSuffix) : name; }

  // Files that are linked with -fgpu-rdc each register the instance of a template that they share.
  bool is_same_as(const DeviceVariable& other) const { return image == other.image && name == other.name; }
};

// What the image recorded, or else what follows from the device's layout. Nothing if that leaves it open.
std::optional<Field> host_layout_of(const Kernel& kernel, const Parameter& parameter);

// Plans each argument by `host_layout_of`. Requires: `kernel` is one of the image's.
DeviceFunction describe_function(const DeviceImage& image, const Kernel& kernel);

// Requires: `function` lives until its handle is removed.
void add_function_handle(const void* handle, const DeviceFunction& function);
void remove_function_handle(const void* handle);

// Each takes the address by which the host knows it, and throws if there is none.
const DeviceFunction& find_function(const void* handle);
const DeviceFunction& find_module_function(const void* handle);
const DeviceVariable& find_variable(const void* symbol);

const std::vector<std::unique_ptr<DeviceImage>>& registered_images();
const std::vector<std::unique_ptr<DeviceVariable>>& registered_variables();

}  // namespace kernspect::hip
