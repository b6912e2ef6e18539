// Keeping every register's value for every block would take too much memory, and is rarely needed. A compiler
// writes most registers once, or uses them within one block. So only the frame, and the registers that are
// written twice and outlive a block, are kept for each block. All other registers share one table.
#include "ptx/analysis/follow.hpp"

#include <algorithm>
#include <bit>

#include "ptx/analysis/arithmetic.hpp"
#include "ptx/analysis/element_types.hpp"
#include "ptx/analysis/memory_model.hpp"

namespace kernspect::ptx {
namespace {

// At most this many values are kept for all the blocks of a function together. Further registers go into the
// shared table, which is less precise but still sound.
constexpr size_t kMostStateValues = size_t{1} << 21;

// A call that is nested deeper than this is treated as unknown code, to which its arguments escape.
constexpr size_t kDeepestCall = 64;

// After this many steps, every further call is treated as unknown code.
constexpr uint64_t kStepsForCalls = 5'000'000;

// After this many steps the analysis gives up on the kernel, and its answer is "unknown".
constexpr uint64_t kStepsInAll = 200'000'000;

struct TooLarge {};

// The facts about one function that are the same at every call of it.
struct Plan {
  static constexpr uint32_t kTemporary = UINT32_MAX;   // a write replaces the value
  static constexpr uint32_t kShared = UINT32_MAX - 1;  // a write widens the value

  explicit Plan(const ParsedFunction& parsed) : body(parsed.body), flow(parsed.flow), elements(parsed.body) {
    const std::vector<bool> is_temporary = find_temporaries(body, flow);
    const std::vector<uint32_t> writes = count_writes(body);
    for (size_t id = 0; id < body.registers.size(); ++id) {
      const bool has_room = (state_size + 1) * flow.blocks.size() <= kMostStateValues;
      const bool varies = writes[id] > 1 && body.registers[id].type != Type::Pred && has_room;
      const uint32_t unplaced = is_temporary[id] ? kTemporary : kShared;
      place.push_back(varies && !is_temporary[id] ? static_cast<uint32_t>(state_size++) : unplaced);
    }
  }

  const Body& body;
  const ControlFlow& flow;
  ElementTypes elements;
  std::vector<uint32_t> place;  // each register's index in State::registers, or kTemporary or kShared
  size_t state_size = 0;
};

struct State {
  bool is_reached = false;
  std::vector<Value> registers;
  FrameMemory frame;
};

// What all activations for one kernel share.
struct Context {
  Bodies& bodies;
  Evidence& evidence;
  MemoryModel memory;
  std::map<uint32_t, Plan> plans = {};
  std::vector<uint32_t> call_stack = {};
  uint64_t steps = 0;
};

// Interprets one call of one function.
class Activation {
 public:
  Activation(Context& context, uint32_t function, FrameMemory frame)
      : context_(context),
        evidence_(context.evidence),
        origins_(evidence_.origins),
        memory_(context.memory),
        function_(function),
        plan_(context.plans.try_emplace(function, context.bodies.get(function)).first->second),
        shared_(plan_.place.size(), Value::unset()),
        state_{true, std::vector(plan_.state_size, Value::unset()), std::move(frame)} {}

  // Interprets the blocks until nothing changes, and leaves `state_` as it is when the function returns.
  void run() {
    context_.call_stack.push_back(function_);
    std::vector<State> entries(plan_.flow.blocks.size());
    entries[0] = state_;
    do {
      has_changed_ = false;
      for (const uint32_t block : plan_.flow.order) run_block(block, entries);
    } while (has_changed_ && plan_.flow.has_loop);
    if (entries.back().is_reached) state_ = std::move(entries.back());
    context_.call_stack.pop_back();
  }

 private:
  void run_block(uint32_t index, std::vector<State>& entries) {
    const BasicBlock& block = plan_.flow.blocks[index];
    state_ = entries[index];
    context_.steps += block.end - block.begin + (state_.registers.size() + state_.frame.size()) / 8;
    if (context_.steps > kStepsInAll) throw TooLarge();
    for (uint32_t i = block.begin; i < block.end; ++i) execute(plan_.body.instructions[i]);
    for (const uint32_t successor : block.successors) flow_into(entries[successor]);
    if (!plan_.flow.has_loop && index != plan_.flow.exit()) entries[index] = {};
  }

