// atom and red on words and on 64 bits. Lanes take their turns in order, as in the interpreter.
#include "exec/compile/frame.hpp"
#include "exec/compile/lower/access.hpp"
#include "exec/compile/lower/real.hpp"

namespace kernspect::jit {
namespace {

// Takes the modifier that names the update, and returns LLVM's name for that.
std::string take_update(Step& step) {
  constexpr std::array kNames = {"add", "and", "or", "xor", "xchg", "min", "max", "cas"};
  const std::optional<size_t> choice =
      step.take_one({Modifier::Add, Modifier::And, Modifier::Or, Modifier::Xor, Modifier::Exch, Modifier::Min,
                     Modifier::Max, Modifier::Cas});
  const Type type = step.instruction.type();
  if (!choice || (is_float(type) && (choice != 0 || (type != Type::F32 && type != Type::F64))))
    throw Unsupported{};
  if (is_float(type)) return "fadd";
  const std::string name = kNames[*choice];
  return (name == "min" || name == "max") && !is_signed(type) ? "u" + name : name;
}

class Atomic {
 public:
  explicit Atomic(Step& step)
      : step_(step),
        code_(step.code),
        update_(take_update(step)),
        operands_(step.source(1)),
        replacements_(step.source(2)),
        type_(operands_.type.name()),
        access_(step) {}

  void write() {
    // Which of two NaNs a sum gives is the interpreter's to say.
    if (update_ == "fadd") step_.avoid(is_nan(as_float(operands_)));
    step_.writer.settle();
    const bool has_result = !step_.op.out.empty();
    const std::string type = has_result ? code_.vector_of(operands_.type) : "";
    const bool is_one_sum = !has_result && update_ == "add" && access_.is_uniform() && code_.width > 1;
    const Names olds = unless_idle(step_, access_.lanes(), type,
                                   [&] { return is_one_sum ? add_all_at_once() : update_each(); });
    if (has_result) step_.result({&code_, operands_.type, olds[0]});
  }

 private:
  Names add_all_at_once() {
    const Value addends = select({&code_, {1}, access_.lanes().vector}, operands_, operands_.integer(0));
    const std::string sum =
        code_.value("call {0} @llvm.vector.reduce.add.v{1}{0}({2})", type_, code_.width, addends.typed());
    apply(access_.check_each().host, sum, "");
    return {};
  }

  // Returns the old values, if they are wanted.
  Names update_each() {
    const auto host_of = access_.check_each().stage();
    const std::string staged = code_.advance(kFrame, offsetof(Frame, values));
    const std::string swapped_in = code_.advance(staged, uint64_t{exec::kWarpSize} * sizeof(uint64_t));
    const auto element = [&](const std::string& all, const std::string& lane) {
      return code_.value("getelementptr {}, ptr {}, i64 {}", type_, all, lane);
    };
    const auto own = [&](const Value& value, const std::string& all, const std::string& lane) {
      return value.is_uniform() ? value.scalar() : code_.value("load {}, ptr {}", type_, element(all, lane));
    };
    if (!operands_.is_uniform()) code_.statement("store {}, ptr {}, align 32", operands_.typed(), staged);
    if (update_ == "cas" && !replacements_.is_uniform())
      code_.statement("store {}, ptr {}, align 32", replacements_.typed(), swapped_in);
    code_.for_each_lane(access_.lanes(), [&](const std::string& lane) {
      const std::string host = host_of(lane);
      const std::string operand = own(operands_, staged, lane);
      const std::string old =
          apply(host, operand, update_ == "cas" ? own(replacements_, swapped_in, lane) : "");
      if (!step_.op.out.empty()) code_.statement("store {} {}, ptr {}", type_, old, element(staged, lane));
    });
    if (step_.op.out.empty()) return {};
    const std::string first = code_.value("load {}, ptr {}", type_, element(staged, access_.lanes().lowest));
    access_.note_poll(code_.resize(first, operands_.type.bits, 64));
    return {code_.value("load {}, ptr {}, align 32", code_.vector_of(operands_.type), staged)};
  }

  // Returns the old value.
  std::string apply(const std::string& host, const std::string& operand, const std::string& replacement) {
    // One host thread runs the whole block, so shared memory needs no real atomics.
    if (step_.op.space == Space::Shared) {
      std::string old = code_.value("load {}, ptr {}", type_, host);
      code_.statement("store {} {}, ptr {}", type_, updated(old, operand, replacement), host);
      return old;
    }
    if (update_ == "fadd") return add_real(host, operand);
    if (update_ != "cas")
      return code_.value("atomicrmw {} ptr {}, {} {} seq_cst", update_, host, type_, operand);
    return code_.value("extractvalue {{{}, i1}} {}, 0", type_, compare_and_swap(host, operand, replacement));
  }

