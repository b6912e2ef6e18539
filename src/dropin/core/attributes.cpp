#include "dropin/core/attributes.hpp"

#include "dropin/core/library.hpp"

namespace kernspect::dropin {

int device_attribute(int attribute, const DeviceLimits& limits) {
  constexpr int kLastAttribute = 147;
  require(attribute >= 1 && attribute <= kLastAttribute);
  const uint32_t architecture = limits.architecture.value_or(0);
  const Residency residency = limits.residency.value_or(Residency{});
  // NOLINTBEGIN(bugprone-branch-clone): many attributes have one value
  switch (attribute) {
#define ATTRIBUTE(name, number, value) \
  case (number): return static_cast<int>(value);
#include "dropin/abi/attributes.def"
#undef ATTRIBUTE
    default: return 0;
  }
  // NOLINTEND(bugprone-branch-clone)
}

}  // namespace kernspect::dropin
