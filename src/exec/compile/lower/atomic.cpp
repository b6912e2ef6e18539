// atom and red on integers. Lanes take their turns in order, as in the interpreter.
#include "exec/compile/lower/access.hpp"

namespace kernspect::jit {
namespace {

// LLVM's name for it.
std::string take_update(Step& step) {
  constexpr std::array kNames = {"add", "and", "or", "xor", "xchg", "min", "max", "cas"};
  const std::optional<size_t> choice =
      step.take_one({Modifier::Add, Modifier::And, Modifier::Or, Modifier::Xor, Modifier::Exch, Modifier::Min,
                     Modifier::Max, Modifier::Cas});
  if (!choice) throw Unsupported{};
  const std::string name = kNames[*choice];
  return (name == "min" || name == "max") && !is_signed(step.instruction.type()) ? "u" + name : name;
}

// One host thread runs the whole block, so shared memory needs no real atomics. Returns the old value.
std::string update_shared(Code& code, const std::string& update, const std::string& type,
                          const std::string& host, const std::string& operand) {
  std::string old = code.value("load {}, ptr {}", type, host);
  std::string updated = operand;
  if (update.ends_with("min") || update.ends_with("max")) {
    updated = code.value("call {0} @llvm.{1}{2}.{0}({0} {3}, {0} {4})", type, update[0] == 'u' ? "" : "s",
                         update, old, operand);
  } else if (update != "xchg") {
    updated = code.value("{} {} {}, {}", update, type, old, operand);
  }
  code.statement("store {} {}, ptr {}", type, updated, host);
  return old;
}

// Returns the old value.
std::string compare_and_swap(Code& code, bool is_shared, const std::string& type, const std::string& host,
                             const std::string& expected, const std::string& wanted) {
  if (!is_shared) {
    const std::string outcome =
        code.value("cmpxchg ptr {0}, {1} {2}, {1} {3} seq_cst seq_cst", host, type, expected, wanted);
    return code.value("extractvalue {{{}, i1}} {}, 0", type, outcome);
  }
  std::string old = code.value("load {}, ptr {}", type, host);
  const std::string is_equal = code.value("icmp eq {} {}, {}", type, old, expected);
  code.statement("store {} {}, ptr {}", type,
                 code.value("select i1 {0}, {1} {2}, {1} {3}", is_equal, type, wanted, old), host);
  return old;
}

}  // namespace

void lower_atomic(Step& step) {
  Code& code = step.code;
  const Type type = step.instruction.type();
  if (is_float(type) || bits_of(type) < 32 || step.op.in.size() != 3 || step.op.out.size() > 1)
    throw Unsupported{};
  step.take(ptx::ModifierGroup::Order);
  const std::string update = take_update(step);
  const Value operands = step.source(1);
  const std::string element = operands.type.name();

  const bool is_shared = step.op.space == Space::Shared;
  if (step.op.space == Space::Local) throw Unsupported{};

  AccessWriter access(step, bytes_of(type));
  const auto host_of = access.check_each();
  const std::string staged = code.advance("%frame", offsetof(Frame, values));
  const std::string swapped_in = code.advance(staged, uint64_t{exec::kWarpSize} * sizeof(uint64_t));
  code.statement("store {}, ptr {}, align 32", operands.typed(), staged);
  if (update == "cas") code.statement("store {}, ptr {}, align 32", step.source(2).typed(), swapped_in);
  access.for_each_lane([&](const std::string& lane) {
    const auto element_of = [&](const std::string& all) {
      return code.value("getelementptr {}, ptr {}, i64 {}", element, all, lane);
    };
    const std::string host = host_of(lane);
    const std::string own = element_of(staged);
    const std::string operand =
        operands.constant ? operands.line->start : code.value("load {}, ptr {}", element, own);
    std::string old;
    if (update == "cas") {
      const std::string wanted = code.value("load {}, ptr {}", element, element_of(swapped_in));
      old = compare_and_swap(code, is_shared, element, host, operand, wanted);
    } else if (is_shared) {
      old = update_shared(code, update, element, host, operand);
    } else {
      old = code.value("atomicrmw {} ptr {}, {} {} seq_cst", update, host, element, operand);
    }
    code.statement("store {} {}, ptr {}", element, old, own);
  });
  if (step.op.out.empty()) return;
  step.result(
      {&code, operands.type, code.value("load {}, ptr {}, align 32", code.vector_of(operands.type), staged)});
  access.note_poll();
}

}  // namespace kernspect::jit
