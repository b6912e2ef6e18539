// Forks or exits while launches run, as its one argument says. It prints how many children failed or hung.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <kernspect/kernspect.hpp>
#include <optional>
#include <thread>

namespace {

using namespace kernspect;

constexpr int kChildren = 24;

Kernel load(const Device& device, int value) {
  const std::string text =
      ".version 8.0\n.target sm_80\n.address_size 64\n.entry k(.param .u64 p) { .reg .b64 %a; ld.param.u64 "
      "%a, [p];"
      "st.global.u32 [%a], " +
      std::to_string(value) + "; }";
  return Binary(std::as_bytes(std::span(text))).load(device, "k");
}

// Returns 1 unless the child exits with 0 in good time.
template <class Work>
int fails_in_child(const Work& work) {
  constexpr unsigned kSeconds = 60;
  if (::fork() == 0) {
    ::alarm(kSeconds);
    std::exit(work() ? 0 : 1);
  }
  int status = 0;
  ::wait(&status);
  return status != 0 ? 1 : 0;
}

// The children exit at different moments of loading LLVM and of compiling.
int exit_while_compiling() {
  int failures = 0;
  for (int turn = 0; turn < kChildren; ++turn) {
    failures += fails_in_child([turn]() -> bool {
      const Device device("cpu");
      const Stream stream(device);
      const Buffer<uint32_t> out(device, 1);
      load(device, 1).launch(
          {.grid = 1'000'000'000, .block = 256, .stream = &stream, .engine = KS_ENGINE_JIT}, out);
      std::this_thread::sleep_for(std::chrono::milliseconds(3 * turn));
      std::exit(0);
    });
  }
  return failures;
}

// The parent has workers, and is compiling and launching on a stream, whenever it forks.
int fork_while_launching() {
  const Device device("cpu");
  const Buffer<uint32_t> out(device, 1);
  std::optional<Stream> stream(device);
  int failures = 0;
  for (int turn = 0; turn < kChildren; ++turn) {
    const Kernel kernel = load(device, turn);
    const Launch busy{.grid = 2000, .block = 256, .stream = &*stream, .threads = 3, .engine = KS_ENGINE_JIT};
    kernel.launch(busy, out);
    std::this_thread::sleep_for(std::chrono::microseconds(300 * turn));
    failures += fails_in_child([&] {
      const bool is_refused = ks_stream_synchronize(stream->get()) == KS_INVALID_ARGUMENT;
      stream.reset();
      const Stream own(device);
      const Buffer<uint32_t> result(device, 1);
      kernel.launch({.grid = 2000, .block = 256, .stream = &own, .threads = 3, .engine = KS_ENGINE_JIT},
                    result);
      own.synchronize();
      return is_refused && result.read()[0] == static_cast<uint32_t>(turn);
    });
    stream->synchronize();
  }
  return failures;
}

}  // namespace

int main(int argc, char** argv) try {
  const bool forks = argc > 1 && std::string_view(argv[1]) == "fork";
  std::printf("%d\n", forks ? fork_while_launching() : exit_while_compiling());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
