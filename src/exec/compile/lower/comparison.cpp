// setp.
#include "exec/ir/comparison.hpp"

#include "exec/compile/lower/real.hpp"

namespace kernspect::jit {
namespace {

// LLVM's name for the test that accepts these outcomes, without its first letter.
const char* relation_of(uint32_t outcomes) {
  constexpr std::array kRelations = {"", "lt", "eq", "le", "gt", "ne", "ge", ""};
  return kRelations[outcomes & (exec::kLess | exec::kEqual | exec::kGreater)];
}

Value compare_floats(Step& step, uint32_t outcomes) {
  const RealType type(step, step.instruction.type(), step.take(Modifier::Ftz));
  if (type.count() != 1) throw Unsupported{};
  const Value a = type.read(0);
  const Value b = type.read(1);
  const bool accepts_nan = (outcomes & exec::kUnordered) != 0;
  const std::string relation = relation_of(outcomes);
  if (relation.empty()) return compare(accepts_nan ? "uno" : "ord", a, b);
  return compare((accepts_nan ? "u" : "o") + relation, a, b);
}

Value compare_integers(Step& step, uint32_t outcomes) {
  const Value a = step.source(0);
  const Value b = step.source(1);
  const std::string relation = relation_of(outcomes);
  if (relation.empty()) throw Unsupported{};
  if (relation == "eq" || relation == "ne") return compare(relation, a, b);
  return compare((is_signed(step.instruction.type()) ? "s" : "u") + relation, a, b);
}

}  // namespace

void lower_comparison(Step& step) {
  if (step.instruction.opcode != Opcode::Setp) throw Unsupported{};
  const uint32_t outcomes = exec::take_comparison(step);
  const Value holds =
      is_float(step.instruction.type()) ? compare_floats(step, outcomes) : compare_integers(step, outcomes);
  std::vector<Value> results = {holds, ~holds};
  if (const std::optional<size_t> combination = step.take_one({Modifier::And, Modifier::Or, Modifier::Xor})) {
    constexpr std::array kInstructions = {"and", "or", "xor"};
    const Value other = step.source(2, step.op.in.back().width == exec::Width::Predicate ? 1 : 0);
    for (Value& result : results) result = binary(kInstructions[*combination], result, other);
  }
  for (size_t i = 0; i < step.op.out.size(); ++i) step.result(results.at(i), i);
}

}  // namespace kernspect::jit
