// Integers and bits. ir/integer_meaning.hpp has what they mean, and this runs it for one lane at a time.
#include "exec/interpret/binder.hpp"
#include "exec/ir/integer_meaning.hpp"
#include "exec/ir/scalar.hpp"

namespace kernspect::exec {
namespace {

using Any = Scalar<uint64_t>;

void run_integer(const IntegerForm& form, const Op& op, Block& block) {
  const Registers& registers = block.registers;
  const bool fills_with_sign = form.opcode == Opcode::Cvt && form.type.is_signed;
  block.for_each_active([&](uint32_t lane) {
    const IntegerResults<Any> results = compute_integer(
        form, [&](size_t index, uint32_t bits) { return Any(registers.read(op.in[index], lane), bits); });
    registers.write(op.out[0], lane, resize(results.first, 64, fills_with_sign).value);
    if (op.out.size() > 1 && results.second) registers.write(op.out[1], lane, results.second->value);
  });
}

}  // namespace

void bind_integer(Binder& in) {
  const IntegerForm form = take_integer_form(in);
  // A trial shows which sources it reads, and how wide they are.
  IntegerWidths widths;
  const auto trial = [&](size_t index, uint32_t bits) {
    if (index >= in.op.in.size() || index >= widths.sources.size()) throw Unsupported{"it lacks an operand"};
    widths.sources[index] = bits;
    return Any(0, bits);
  };
  widths.result = compute_integer(form, trial).first.bits;
  in.action.run = [form](const Op& op, Block& block) { run_integer(form, op, block); };
  vectorize_integer(in, form, widths);
}

}  // namespace kernspect::exec
