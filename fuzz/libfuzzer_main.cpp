// fuzzer --target=NAME [libFuzzer's own options]. libFuzzer leaves alone what starts with two dashes.
#include "targets.hpp"

namespace {

const kernspect::fuzz::FuzzTarget* target = nullptr;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer chose these names.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** words) {
  constexpr std::string_view kFlag = "--target=";
  std::string_view name;
  for (const std::string_view word : std::span(*words, *count)) {
    if (word.starts_with(kFlag)) name = word.substr(kFlag.size());
  }
  target = &kernspect::fuzz::find_target(name);
  kernspect::fuzz::set_fuzzing_limits();
  return 0;
}

// -1 keeps an input out of the corpus.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return kernspect::fuzz::run_target(*target, {data, size}) ? 0 : -1;
}
// NOLINTEND(readability-identifier-naming)