  void flow_into(State& entry) {
    if (!entry.is_reached) {
      entry = state_;
      has_changed_ = true;
      return;
    }
    for (size_t i = 0; i < entry.registers.size(); ++i)
      has_changed_ |= widen(origins_, entry.registers[i], state_.registers[i]);
    has_changed_ |= entry.frame.widen(origins_, state_.frame);
  }

  Value& register_value(uint32_t id) {
    return plan_.place[id] < Plan::kShared ? state_.registers[plan_.place[id]] : shared_[id];
  }

  void write_register(uint32_t id, const Value& value, bool is_sure) {
    Value& held = register_value(id);
    if (plan_.body.registers[id].type == Type::Pred) return;
    if (plan_.place[id] == Plan::kShared) {
      has_changed_ |= widen(origins_, held, value);
    } else {
      held = is_sure ? value : join(origins_, held, value);
    }
  }

  // Writes `value` to each register of `operand`. The registers of a vector each get only a piece of it. If
  // the write is not `is_sure`, as under a guard, the old value may remain.
  void write(const Operand& operand, const Value& value, bool is_sure) {
    const bool splits = operand.is(OperandKind::Vector) && operand.elements.size() > 1;
    for_each_register(operand, [&](const Operand& part) {
      write_register(part.id, splits ? as_partial(value) : value, is_sure);
    });
  }

  Origin box_of(const Operand& variable) const {
    const Function& function = context_.bodies.module().functions[function_];
    if (function.is_kernel && variable.id < function.parameters.size())
      return {Origin::Kind::ParameterBox, variable.id};
    return {Origin::Kind::FrameBox, function_, variable.id};
  }

  static Value special_value(const Operand& operand) {
    const auto special = static_cast<Special>(operand.id);
    if (special != Special::Tid && special != Special::Ctaid) return {};
    if (operand.value != 0) return {.axes = kOtherAxes};
    return {.axes = special == Special::Tid ? kThreadX : kBlockX};
  }

  Value read_unshifted(const Operand& operand) {
    if (operand.is(OperandKind::Register)) {
      const Value& held = register_value(operand.id);
      return held.is_set ? held : Value{};
    }
    const bool is_in_frame =
        operand.is(OperandKind::Local) && (plan_.body.variables[operand.id].space == Space::Local ||
                                           plan_.body.variables[operand.id].space == Space::Param);
    return is_in_frame ? Value::based_on(origins_.only(box_of(operand)), true) : memory_.foreign_address();
  }

  Value read(const Operand& operand) {
    switch (operand.kind) {
      case OperandKind::Constant:
        return operand.is_integer() ? Value::constant(operand.constant().bits) : Value{};
      case OperandKind::Special: return special_value(operand);
      case OperandKind::Register:
      case OperandKind::Local:
      case OperandKind::Global:
      case OperandKind::Function: return shifted(read_unshifted(operand), operand.value);
      default: break;
    }
    if (operand.elements.empty()) return {};
    if (operand.elements.size() == 1) return read(operand.elements[0]);
    Value packed;
    for (const Operand& element : operand.elements) {
      const Value value = read(element);
      packed = mix(origins_, packed, operand.is(OperandKind::Vector) ? as_partial(value) : value);
    }
    // Two halves from elsewhere may well make an address.
    return packed.bases == 0 ? mix(origins_, packed, memory_.foreign(sizeof(uint64_t))) : packed;
  }

  Value shifted(const Value& value, int64_t bytes) {
    return bytes == 0 ? value : add(value, Value::constant(static_cast<uint64_t>(bytes)), evidence_);
  }

