// Calls and the stack. Every function has rows of its own, so a call only moves its arguments and
// pushes where to return. A function that may be entered again also pushes its registers.
#include "base/text.hpp"
#include "exec/interpret/instructions.hpp"
#include "model/layout.hpp"

namespace kernspect::exec {
namespace {

constexpr size_t kMostStackWords = size_t{1} << 16;

// Carries one lane's values from one frame to another, whose registers may be the same rows.
class Courier {
 public:
  explicit Courier(Machine& machine) : machine_(machine) {}

  void collect(const std::vector<Location>& from, uint32_t lane) {
    values_.resize(from.size());
    for (size_t i = 0; i < from.size(); ++i) {
      const Location& location = from[i];
      std::string& value = values_[i];
      value.clear();
      if (location.slots.empty())
        value.append(reinterpret_cast<const char*>(in_frame(location, lane)), location.size);
      for (const Slot slot : location.slots) {
        const uint64_t held = machine_.registers.read(slot, lane);
        value.append(reinterpret_cast<const char*>(&held), location.size / location.slots.size());
      }
    }
  }

  void deliver(const std::vector<Location>& to, uint32_t lane) {
    for (size_t i = 0; i < std::min(to.size(), values_.size()); ++i) {
      const Location& location = to[i];
      if (location.slots.empty())
        std::copy_n(values_[i].data(), std::min<size_t>(location.size, values_[i].size()),
                    in_frame(location, lane));
      for (size_t part = 0; part < location.slots.size(); ++part) {
        machine_.registers.write(location.slots[part], lane,
                                 word(i, part * location.size / location.slots.size()));
      }
    }
  }

  uint64_t word(size_t index, size_t offset = 0) const {
    uint64_t value = 0;
    if (offset < values_[index].size())
      values_[index].copy(reinterpret_cast<char*>(&value), sizeof value, offset);
    return value;
  }

  void hold(uint64_t value) {
    values_.assign(1, std::string(reinterpret_cast<const char*>(&value), sizeof value));
  }

 private:
  uint8_t* in_frame(const Location& location, uint32_t lane) const {
    return machine_.memory.local(lane) + machine_.registers.read(machine_.program.frame, lane) +
           location.frame_offset;
  }

  Machine& machine_;
  std::vector<std::string> values_;
};

// Sends lanes on, those with the same target together.
class Departures {
 public:
  void add(uint32_t lane, uint32_t target) {
    lanes_[target].warps[lane / kWarpSize] |= 1U << lane % kWarpSize;
  }

  void send(Machine& machine) const {
    for (const auto& [target, lanes] : lanes_) machine.scheduler.jump(lanes, target);
  }

