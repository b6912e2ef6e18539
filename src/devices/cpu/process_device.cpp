#include "devices/cpu/process_device.hpp"

#include "base/process.hpp"
#include "devices/cpu/device_checks.hpp"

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
    const auto checks = std::make_shared<cpu::DeviceChecks>(
        std::shared_ptr<Logbook>(&Logbook::of_process(), [](Logbook*) {}));
    static const uint32_t kGeneration = fork_generation();
    Logbook::of_process().header().architecture = gpu.number;
    ++Logbook::of_process().header().unfinished;
    run_last_at_exit([] {
      if (fork_generation() != kGeneration) return;
      process_device().checks->flush(true);
      --Logbook::of_process().header().unfinished;
    });
    return new ProcessDevice{gpu, memory, checks, make_cpu_device(gpu, memory, checks)};
  }();
  return kDevice;
}

}  // namespace kernspect
