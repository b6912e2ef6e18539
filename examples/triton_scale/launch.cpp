// Launches the kernel that export_scale.py has written. This needs neither Python nor Triton.
#include <iostream>
#include <kernspect/kernspect.hpp>

int main() try {
  const kernspect::Device device;
  const kernspect::Kernel scale = kernspect::Binary("kernels/scale.ptx").load(device, "scale");
  const kernspect::Buffer<float> x(device, std::vector<float>{1, 2, 3});

  scale.launch({}, x, 2.5F, 3);  // The sidecar gives the grid and the block.
  for (const float value : x.read()) std::cout << value << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
