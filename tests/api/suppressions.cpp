// LLVM is not built with ThreadSanitizer, which therefore cannot see the atomics through which LLVM hands its
// lazily made locks to other threads, and would call their first use a race.
extern "C" __attribute__((visibility("default"))) const char* __tsan_default_suppressions() {
  return "race:libLLVM\n";
}
