// The registers that a GPU fills in, such as `%tid`.
#pragma once

#include "ptx/needs.hpp"
#include "ptx/types.hpp"

namespace kernspect::ptx {

enum class Special : uint8_t {
#define SPECIAL(id, ...) id,
#include "ptx/special_registers.def"
#undef SPECIAL
};

struct SpecialInfo {
  std::string_view name;
  Type type = Type::None;
  Needs needs;
};

const SpecialInfo& info_of(Special special);

struct NamedSpecial {
  Special special = Special::Tid;
  uint32_t number = 0;  // This is the 6 of `%envreg6`.
};

std::optional<NamedSpecial> find_special(std::string_view name);

constexpr bool has_axes(Special special) {
  return special <= Special::ClusterNctaid;
}

}  // namespace kernspect::ptx
