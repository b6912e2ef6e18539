#include "exec/lower/routines.hpp"

#include <algorithm>
#include <set>

#include "exec/lower/inline_calls.hpp"
#include "exec/lower/optimize.hpp"
#include "exec/lower/promote_slots.hpp"
#include "ptx/parse_body.hpp"
#include "ptx/validate.hpp"

namespace kernspect::exec {
namespace {

// What inlining may cost in all of a kernel's functions together, which is about 100,000 instructions.
constexpr size_t kMostInlined = 600'000;

// Each round follows addresses through one more variable.
constexpr uint32_t kMostPromotionRounds = 6;

ptx::Body parse_valid_body(const ptx::Module& module, uint32_t function, bool optimize) {
  ptx::Body body = parse_body(module, function);
  validate_instructions(module, body);
  if (const Diagnostic* error = first_error(body.diagnostics)) throw Error(*error);
  if (!optimize) return body;
  exec::optimize(module, body);
  body.diagnostics.clear();
  validate_instructions(module, body);
  if (const Diagnostic* error = first_error(body.diagnostics)) {
    const Cure cure = Cure::setting("no_optimize");
    throw Error(ErrorCode::OptimizationFailed, error->place,
                "optimising made this invalid, which is a bug; try {}: {}", cure.text(), error->message)
        .with(cure);
  }
  return body;
}

void flatten(const ptx::Module& module, ptx::Body& body, const std::map<uint32_t, Callee>& callees,
             size_t& budget, bool keeps_locals) {
  const size_t own_variables = body.variables.size();
  bool has_changed = inline_calls(body, callees, budget);
  for (uint32_t round = 0; round < kMostPromotionRounds && promote_slots(body, keeps_locals); ++round)
    has_changed = true;
  if (!has_changed) return;
  optimize(module, body);
  shrink_unused_variables(body, own_variables);
}

void add_named_functions(const Operand& operand, std::set<uint32_t>& named) {
  if (operand.is(OperandKind::Function)) named.insert(operand.id);
  for (const Operand& element : operand.elements) add_named_functions(element, named);
}

// Returns the functions that may still be called after inlining. Callers come first in the search, so one
// pass finds all.
std::set<uint32_t> find_needed(const ptx::Module& module, const std::vector<OrderedFunction>& order,
                               const std::map<uint32_t, Routine>& routines) {
  std::set<uint32_t> needed = {order.back().index};
  for (const auto [index, is_recursive] : order) {
    if (is_recursive || module.functions[index].is_address_taken) needed.insert(index);
  }
  for (auto next = order.rbegin(); next != order.rend(); ++next) {
    if (!routines.contains(next->index) || !needed.contains(next->index)) continue;
    for (const Instruction& instruction : routines.at(next->index).body.instructions) {
      for (const Operand& operand : instruction.operands) add_named_functions(operand, needed);
    }
  }
  return needed;
}

}  // namespace

std::map<uint32_t, Routine> read_routines(const ptx::Module& module,
                                          const std::vector<OrderedFunction>& order, bool optimize,
                                          bool keeps_locals) {
  std::map<uint32_t, Routine> routines;
  for (const uint32_t index : module.reachable_from(order.back().index)) {
    if (module.functions[index].body)
      routines[index] = {.name = module.functions[index].name,
                         .body = parse_valid_body(module, index, optimize)};
  }
  if (!optimize) return routines;

  std::map<uint32_t, Callee> callees;
  size_t budget = kMostInlined;
  for (const auto [index, is_recursive] : order) {
    if (!routines.contains(index)) continue;
    ptx::Body& body = routines.at(index).body;
    flatten(module, body, callees, budget, keeps_locals);
    if (const std::optional<Callee> callee = as_callee(body); callee && !is_recursive)
      callees[index] = *callee;
  }

  const std::set<uint32_t> needed = find_needed(module, order, routines);
  std::erase_if(routines, [&needed](const auto& entry) { return !needed.contains(entry.first); });
  return routines;
}

}  // namespace kernspect::exec