  void execute(const Instruction& instruction) {
    if (instruction.is_opaque()) return execute_opaque(instruction);
    switch (instruction.opcode) {
      case Opcode::Ld:
      case Opcode::Ldu: return execute_load(instruction);
      case Opcode::St: return execute_store(instruction);
      case Opcode::Cvta: return execute_cvta(instruction);
      case Opcode::Call: return execute_call(instruction);
      case Opcode::Alloca:
      case Opcode::Stacksave:
        return write(instruction.operands[0], memory_.foreign_address(), !instruction.guard);
      default: break;
    }
    const auto names_memory = [](const OperandRule& rule) { return rule.role >= Role::Handle; };
    if (std::ranges::any_of(instruction.info().operands, names_memory))
      return execute_other_access(instruction);
    if (instruction.operands.empty() || !writes_operand(instruction, 0)) return;
    sources_.clear();
    for (size_t i = 1; i < instruction.operands.size(); ++i)
      sources_.push_back(read(instruction.operands[i]));
    if (instruction.opcode == Opcode::Setp || instruction.opcode == Opcode::Set) note_comparison(instruction);
    if (evidence_.wants_operands) note_operands(instruction);
    write(instruction.operands[0], evaluate(instruction, sources_, evidence_), !instruction.guard);
  }

  // Records a comparison that depends on the arguments alone; see switches.hpp.
  void note_switch(const Instruction& instruction) {
    OriginSet words = 0;
    for (const Value& source : sources_) {
      if (source.axes != 0) return;
      words = origins_.unite(words, origins_.unite(source.bases, source.influences));
    }
    const auto is_argument = [](const Origin& origin) {
      return origin.kind == Origin::Kind::Slot || origin.kind == Origin::Kind::AnySlot;
    };
    if (words != 0 && std::ranges::all_of(origins_.members(words), is_argument))
      evidence_.add(evidence_.switches[instruction.position.offset], words);
  }

  void note_comparison(const Instruction& instruction) {
    note_switch(instruction);
    if (bytes_of(instruction.operand_type(1)) != sizeof(uint64_t)) return;
    for (const Value& source : sources_)
      evidence_.add(evidence_.compared, origins_.unite(source.bases, source.influences));
  }

  Evidence::Operands& operands_of(Type type) {
    if (!is_float(type)) return evidence_.of_integer_arithmetic;
    return type == Type::F64 ? evidence_.of_double_arithmetic : evidence_.of_float_arithmetic;
  }

  // Records which words of the parameters this instruction computes with, by its type. Moves and bitwise
  // operations say nothing of a type, since compilers use them for floats too.
  void note_operands(const Instruction& instruction) {
    constexpr std::array kArithmetic = {Opcode::Add, Opcode::Sub, Opcode::Mul, Opcode::Mad, Opcode::Fma,
                                        Opcode::Div, Opcode::Rem, Opcode::Cvt, Opcode::Setp};
    const bool is_arithmetic = std::ranges::count(kArithmetic, instruction.opcode) > 0;
    for (size_t i = 0; i < sources_.size(); ++i) {
      const Value& source = sources_[i];
      const Type type = instruction.operand_type(i + 1);
      Evidence::Operands& seen = operands_of(type);
      const bool computes = is_arithmetic && class_of(type) != TypeClass::Bits;
      if (instruction.opcode != Opcode::Mov)
        evidence_.add(seen.touched, origins_.unite(source.bases, source.influences));
      const bool is_as_loaded =
          !source.is_partial && source.influences == 0 && source.number == LowBits::exactly(0);
      // A load from the frame at an unknown offset has all that the frame holds as its bases.
      const bool is_one_value = origins_.members(source.bases).size() * sizeof(uint32_t) == bytes_of(type);
      const bool changes_kind =
          instruction.opcode != Opcode::Cvt || is_float(type) || is_float(instruction.type());
      if (computes && changes_kind && is_as_loaded && is_one_value) evidence_.add(seen.whole, source.bases);
    }
  }

  // We do not know what this instruction does, so everything that it names escapes.
  void execute_opaque(const Instruction& instruction) {
    for (const Operand& operand : instruction.operands) {
      const Value value = read(operand);
      evidence_.escape({.bases = origins_.unite(value.bases, value.subtracted == 0 ? value.influences : 0)});
    }
    for_each_written(instruction, [this](uint32_t id) {
      write_register(id, memory_.foreign(bytes_of(plan_.body.registers[id].type)), false);
    });
  }

