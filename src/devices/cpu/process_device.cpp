#include "devices/cpu/process_device.hpp"

#include "exec/memory/address_space.hpp"

namespace kernspect {

Gpu parse_gpu_to_imitate(std::string_view name) {
  const NamedGpu named = parse_gpu(name);
  if (!named.gpu) {
    throw Error(ErrorCode::InvalidArgument, {}, "the CPU device can be only one of NVIDIA's GPUs, and not {}",
                named.name);
  }
  limits_of(named.gpu);
  return *named.gpu;
}

const ProcessDevice& process_device(const std::function<uint32_t()>& needed) {
  // It is never freed, since a program may use its GPU from the destructor of a static variable.
  static const ProcessDevice& kDevice = *[&needed] {
    const char* name = std::getenv("KERNSPECT_GPU");
    const bool is_named = name != nullptr && *name != '\0';
    const Gpu gpu = is_named ? parse_gpu_to_imitate(name) : Gpu{needed ? needed() : kUsualArchitecture};
    const auto memory = std::make_shared<exec::AddressSpace>();
    return new ProcessDevice{gpu, memory, make_cpu_device(gpu, memory)};
  }();
  return kDevice;
}

}  // namespace kernspect
