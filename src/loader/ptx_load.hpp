// Whether a driver would compile a module of PTX at all, on a GPU that its target allows.
#pragma once

#include "loader/binary.hpp"

namespace kernspect {

struct PtxLoad {
  enum class Outcome : uint8_t { Loads, Fails, Unknown };

  Outcome outcome = Outcome::Loads;
  std::string reason = {};
  std::string fix = {};
};

// Validates every function, as the driver's compiler does. Bad input is an outcome, and never throws.
PtxLoad judge_ptx(const Binary& binary, const Image& image);

}  // namespace kernspect