 private:
  std::map<uint32_t, Mask> lanes_;
};

// Returns where the new bytes start.
uint64_t grow_stack(Machine& machine, uint32_t lane, uint64_t size, uint64_t alignment) {
  const Program& program = machine.program;
  const uint64_t start = align_up(machine.registers.read(program.stack_top, lane), alignment);
  if (size > program.local_size || start + size > program.local_size) {
    throw Fault{FindingKind::OutOfBounds, lane,
                fmt::format("stack overflow: the thread needs more than its {} of local memory",
                            human_size(program.local_size))};
  }
  machine.registers.write(program.stack_top, lane, start + size);
  return start;
}

void push_frame(Machine& machine, uint32_t lane, size_t site, const Routine& callee) {
  const Program& program = machine.program;
  std::vector<uint64_t>& stack = machine.call_stacks[lane];
  if (stack.size() > kMostStackWords)
    throw Fault{FindingKind::OutOfBounds, lane,
                fmt::format("stack overflow: calls to '{}' are nested too deeply", printable(callee.name))};
  for (const Slot slot : program.calls[site].caller->saved)
    stack.push_back(machine.registers.read(slot, lane));
  stack.push_back(machine.registers.read(program.frame, lane));
  stack.push_back(machine.registers.read(program.stack_top, lane));
  stack.push_back(site);
  machine.registers.write(program.frame, lane,
                          grow_stack(machine, lane, callee.frame_size, callee.frame_alignment));
}

const CallSite& pop_frame(Machine& machine, uint32_t lane) {
  std::vector<uint64_t>& stack = machine.call_stacks[lane];
  const auto pop = [&stack] {
    const uint64_t value = stack.back();
    stack.pop_back();
    return value;
  };
  const CallSite& site = machine.program.calls[pop()];
  machine.registers.write(machine.program.stack_top, lane, pop());
  machine.registers.write(machine.program.frame, lane, pop());
  for (size_t i = site.caller->saved.size(); i-- > 0;)
    machine.registers.write(site.caller->saved[i], lane, pop());
  return site;
}

const Routine& find_callee(const Machine& machine, uint64_t address, const CallSite& site, uint32_t lane) {
  const Program& program = machine.program;
  const auto found = program.by_address.find(address);
  if (found == program.by_address.end()) {
    throw Fault{FindingKind::BadAccess, lane,
                fmt::format("call through {}, which is no function that this kernel can reach",
                            address == 0 ? "a null pointer" : fmt::format("{:#x}", address))};
  }
  const Routine& callee = *found->second;
  if (callee.parameters.size() != site.arguments.size()) {
    throw Fault{FindingKind::BadAccess, lane,
                fmt::format("call to '{}' with {}, but it takes {}", printable(callee.name),
                            count_of(site.arguments.size(), "argument"), callee.parameters.size())};
  }
  return callee;
}

void call(const Op& op, Machine& machine, size_t site_index) {
  const CallSite& site = machine.program.calls[site_index];
  Courier courier(machine);
  Departures departures;
  machine.active().for_each([&](uint32_t lane) {
    const Routine& callee = find_callee(machine, machine.registers.read(op.in[0], lane), site, lane);
    courier.collect(site.arguments, lane);
    push_frame(machine, lane, site_index, callee);
    courier.deliver(callee.parameters, lane);
    departures.add(lane, callee.entry);
  });
  departures.send(machine);
}

void call_builtin(Machine& machine, const CallSite& site, Builtin builtin) {
  Courier courier(machine);
  std::vector<uint64_t> arguments(site.arguments.size());
  machine.active().for_each([&](uint32_t lane) {
    courier.collect(site.arguments, lane);
    for (size_t i = 0; i < arguments.size(); ++i) arguments[i] = courier.word(i);
    courier.hold(builtin(machine, lane, arguments));
    courier.deliver(site.results, lane);
  });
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

void decode_function_call(Decoder& in) {
  in.take(Modifier::Uni);
  const ptx::CallParts parts = split_call(in.instruction);
  const ptx::Function* callee =
      parts.callee->is(OperandKind::Function) ? &in.context.module.functions[parts.callee->id] : nullptr;
  CallSite site = describe_site(in, parts, callee);
  if (callee != nullptr && !callee->body) {
    const Builtin builtin = find_builtin(callee->name, parts.arguments.size());
    if (builtin == nullptr)
      throw Unsupported{fmt::format("'{}' is not defined in this module", callee->name)};
    in.emit([site, builtin](const Op&, Machine& machine) { call_builtin(machine, site, builtin); });
    return;
  }
  Program& program = in.context.program;
  const Slot address = in.source(*parts.callee, Type::B64);
  in.emit([index = program.calls.size()](const Op& op, Machine& machine) { call(op, machine, index); }).in = {
      address};
  site.resume = static_cast<uint32_t>(program.ops.size());
  program.calls.push_back(std::move(site));
}

void decode_alloca(Decoder& in) {
  constexpr uint64_t kDefaultAlignment = 8;
  const uint64_t alignment = in.operand_count() > 2 ? in.operand(2).constant().bits : kDefaultAlignment;
  if (!std::has_single_bit(alignment) || alignment > UINT32_MAX)
    throw Unsupported{"its alignment must be a power of two"};
  in.context.program.has_unbounded_stack = true;
  in.emit(
      [alignment, size = in.source(1), result = in.destination(in.operand(0))](const Op&, Machine& machine) {
        machine.active().for_each([&](uint32_t lane) {
          machine.registers.write(result, lane,
                                  grow_stack(machine, lane, machine.registers.read(size, lane), alignment));
        });
      });
}

void decode_stack_restore(Decoder& in) {
  in.emit([saved = in.source(0)](const Op&, Machine& machine) {
    machine.active().for_each([&](uint32_t lane) {
      const uint64_t top = machine.registers.read(saved, lane);
      if (top > machine.program.local_size)
        throw Fault{FindingKind::BadAccess, lane, fmt::format("{:#x} is not a saved stack pointer", top)};
      machine.registers.write(machine.program.stack_top, lane, top);
    });
  });
}

}  // namespace

Op make_return(const FunctionContext& context) {
  if (context.is_kernel())
    return {.run = [](const Op&, Machine& machine) { machine.scheduler.exit(machine.active()); },
            .returns = true};
  return {.run =
              [&returns = context.routine.returns](const Op&, Machine& machine) {
                Courier courier(machine);
                Departures departures;
                machine.active().for_each([&](uint32_t lane) {
                  courier.collect(returns, lane);
                  const CallSite& site = pop_frame(machine, lane);
                  courier.deliver(site.results, lane);
                  departures.add(lane, site.resume);
                });
                departures.send(machine);
              },
          .returns = true};
}

void decode_call(Decoder& in) {
  in.context.program.moves_stack = true;
  switch (in.instruction.opcode) {
    case Opcode::Call: return decode_function_call(in);
    case Opcode::Alloca: return decode_alloca(in);
    case Opcode::Stackrestore: return decode_stack_restore(in);
    default:
      in.emit_lanes(in.destinations(in.operand(0)), {in.context.program.stack_top},
                    [](Lane& x) { return x.a; });
  }
}

}  // namespace kernspect::exec
