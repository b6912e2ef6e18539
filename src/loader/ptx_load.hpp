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

// This validates every function, as the driver's compiler does. It never throws for bad input.
PtxLoad judge_ptx(const Binary& binary, const Image& image);

}  // namespace kernspect
