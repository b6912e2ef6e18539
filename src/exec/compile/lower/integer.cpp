// Integers and bits. ir/integer_meaning.hpp has what they mean, and this gives it the operations on a Value.
#include "exec/compile/lower/lower.hpp"
#include "exec/ir/integer_meaning.hpp"

namespace kernspect::jit {

void lower_integer(Step& step) {
  const exec::IntegerForm form = exec::take_integer_form(step);
  const exec::IntegerResults<Value> results =
      exec::compute_integer(form, [&step](size_t index, uint32_t bits) { return step.source(index, bits); });
  step.result(results.first, 0, form.opcode == Opcode::Cvt && form.type.is_signed);
  if (step.op.out.size() > 1 && results.second) step.result(*results.second, 1);
}

}  // namespace kernspect::jit
