#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace kernspect {

// The words for an enum whose values count from 0, in the enum's order.
template <class Enum, size_t N>
struct EnumNames {
  std::array<std::string_view, N> names;

  constexpr std::string_view name(Enum value) const { return names[static_cast<size_t>(value)]; }

  constexpr std::optional<Enum> find(std::string_view word) const {
    for (size_t i = 0; i < N; ++i) {
      if (names[i] == word) return static_cast<Enum>(i);
    }
    return std::nullopt;
  }
};

}  // namespace kernspect
