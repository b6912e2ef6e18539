// Decodes jumps, barriers and calls, after which lanes may be somewhere other than at the next operation.
#include "exec/lower/decode.hpp"
#include "model/device_runtime.hpp"

namespace kernspect::exec {
namespace {

uint32_t block_of(const Decoder& in, const Operand& label) {
  return in.context.flow.block_at[in.context.routine.body.labels[label.id].instruction];
}

void emit_jump(Decoder& in, uint32_t block) {
  Op& op = in.emit({}, {});
  op.transfer = Transfer::Jump;
  op.targets = {block};
}

void decode_indexed_branch(Decoder& in) {
  Op& op = in.emit({}, {in.source(0)});
  op.transfer = Transfer::Other;
  for (const Operand& target : in.context.routine.body.labels[in.operand(1).id].targets)
    op.targets.push_back(block_of(in, target));
}

std::vector<Slot> slots_in(const std::vector<Location>& locations) {
  std::vector<Slot> slots;
  for (const Location& location : locations) std::ranges::copy(location.slots, std::back_inserter(slots));
  return slots;
}

CallSite describe_site(Decoder& in, const ptx::CallParts& parts, const ptx::Function* callee) {
  CallSite site{.caller = &in.context.routine};
  for (size_t i = 0; i < parts.arguments.size(); ++i) {
    const bool is_declared = callee != nullptr && i < callee->parameters.size();
    if (is_declared && callee->parameters[i].size == 0)
      throw Unsupported{"the function takes a variable number of arguments"};
    if (!is_declared && parts.arguments[i].constant().is_float())
      throw Unsupported{"a float constant needs a direct call"};
    site.arguments.push_back(
        in.location(parts.arguments[i], is_declared ? callee->parameters[i].type : Type::None));
  }
  for (const Operand& result : parts.results) {
    if (!result.is(OperandKind::Local)) in.destinations(result);  // refuses what cannot be written
    site.results.push_back(in.location(result, Type::None));
  }
  return site;
}

// The callee's address is the last source, unless the callee is not in the module.
void decode_function_call(Decoder& in) {
  Program& program = in.context.program;
  const ptx::CallParts parts = split_call(in.instruction);
  const ptx::Function* callee =
      parts.callee->is(OperandKind::Function) ? &in.context.module.functions[parts.callee->id] : nullptr;
  CallSite site = describe_site(in, parts, callee);
  std::vector<Slot> sources = slots_in(site.arguments);
  if (callee != nullptr && !callee->body) {
    site.missing_callee = callee->name;
  } else {
    sources.push_back(in.source(*parts.callee, Type::B64));
    program.moves_stack = true;
  }
  Op& op = in.emit(slots_in(site.results), std::move(sources));
  // Compiled code keeps its windows until it is left, so it must be left after a call that may free memory.
  const bool may_free = site.missing_callee == "free" || is_of_device_runtime(site.missing_callee);
  if (site.missing_callee.empty() || may_free) op.transfer = Transfer::Other;
  op.detail = static_cast<uint32_t>(program.calls.size());
  site.resume = static_cast<uint32_t>(program.ops.size());
  program.calls.push_back(std::move(site));
}

}  // namespace

Op make_jump(uint32_t block) {
  return {.transfer = Transfer::Jump, .targets = {block}};
}

Op make_return(const FunctionContext& context) {
  if (context.is_kernel()) return {.transfer = Transfer::Exit};
  return {.transfer = Transfer::Return,
          .in = slots_in(context.routine.returns),
          .detail = context.routine.body.function};
}

void decode_control(Decoder& in) {
  switch (in.instruction.opcode) {
    case Opcode::Bra: emit_jump(in, block_of(in, in.operand(0))); break;
    case Opcode::Ret: emit_jump(in, in.context.flow.exit()); break;
    case Opcode::Brx: decode_indexed_branch(in); break;
    case Opcode::Exit: in.emit({}, {}).transfer = Transfer::Exit; break;
    case Opcode::Nanosleep: in.emit({}, {}).polls = true; break;
    default: in.emit({}, {}).transfer = Transfer::Trap;
  }
}

void decode_barrier(Decoder& in) {
  const Opcode opcode = in.instruction.opcode;
  const bool reduces = opcode == Opcode::BarRed || opcode == Opcode::BarrierRed;
  const size_t first = reduces ? 1 : 0;
  const size_t end = in.operand_count() - first;
  Barrier barrier{
      .id = in.source(first),
      .has_constant_id = in.operand(first).is_integer() && in.operand(first).constant().bits < kBarriers,
      .only_arrives = opcode == Opcode::BarArrive || opcode == Opcode::BarrierArrive};
  if (first + 1 < end) barrier.threads = in.source(in.operand(first + 1), Type::B32);
  std::vector<Slot> vote;
  std::vector<Slot> result;
  if (reduces) {
    const size_t choice = Form(in.instruction).require_one({Modifier::Popc, Modifier::And, Modifier::Or});
    barrier.reduction = static_cast<Barrier::Reduction>(1 + choice);
    vote = {in.source(in.operand(end), Type::Pred)};
    result = {in.destination(in.operand(0))};
  }
  Op& op = in.emit(std::move(result), std::move(vote));
  op.transfer = Transfer::Barrier;
  op.barrier = barrier;
}

void decode_call(Decoder& in) {
  Program& program = in.context.program;
  const Opcode opcode = in.instruction.opcode;
  if (opcode == Opcode::Call) return decode_function_call(in);
  if (opcode == Opcode::Stacksave) {
    in.emit(in.destinations(in.operand(0)), {program.stack_top});
    return;
  }
  const bool allocates = opcode == Opcode::Alloca;
  const Slot source = in.source(allocates ? 1 : 0);
  in.emit(allocates ? in.destinations(in.operand(0)) : std::vector<Slot>{}, {source}).transfer =
      Transfer::Other;
  program.moves_stack = true;
  program.has_unbounded_stack |= allocates;
}

}  // namespace kernspect::exec
