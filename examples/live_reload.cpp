// Launches `squares` fifty times a second, and prints its results whenever they change. Give it squares.cu or
// squares.ptx, and edit that file while it runs. docs/guides/hot-reload.md goes through it.
#include <chrono>
#include <iostream>
#include <kernspect/kernspect.hpp>
#include <sstream>
#include <thread>

namespace {

// Returns the results, or the reason why the launch was refused.
std::string run_frame(const kernspect::Kernel& squares, const kernspect::Buffer<float>& out) try {
  squares.launch({1, 4}, 4, 1.0F, out);
  const std::vector<float> values = out.read();
  std::ostringstream text;
  text << values[0] << ' ' << values[1] << ' ' << values[2] << ' ' << values[3];
  return text.str();
} catch (const kernspect::Error& error) {
  return error.what();
}

}  // namespace

int main(int argc, char** argv) try {
  const kernspect::Device device;
  const kernspect::Watcher watcher(device, argc > 1 ? argv[1] : "squares.ptx");
  const kernspect::Kernel squares = watcher.kernel("squares");
  const kernspect::Buffer<float> out(device, 4);

  std::string shown;
  while (true) {
    watcher.poll([](const ks_reload& reload) { std::cerr << reload.message << '\n'; });
    const std::string frame = run_frame(squares, out);
    if (frame != shown) std::cout << frame << '\n' << std::flush;
    shown = frame;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
