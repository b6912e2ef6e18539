// The bodies of one module, parsed when first asked for.
#pragma once

#include "ptx/control_flow.hpp"

namespace kernspect::ptx {

struct ParsedFunction {
  Body body;
  bool is_valid = false;
  ControlFlow flow;  // empty unless it is valid
};

// Only one thread at a time may use this.
class Bodies {
 public:
  explicit Bodies(const Module& module) : module_(module) {}

  const Module& module() const { return module_; }

  // Returns a function's body, parsed and validated. The result stays valid until forget().
  // Requires: the function has a body.
  const ParsedFunction& get(uint32_t function);

  // Frees a body, since those of a large module would not fit in memory together.
  void forget(uint32_t function) { parsed_.erase(function); }

 private:
  const Module& module_;
  std::map<uint32_t, ParsedFunction> parsed_;
};

}  // namespace kernspect::ptx
