#include "runtime/loaded_kernel.hpp"

namespace kernspect {

LoadedKernel load_kernel(const Binary& binary, const std::string& pattern,
                         const std::shared_ptr<Device>& device) {
  ChosenKernel chosen = binary.choose_kernel(pattern, device->gpu());
  const Image& image = *chosen.image;
  const std::shared_ptr<DeviceModule> module =
      device->load({binary.content_of(image), image.kind, image_name(image, binary.name()),
                    binary.config().optimize, binary.config().max_registers});
  module->prepare(chosen.kernel);
  return {std::move(chosen.kernel), device, module, std::move(chosen.warnings)};
}

}  // namespace kernspect
