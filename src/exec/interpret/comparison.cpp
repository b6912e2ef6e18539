// setp, set and slct.
#include "exec/interpret/comparison.hpp"

#include "exec/interpret/float_type.hpp"

namespace kernspect::exec {
namespace {

constexpr auto kOperators = std::to_array<std::pair<Modifier, uint32_t>>({
    {Modifier::Eq, kEqual},
    {Modifier::Ne, kLess | kGreater},
    {Modifier::Lt, kLess},
    {Modifier::Le, kLess | kEqual},
    {Modifier::Gt, kGreater},
    {Modifier::Ge, kGreater | kEqual},
    {Modifier::Lo, kLess},
    {Modifier::Ls, kLess | kEqual},
    {Modifier::Hi, kGreater},
    {Modifier::Hs, kGreater | kEqual},
    {Modifier::Equ, kEqual | kUnordered},
    {Modifier::Neu, kLess | kGreater | kUnordered},
    {Modifier::Ltu, kLess | kUnordered},
    {Modifier::Leu, kLess | kEqual | kUnordered},
    {Modifier::Gtu, kGreater | kUnordered},
    {Modifier::Geu, kGreater | kEqual | kUnordered},
    {Modifier::Num, kLess | kEqual | kGreater},
    {Modifier::Nan, kUnordered},
});

// The test that set and setp share, with its optional `.and p`.
class Condition {
 public:
  Condition(Decoder& in, Type type)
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
void decode_setp(Decoder& in) {
  vectorize_comparison(in.emit_lanes([condition = Condition(in, in.instruction.type())](Lane& x) {
    const bool holds = condition.test(x, 0);
    x.second =
        static_cast<uint64_t>(condition.combine(condition.count() == 2 ? condition.test(x, 1) : !holds, x));
    return static_cast<uint64_t>(condition.combine(holds, x));
  }));
}

void decode_set(Decoder& in) {
  const Type result_type = in.instruction.types[0];
  const Condition condition(in, in.instruction.types[1]);
  in.take(Modifier::Ftz);  // it may be written for the result's type, which is only ever 0 or 1
  const uint32_t bits = bits_of(result_type) / condition.count();
  const uint64_t truth = is_float(result_type) ? FloatType::of(result_type).encode(1) : low_bits(bits);
  in.emit_lanes([=](Lane& x) {
    uint64_t result = 0;
    for (uint32_t i = 0; i < condition.count(); ++i)
      result |= (condition.combine(condition.test(x, i), x) ? truth : 0) << (i * bits);
    return result;
  });
}

void decode_slct(Decoder& in) {
  if (in.instruction.types[1] != Type::F32) {
    in.emit_lanes([](Lane& x) { return static_cast<int32_t>(x.c) >= 0 ? x.a : x.b; });
    return;
  }
  in.emit_lanes([type = FloatType::of(Type::F32, in.take(Modifier::Ftz))](Lane& x) {
    return type.decode(x.c) >= 0 ? x.a : x.b;
  });
}

}  // namespace

Modifier operator_of(const Instruction& instruction) {
  for (const auto& [modifier, outcomes] : kOperators) {
    if (instruction.has(modifier)) return modifier;
  }
  return Modifier::Unknown;
}

uint32_t accepted_outcomes(const Instruction& instruction) {
  for (const auto& [modifier, outcomes] : kOperators) {
    if (instruction.has(modifier)) return outcomes;
  }
  return 0;
}

uint32_t take_comparison(Decoder& in) {
  for (const auto& [modifier, outcomes] : kOperators) {
    if (in.take(modifier)) return outcomes;
  }
  throw Unsupported{"it has no comparison operator"};
}

void decode_comparison(Decoder& in) {
  if (in.instruction.opcode == Opcode::Setp) return decode_setp(in);
  in.instruction.opcode == Opcode::Set ? decode_set(in) : decode_slct(in);
}

}  // namespace kernspect::exec
