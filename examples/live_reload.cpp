// Prints the results of squares.ptx whenever they change. Edit or recompile the file while it runs.
#include <chrono>
#include <iostream>
#include <kernspect/kernspect.hpp>
#include <thread>

int main(int argc, char** argv) try {
  const kernspect::Device device;
  const kernspect::Watcher watcher(device, argc > 1 ? argv[1] : "squares.ptx");
  const kernspect::Kernel squares = watcher.kernel("squares");
  const kernspect::Buffer<float> out(device, 4);

  for (std::vector<float> shown;; std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
    watcher.poll([](const ks_reload& reload) { std::cerr << reload.message << '\n'; });
    squares.launch({1, 4}, 4, 1.0F, out);
    if (out.read() == shown) continue;
    shown = out.read();
    std::cout << shown[0] << ' ' << shown[1] << ' ' << shown[2] << ' ' << shown[3] << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