  Value note_use(const Instruction& instruction, size_t index, Role role, Space space) {
    const Value address = read(instruction.operands[index]);
    if (!address.has_origins() || (space == Space::Param && address.is_address)) return address;
    const auto [entry, is_new] = evidence_.uses.try_emplace({instruction.position.offset, index});
    AddressUse& use = entry->second;
    if (is_new) {
      use.role = role;
      use.may_be_global = space == Space::Global || space == Space::Generic;
      use.size = access_size(instruction);
      use.is_shared_or_local = space == Space::Shared || space == Space::Local;
      if (is_access(role)) use.element = plan_.elements.of_access(instruction);
    }
    widen(origins_, use.address, address);
    return address;
  }

  static uint32_t access_size(const Instruction& instruction) {
    constexpr uint32_t kBulkAlignment = 16;
    if (instruction.opcode == Opcode::CpBulk || instruction.opcode == Opcode::CpReduce) return kBulkAlignment;
    if (instruction.opcode == Opcode::CpAsync)
      return std::bit_floor(static_cast<uint32_t>(instruction.operands[2].value));
    return bytes_of(instruction.type()) * instruction.vector_size;
  }

  void execute_load(const Instruction& instruction) {
    Value address = note_use(instruction, 1, Role::Load, instruction.space());
    const uint32_t size = bytes_of(instruction.type());
    for (const Operand& part : instruction.operands[0].parts()) {
      write(part, memory_.load(state_.frame, address, size), !instruction.guard);
      address = shifted(address, size);
    }
  }

  void execute_store(const Instruction& instruction) {
    Value address = note_use(instruction, 0, Role::Store, instruction.space());
    const uint32_t size = bytes_of(instruction.type());
    for (const Operand& part : instruction.operands[1].parts()) {
      memory_.store(state_.frame, address, size, read(part), !instruction.guard);
      address = shifted(address, size);
    }
  }

  void execute_cvta(const Instruction& instruction) {
    Value value = note_use(instruction, 1, Role::Address, instruction.space());
    if (value.bases == 0) {
      evidence_.escape({.bases = value.influences});
      value = mix(origins_, value, memory_.foreign_address());
    }
    value.is_address = true;
    value.is_partial = false;
    value.copy_of = 0;
    write(instruction.operands[0], value, !instruction.guard);
  }

  // Interprets an atomic, a copy, a matrix load or store, or a texture instruction.
  void execute_other_access(const Instruction& instruction) {
    size_t addresses = 0;
    for (size_t i = 0; i < instruction.operands.size(); ++i) {
      const Operand& operand = instruction.operands[i];
      const Role role = instruction.info().rule(i).role;
      if (role == Role::Write) continue;
      if (role == Role::Handle) {
        evidence_.count_as_number(read(operand.elements.empty() ? operand : operand.elements[0]));
      } else if (operand.is(OperandKind::Address)) {
        const Space space =
            instruction.spaces[instruction.spaces[1] == Space::Generic || addresses++ != 1 ? 0 : 1];
        const Value address = note_use(instruction, i, role == Role::Any ? Role::Modify : role, space);
        if (role != Role::Address) memory_.escape_boxes(address);
      } else if (instruction.opcode != Opcode::CpAsync) {  // whose other operands are sizes
        for (const Operand& part : operand.parts()) memory_.escape(read(part), bytes_of(instruction.type()));
      }
    }
    for_each_written(instruction, [&](uint32_t id) {
      write_register(id, memory_.foreign(bytes_of(plan_.body.registers[id].type)), !instruction.guard);
    });
  }

  bool can_enter(const Operand& callee, size_t argument_count) {
    if (!callee.is(OperandKind::Function)) return false;
    const Function& function = context_.bodies.module().functions[callee.id];
    const std::vector<uint32_t>& stack = context_.call_stack;
    return function.body && function.parameters.size() == argument_count && stack.size() < kDeepestCall &&
           context_.steps < kStepsForCalls && std::ranges::count(stack, callee.id) == 0 &&
           context_.bodies.get(callee.id).is_valid;
  }

