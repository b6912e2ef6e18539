// fuzz_replay FILE...: gives each file to every target that accepts it, with no need of libFuzzer.
// It prints each name first, so the last line of a run that crashed tells which file did it.
#include <cstdio>

#include "base/file.hpp"
#include "targets.hpp"

int main(int count, char** words) {
  using namespace kernspect;
  fuzz::set_fuzzing_limits();
  for (const char* path : std::span(words, count).subspan(1)) {
    const Blob content = read_file(path);
    // With no spare capacity, AddressSanitizer sees a read of even one byte too many.
    const std::vector<uint8_t> input(content.bytes().begin(), content.bytes().end());
    fmt::print("{}\n", path);
    std::fflush(stdout);
    for (const fuzz::FuzzTarget& target : fuzz::all_targets()) fuzz::run_target(target, input);
  }
}
