// setp, set and slct.
#include "exec/ir/comparison.hpp"

#include "exec/interpret/float_type.hpp"

namespace kernspect::exec {
namespace {

// The test that set and setp share, with its optional `.and p`.
class Condition {
 public:
  Condition(Binder& in, Type type)
      : accepted_(take_comparison(in)),
        combination_(in.take_one({Modifier::And, Modifier::Or, Modifier::Xor})),
        integer_(IntegerType::of(type)) {
    if (is_float(type)) real_ = FloatType::of(type, in.take(Modifier::Ftz));
  }

  uint32_t count() const { return real_ ? real_->count : 1; }

  bool test(const Lane& x, uint32_t index) const {
    const uint32_t outcome = real_ ? compare(real_->decode(x.a, index), real_->decode(x.b, index))
                                   : compare(integer_.value(x.a), integer_.value(x.b));
    return (outcome & accepted_) != 0;
  }

  bool combine(bool holds, const Lane& x) const {
    const bool other = x.c != 0;
    if (!combination_) return holds;
    if (combination_ == 0) return holds && other;
    return combination_ == 1 ? holds || other : holds != other;
  }

 private:
  uint32_t accepted_;
  std::optional<size_t> combination_;
  IntegerType integer_;
  std::optional<FloatType> real_;
};

// The second result is for the upper value of a pair, or else for the opposite test.
void bind_setp(Binder& in) {
  in.use_lanes([condition = Condition(in, in.instruction.type())](Lane& x) {
    const bool holds = condition.test(x, 0);
    x.second =
        static_cast<uint64_t>(condition.combine(condition.count() == 2 ? condition.test(x, 1) : !holds, x));
    return static_cast<uint64_t>(condition.combine(holds, x));
  });
  vectorize_comparison(in);
}

void bind_set(Binder& in) {
  const Type result_type = in.instruction.types[0];
  const Condition condition(in, in.instruction.types[1]);
  in.take(Modifier::Ftz);  // it may be written for the result's type, which is only ever 0 or 1
  const uint32_t bits = bits_of(result_type) / condition.count();
  const uint64_t truth = is_float(result_type) ? FloatType::of(result_type).encode(1) : low_bits(bits);
  in.use_lanes([=](Lane& x) {
    uint64_t result = 0;
    for (uint32_t i = 0; i < condition.count(); ++i)
      result |= (condition.combine(condition.test(x, i), x) ? truth : 0) << (i * bits);
    return result;
  });
}

void bind_slct(Binder& in) {
  if (in.instruction.types[1] != Type::F32) {
    in.use_lanes([](Lane& x) { return static_cast<int32_t>(x.c) >= 0 ? x.a : x.b; });
    return;
  }
  in.use_lanes([type = FloatType::of(Type::F32, in.take(Modifier::Ftz))](Lane& x) {
    return type.decode(x.c) >= 0 ? x.a : x.b;
  });
}

}  // namespace

void bind_comparison(Binder& in) {
  if (in.instruction.opcode == Opcode::Setp) return bind_setp(in);
  if (in.instruction.opcode == Opcode::Set) return bind_set(in);
  bind_slct(in);
}

}  // namespace kernspect::exec
