// atom and red on integers. Lanes take their turns in order, as in the interpreter.
#include "exec/compile/lower/access.hpp"

namespace kernspect::jit {
namespace {

// LLVM's name for it.
std::string take_update(Step& step) {
  constexpr std::array kNames = {"add", "and", "or", "xor", "xchg", "min", "max"};
  const std::optional<size_t> choice =
      step.take_one({Modifier::Add, Modifier::And, Modifier::Or, Modifier::Xor, Modifier::Exch, Modifier::Min,
                     Modifier::Max});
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

// The scheduler lets a loop that polls give way to other lanes.
void note_poll(Code& code, const std::string& lanes) {
  const std::string flag = code.advance("%frame", offsetof(Frame, has_polled));
  const std::string before = code.value("load i32, ptr {}", flag);
  const std::string now = code.value("trunc i64 {} to i32", lanes);
  code.statement("store i32 {}, ptr {}", code.value("or i32 {}, {}", before, now), flag);
}

// It also lets a block that sees nothing new give way to other blocks.
void note_seen(Code& code, const std::string& host, const std::string& old, uint32_t bits) {
  const std::string digest = code.advance("%frame", offsetof(Frame, seen));
  const std::string value = bits == 64 ? old : code.value("zext i{} {} to i64", bits, old);
  const std::string seen = code.value("add i64 {}, {}", code.value("ptrtoint ptr {} to i64", host), value);
  code.statement("store i64 {}, ptr {}",
                 code.value("add i64 {}, {}", code.value("load i64, ptr {}", digest), seen), digest);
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

  AccessWriter access(step, bytes_of(type));
  const auto host_of = access.check_each();
  const std::string staged = code.advance("%frame", offsetof(Frame, values));
  code.statement("store {}, ptr {}, align 32", operands.typed(), staged);
  access.for_each_lane([&](const std::string& lane) {
    const std::string host = host_of(lane);
    const std::string own = code.value("getelementptr {}, ptr {}, i64 {}", element, staged, lane);
    const std::string operand =
        operands.constant ? operands.line->start : code.value("load {}, ptr {}", element, own);
    const std::string old =
        step.op.space == Space::Shared
            ? update_shared(code, update, element, host, operand)
            : code.value("atomicrmw {} ptr {}, {} {} seq_cst", update, host, element, operand);
    code.statement("store {} {}, ptr {}", element, old, own);
    if (!step.op.out.empty() && step.op.space != Space::Shared)
      note_seen(code, host, old, operands.type.bits);
  });
  if (step.op.out.empty()) return;
  note_poll(code, access.lanes());
  step.result(
      {&code, operands.type, code.value("load {}, ptr {}, align 32", code.vector_of(operands.type), staged)});
}

}  // namespace kernspect::jit
