// c++ -std=c++20 saxpy.cpp $(pkg-config --cflags --libs kernspect) && ./a.out saxpy.ptx
#include <iostream>
#include <kernspect/kernspect.hpp>

int main(int argc, char** argv) try {
  const kernspect::Device device;
  const kernspect::Kernel saxpy = kernspect::Binary(argc > 1 ? argv[1] : "saxpy.ptx").load(device, "saxpy");
  const kernspect::Buffer<float> x(device, std::vector<float>{1, 2, 3, 4});
  const kernspect::Buffer<float> y(device, 4);

  saxpy.launch({1, 32}, 4, 2.5F, x, y);  // with 2.5, a double, it would be refused
  const std::vector<float> result = y.read();
  std::cout << result[0] << ' ' << result[1] << ' ' << result[2] << ' ' << result[3] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