  std::string compare_and_swap(const std::string& host, const std::string& expected,
                               const std::string& wanted) {
    return code_.value("cmpxchg ptr {0}, {1} {2}, {1} {3} seq_cst seq_cst", host, type_, expected, wanted);
  }

  std::string updated(const std::string& old, const std::string& operand, const std::string& replacement) {
    if (update_ == "xchg") return operand;
    if (update_ == "fadd") return real_sum(old, operand, "false");
    if (update_ == "cas") {
      const std::string is_equal = code_.value("icmp eq {} {}, {}", type_, old, operand);
      return code_.value("select i1 {0}, {1} {2}, {1} {3}", is_equal, type_, replacement, old);
    }
    if (!update_.ends_with("min") && !update_.ends_with("max"))
      return code_.value("{} {} {}, {}", update_, type_, old, operand);
    return code_.value("call {0} @llvm.{1}{2}.{0}({0} {3}, {0} {4})", type_, update_[0] == 'u' ? "" : "s",
                       update_, old, operand);
  }

  // In global memory, but not in shared, an f32 addition flushes subnormals.
  std::string add_real(const std::string& host, const std::string& operand) {
    const auto field = [this](std::string_view type, size_t offset) {
      return code_.value("load {}, ptr {}", type, code_.advance(kFrame, offsetof(Frame, shared) + offset));
    };
    std::string flushes = kTrue;
    if (step_.op.space == Space::Generic) {
      const std::string in_shared = code_.value("sub i64 {}, {}", code_.value("ptrtoint ptr {} to i64", host),
                                                field("i64", offsetof(exec::Window, host)));
      flushes = code_.value("icmp uge i64 {}, {}", in_shared, field("i64", offsetof(exec::Window, size)));
    }
    const std::string again = code_.new_name();
    const std::string after = code_.new_name();
    code_.jump(again);
    code_.start_block(again);
    std::string old =
        code_.value("load atomic {}, ptr {} monotonic, align {}", type_, host, operands_.type.bits / 8);
    const std::string outcome = compare_and_swap(host, old, real_sum(old, operand, flushes));
    code_.branch(code_.value("extractvalue {{{}, i1}} {}, 1", type_, outcome), after, again, Odds::Likely);
    code_.start_block(after);
    return old;
  }

  // Adds two floats that are given as bits, and returns bits. `flushes` is an i1, which only f32 heeds.
  std::string real_sum(const std::string& a, const std::string& b, const std::string& flushes) {
    const std::string real = Element{operands_.type.bits, true}.name();
    const bool is_single = operands_.type.bits == 32;
    const auto flush = [&](const std::string& bits) {
      if (!is_single) return bits;
      const std::string is_small =
          code_.value("icmp eq i32 {}, 0", code_.value("and i32 {}, {}", bits, kF32.infinity()));
      const std::string sign = code_.value("and i32 {}, {}", bits, kF32.sign_bit());
      return code_.value("select i1 {}, i32 {}, i32 {}", code_.both(flushes, is_small), sign, bits);
    };
    const std::string left = code_.value("bitcast {} {} to {}", type_, flush(a), real);
    const std::string right = code_.value("bitcast {} {} to {}", type_, flush(b), real);
    const std::string sum = code_.value("fadd {} {}, {}", real, left, right);
    std::string bits = flush(code_.value("bitcast {} {} to {}", real, sum, type_));
    if (!is_single) return bits;
    return code_.value("select i1 {}, i32 {}, i32 {}", code_.value("fcmp uno float {0}, {0}", sum),
                       kF32.nan(), bits);
  }

  Step& step_;
  Code& code_;
  std::string update_;
  Value operands_;
  Value replacements_;  // for a compare-and-swap
  std::string type_;
  AccessWriter access_;
};

}  // namespace

void lower_atomic(Step& step) {
  if (bits_of(step.instruction.type()) < 32 || step.op.in.size() != 3 || step.op.out.size() > 1 ||
      step.op.space == Space::Local)
    throw Unsupported{};
  step.take(ptx::ModifierGroup::Order);
  Atomic(step).write();
}

}  // namespace kernspect::jit
