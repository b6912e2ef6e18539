#include "base/limits.hpp"

#include <array>
#include <atomic>
#include <cstdlib>

#include "base/error.hpp"
#include "base/text.hpp"

namespace kernspect {
namespace {

constexpr uint64_t kMebi = uint64_t{1} << 20;
constexpr uint64_t kGibi = uint64_t{1} << 30;

struct LimitInfo {
  std::string_view name;
  uint64_t standard;
  uint64_t highest;  // the most that a user may set, beyond which an index or the stack would overflow
};

// In the order of the enum.
constexpr auto kLimits = std::to_array<LimitInfo>({
    {"image-bytes", kGibi, INT32_MAX},
    {"unpacked-bytes", 32 * kGibi, INT64_MAX},
    {"stream-bytes", 4 * kGibi, INT64_MAX},
    {"sidecar-bytes", 256 * kMebi, INT32_MAX},
    {"device-bytes", 64 * kGibi, INT64_MAX},
    {"container-depth", 8, 64},
    {"images", kMebi, INT32_MAX},
    {"kernels", kMebi, INT32_MAX},
    {"ptx-nesting", 256, 1024},
    {"ptx-registers", 16 * kMebi, INT32_MAX},
    {"ptx-instructions", 4 * kMebi, INT32_MAX},
});
static_assert(kLimits.size() == static_cast<size_t>(Limit::PtxInstructions) + 1);

size_t index_of(std::string_view name) {
  std::vector<std::string> names;
  for (const LimitInfo& info : kLimits) {
    if (info.name == name) return names.size();
    names.emplace_back(info.name);
  }
  throw Error(ErrorCode::InvalidArgument, {}, "there is no limit '{}'; there are {}", printable(name),
              join(names, ", "));
}

class Settings {
 public:
  Settings() {
    for (size_t i = 0; i < kLimits.size(); ++i) values_[i] = kLimits[i].standard;
    const char* variable = std::getenv("KERNSPECT_LIMITS");
    try {
      if (variable != nullptr) set(variable);
    } catch (const Error& error) {
      throw Error(ErrorCode::InvalidArgument, {}, "in KERNSPECT_LIMITS: {}", error.diagnostic().message);
    }
  }

  uint64_t get(Limit limit) const { return values_[static_cast<size_t>(limit)]; }

  void set(std::string_view settings) {
    for (const std::string_view setting : split(settings, ',')) {
      if (!trim(setting).empty()) set_one(trim(setting));
    }
  }

 private:
  void set_one(std::string_view setting) {
    const size_t equals = setting.find('=');
    const size_t index = index_of(setting.substr(0, equals));
    const std::string_view text = equals == std::string_view::npos ? "" : setting.substr(equals + 1);
    const std::optional<uint64_t> value = parse_amount(text);
    if (!value || *value == 0 || *value > kLimits[index].highest) {
      throw Error(ErrorCode::InvalidArgument, {},
                  "the limit {} must be from 1 to {}, with K, M, G or T if you like, but is '{}'",
                  kLimits[index].name, kLimits[index].highest, printable(text));
    }
    values_[index] = *value;
  }

  std::array<std::atomic<uint64_t>, kLimits.size()> values_;
};

Settings& settings() {
  static Settings instance;
  return instance;
}

}  // namespace

uint64_t value_of(Limit limit) {
  return settings().get(limit);
}

void set_limits(std::string_view text) {
  settings().set(text);
}

std::string explain(Limit limit) {
  return fmt::format("the limit {} is {} (KERNSPECT_LIMITS changes it)",
                     kLimits[static_cast<size_t>(limit)].name, value_of(limit));
}

}  // namespace kernspect
