// The two tiers of the CPU device.
#pragma once

#include <cstdint>

#include "base/enum_names.hpp"

namespace kernspect {

// This has the order of ks_engine, so only append to it.
enum class Engine : uint8_t { Auto, Interpreter, Jit };

inline constexpr EnumNames<Engine, 3> kEngineNames = {{"auto", "interpreter", "jit"}};

inline std::optional<Engine> parse_engine(std::string_view word) {
  return kEngineNames.find(word);
}

// What the JIT did in one launch.
struct JitActivity {
  uint64_t compiled = 0;     // regions of the kernel that were compiled
  uint64_t from_cache = 0;   // regions that the disk cache had
  double time_ms = 0;        // spent on compiling and on loading from that cache
  uint64_t runs = 0;         // how often a block ran a compiled region
  uint64_t handed_back = 0;  // how many of those runs failed a check, and needed the interpreter

  void operator+=(const JitActivity& other) {
    compiled += other.compiled;
    from_cache += other.from_cache;
    time_ms += other.time_ms;
    runs += other.runs;
    handed_back += other.handed_back;
  }
};

}  // namespace kernspect
