#include "exec/state/simd_level.hpp"

#include <cstdlib>

#include "base/enum_names.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace kernspect::exec {
namespace {

SimdLevel best_level() {
#if defined(__x86_64__)
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("f16c");
  const bool has_avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512vl");
  if (has_avx2) return has_avx512 ? SimdLevel::Avx512 : SimdLevel::Avx2;
#endif
  return SimdLevel::Baseline;
}

SimdLevel allowed_level() {
  constexpr EnumNames<SimdLevel, 4> kNames = {{"none", "baseline", "avx2", "avx512"}};
  const char* wanted = std::getenv("KERNSPECT_SIMD");
  if (wanted == nullptr || *wanted == '\0') return SimdLevel::Avx512;
  if (const std::optional<SimdLevel> level = kNames.find(to_lower(wanted))) return *level;
  throw Error(ErrorCode::InvalidArgument, {},
              "KERNSPECT_SIMD must be avx512, avx2, baseline or none, but is '{}'", printable(wanted));
}

}  // namespace

SimdLevel simd_level() {
  static const SimdLevel kLevel = std::min(best_level(), allowed_level());
  return kLevel;
}

}  // namespace kernspect::exec