  // Returns all that an argument or a result of a call holds, as one value.
  Value read_passed(const Operand& operand) {
    if (!operand.is(OperandKind::Local)) return read(operand);
    const auto size = static_cast<uint32_t>(plan_.body.variables[operand.id].size);
    if (box_of(operand).kind == Origin::Kind::ParameterBox)
      return memory_.load(state_.frame, as_partial(read(operand)), size);
    return state_.frame.load(origins_, box_of(operand), 0, size).value_or(Value{});
  }

  void write_passed(const Operand& operand, const Value& value, bool is_sure) {
    if (!operand.is(OperandKind::Local)) return write(operand, value, is_sure);
    memory_.store(state_.frame, read(operand), static_cast<uint32_t>(plan_.body.variables[operand.id].size),
                  value, is_sure);
  }

  // Passes an argument or a result from `sent`, in `sender`, to `own`.
  // Requires: this activation has a copy of the sender's frame memory.
  void receive(const Operand& own, Activation& sender, const Operand& sent, bool is_sure) {
    const bool are_boxes = own.is(OperandKind::Local) && sent.is(OperandKind::Local) &&
                           sender.box_of(sent).kind == Origin::Kind::FrameBox;
    if (are_boxes) {
      memory_.copy(state_.frame, sender.box_of(sent), box_of(own));
    } else {
      write_passed(own, sender.read_passed(sent), is_sure);
    }
  }

  void execute_call(const Instruction& instruction) {
    const CallParts call = split_call(instruction);
    const bool passes_origins = std::ranges::any_of(
        call.arguments, [this](const Operand& argument) { return read_passed(argument).has_origins(); });
    // A callee that is given nothing of ours matters only if it is small enough to return an index.
    constexpr size_t kSmallCallee = 32;
    const bool enters =
        can_enter(*call.callee, call.arguments.size()) &&
        (passes_origins || context_.bodies.get(call.callee->id).body.instructions.size() <= kSmallCallee);
    if (enters) return enter(instruction, call);
    for (const Operand& argument : call.arguments) memory_.escape(read_passed(argument), sizeof(uint64_t));
    for (const Operand& result : call.results) {
      const uint64_t size =
          result.is(OperandKind::Local) ? plan_.body.variables[result.id].size : sizeof(uint64_t);
      write_passed(result, memory_.foreign(static_cast<uint32_t>(size)), !instruction.guard);
    }
  }

  void enter(const Instruction& instruction, const CallParts& call) {
    const FrameMemory skipped = instruction.guard ? state_.frame : FrameMemory();
    Activation callee(context_, call.callee->id, state_.frame);
    const Body& body = callee.plan_.body;
    for (size_t i = 0; i < call.arguments.size(); ++i) {
      callee.receive(body.parameters[i], *this, call.arguments[i], true);
    }
    callee.run();
    state_.frame = callee.state_.frame;
    for (size_t i = 0; i < call.results.size() && i < body.returns.size(); ++i) {
      receive(call.results[i], callee, body.returns[i], !instruction.guard);
    }
    state_.frame.forget_function(call.callee->id);
    if (instruction.guard) state_.frame.widen(origins_, skipped);
  }

  Context& context_;
  Evidence& evidence_;
  Origins& origins_;
  MemoryModel& memory_;
  uint32_t function_;
  const Plan& plan_;
  std::vector<Value> shared_;
  State state_;
  std::vector<Value> sources_;
  bool has_changed_ = false;
};

}  // namespace

std::optional<Evidence> follow_values(Bodies& bodies, uint32_t function, const Kernel& kernel,
                                      bool wants_operands) {
  // Registers of the module would pass values between functions unseen.
  if (bodies.module().has_registers && !bodies.module().functions[function].used_functions.empty())
    return std::nullopt;
  Evidence evidence;
  evidence.wants_operands = wants_operands;
  Context context{bodies, evidence, MemoryModel(kernel, evidence)};
  try {
    Activation(context, function, {}).run();
  } catch (const TooLarge&) {
    return std::nullopt;
  }
  context.memory.finish();
  return evidence;
}

}  // namespace kernspect::ptx
