#include "dropin/core/statuses.hpp"

#include <algorithm>

namespace kernspect::dropin {
namespace {

struct StatusNames {
  Status status;
  const char* in_runtime;
  const char* in_driver;
  const char* text;
};

constexpr auto kStatusNames = std::to_array<StatusNames>({
#define STATUS(number, name, in_driver, text) {Status::name, "cuda" #name, in_driver, text},
#include "dropin/abi/statuses.def"
#undef STATUS
});

StatusNames names_of(Status status) {
  constexpr const char* kUnknown = "unrecognized error code";
  const auto* found = std::ranges::find(kStatusNames, status, &StatusNames::status);
  return found != kStatusNames.end() ? *found : StatusNames{status, kUnknown, "", kUnknown};
}

}  // namespace

const char* runtime_name_of(Status status) {
  return names_of(status).in_runtime;
}

const char* text_of(Status status) {
  return names_of(status).text;
}

const char* driver_name_of(Status status) {
  const char* name = names_of(status).in_driver;
  return *name != '\0' ? name : nullptr;
}

}  // namespace kernspect::dropin
