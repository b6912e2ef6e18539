#include "exec/lower/decoder.hpp"

#include <cfenv>

#include "exec/state/machine.hpp"

namespace kernspect::exec {
namespace {

using ptx::Modifier;
using ptx::Operand;
using ptx::OperandKind;
using ptx::Space;
using ptx::Special;
using ptx::Type;

int host_rounding(Rounding rounding) {
  if (rounding == Rounding::TowardZero) return FE_TOWARDZERO;
  return rounding == Rounding::Down ? FE_DOWNWARD : FE_UPWARD;
}

void run_lanes(const Op& op, Machine& machine, const LaneFunction& compute) {
  const Registers& registers = machine.registers;
  const size_t count = op.in.size();
  machine.active().for_each([&](uint32_t lane) {
    Lane values;
    if (count > 0) values.a = registers.read(op.in[0], lane);
    if (count > 1) values.b = registers.read(op.in[1], lane);
    if (count > 2) values.c = registers.read(op.in[2], lane);
    if (count > 3) values.d = registers.read(op.in[3], lane);
    registers.write(op.out[0], lane, compute(values));
    if (op.out.size() > 1) registers.write(op.out[1], lane, values.second);
  });
}

// The clocks count their own readings, so that runs repeat exactly and a timed loop still ends.
void read_clock(const Op& op, Machine& machine, uint32_t shift) {
  constexpr uint64_t kTicksPerReading = 1000;
  machine.clock += kTicksPerReading;
  machine.note_poll();
  machine.active().for_each(
      [&](uint32_t lane) { machine.registers.write(op.out[0], lane, machine.clock >> shift); });
}

}  // namespace

std::optional<uint64_t> FunctionContext::address_of(const Operand& variable) const {
  const bool is_own = variable.is(OperandKind::Local);
  if (is_own && is_kernel() && variable.id < kernel.parameters.size())
    return kParameterWindow + kernel.parameters[variable.id].offset.value_or(0);
  const ptx::Variable& declared = variable_of(module, routine.body, variable);
  if (declared.range) return std::nullopt;
  const std::optional<uint64_t> address = variables.address_of(declared, is_own ? routine.name : "");
  program.uses_variables |= address.has_value();
  return address;
}

Decoder::Decoder(FunctionContext& function, const ptx::Instruction& source, std::vector<Op>& ops)
    : context(function), instruction(source), ops_(ops), left_(source.modifiers) {
  take(ptx::ModifierGroup::Hint);
}

std::optional<size_t> Decoder::take_one(std::initializer_list<Modifier> choices) {
  for (size_t i = 0; i < choices.size(); ++i) {
    if (take(std::data(choices)[i])) return i;
  }
  return std::nullopt;
}

size_t Decoder::require_one(std::initializer_list<Modifier> choices) {
  const std::optional<size_t> choice = take_one(choices);
  if (!choice) throw Unsupported{"it lacks a modifier that it needs"};
  return *choice;
}

std::optional<Rounding> Decoder::take_rounding() {
  const std::optional<size_t> choice = take_one({Modifier::Rn, Modifier::Rz, Modifier::Rm, Modifier::Rp});
  return choice ? std::optional(static_cast<Rounding>(*choice)) : std::nullopt;
}

void Decoder::finish() {
  if (!left_.empty()) throw Unsupported{"one of its modifiers is not supported"};
}

const Operand& Decoder::operand(size_t index) const {
  if (index >= operand_count()) throw Unsupported{"it lacks an operand"};
  return instruction.operands[index];
}

Slot Decoder::sum(Slot base, int64_t offset, Width width) {
  if (offset == 0 && base.width == width) return base;
  const Slot result = context.rows.add(width);
  emit_lanes({result}, {base}, [offset](Lane& x) { return x.a + static_cast<uint64_t>(offset); });
  return result;
}

Slot Decoder::special(const Operand& value) {
  const auto which = static_cast<Special>(value.id);
  const bool is_of_cluster = which >= Special::ClusterId && which <= Special::ClusterNctaid;
  if (is_of_cluster || which > Special::Environment)
    throw Unsupported{"it reads a special register that is not supported"};
  // NVIDIA does not document these. Its OpenCL compiler reads offsets from the first six, which are 0 in our
  // launches, and the size of the launch from later ones, for which 0 would be wrong.
  constexpr int64_t kEnvironmentOffsets = 6;
  if (which == Special::Environment && value.value >= kEnvironmentOffsets)
    throw Unsupported{fmt::format("it reads %envreg{}, whose value only NVIDIA's driver knows", value.value)};
  if (which < Special::Clock || which > Special::GlobalTimerHi)
    return context.rows.special(which, static_cast<uint32_t>(value.value));
  const uint32_t shift = which == Special::ClockHi || which == Special::GlobalTimerHi ? 32 : 0;
  const Slot result = context.rows.add(Width::Long);
  emit([shift](const Op& op, Machine& machine) { read_clock(op, machine, shift); }).out = {result};
  return result;
}

Address Decoder::place_of(const Operand& variable) {
  const ptx::Variable& declared = variable_of(context.module, context.routine.body, variable);
  const auto at = [&](Width width, uint64_t base) {
    return Address{context.rows.constant(width, 0),
                   static_cast<int64_t>(base + static_cast<uint64_t>(variable.value)), declared.space};
  };
  if (const std::optional<uint64_t> address = context.address_of(variable)) return at(Width::Long, *address);
  const bool is_own = variable.is(OperandKind::Local);
  if (is_own && (declared.space == Space::Local || declared.space == Space::Param)) {
    Address address = at(Width::Word, context.frame_offsets[variable.id]);
    if (!context.is_kernel()) address.base = context.program.frame;
    address.space = Space::Local;
    return address;
  }
  const auto shared = context.shared.offsets.find(declared.position.offset);
  if (shared != context.shared.offsets.end() && !declared.range) return at(Width::Word, shared->second);
  throw Unsupported{
      fmt::format("'{}' is {}", declared.name,
                  declared.is_extern ? "defined in another module; link it first" : "not plain memory")};
}

// In `array[index]` the index counts elements.
Address Decoder::place_of_element(const Operand& indexed) {
  const Operand& array = indexed.elements.back();
  if (indexed.elements.size() != 2 || !indexed.elements[0].is(OperandKind::Register))
    throw Unsupported{"its index has a form that is not supported"};
  const ptx::Variable& declared = variable_of(context.module, context.routine.body, array);
  const uint64_t stride = uint64_t{bytes_of(declared.type)} * declared.vector_size;
  const Type index_type = context.routine.body.registers[indexed.elements[0].id].type;
  const Slot index = source(indexed.elements[0], index_type);
  Address address = place_of(array);
  const Slot start = std::exchange(address.base, context.rows.add(address.base.width));
  emit_lanes({address.base}, {start, index}, [stride, type = IntegerType::of(index_type)](Lane& x) {
    return x.a + static_cast<uint64_t>(type.value(x.b)) * stride;
  });
  return address;
}

Slot Decoder::source(const Operand& value, Type type) {
  const Width width = width_of(type);
  switch (value.kind) {
    case OperandKind::Register: {
      Slot slot = context.slots.slot_of(value.id);
      if (!value.selector.is_whole() || (value.is_negated && slot.width != Width::Predicate)) break;
      slot.is_negated = value.is_negated;
      return sum(slot, value.value, slot.width);
    }
    case OperandKind::Constant: {
      const ptx::Constant constant = value.constant();
      if (type == Type::F16 && constant.is_float())
        return context.rows.constant(width, kF16.encode(constant.as_double()));
      return context.rows.constant(type == Type::None ? Width::Long : width, constant.bits_as(type));
    }
    case OperandKind::Special: return special(value);
    case OperandKind::Function:
      return context.rows.constant(Width::Long, function_address(context.module.functions[value.id].name));
    case OperandKind::Local:
    case OperandKind::Global: {
      const Address place = place_of(value);
      if (place.base.width == Width::Long && width != Width::Long && type != Type::None)
        throw Unsupported{"this address needs 64 bits"};
      const Width wanted = type == Type::None ? Width::Long : width;
      if (place.base.row == context.program.frame.row) return sum(place.base, place.offset, wanted);
      return context.rows.constant(wanted, static_cast<uint64_t>(place.offset));
    }
    case OperandKind::Indexed: {
      const Address place = place_of_element(value);
      if (place.base.width == Width::Long && width != Width::Long)
        throw Unsupported{"this address needs 64 bits"};
      return sum(place.base, place.offset, width);
    }
    case OperandKind::Vector:
      if (value.elements.size() == 1) return source(value.elements[0], type);
      break;
    default: break;
  }
  throw Unsupported{"one of its operands has a form that is not supported"};
}

std::vector<Slot> Decoder::sources(const Operand& vector, Type type) {
  std::vector<Slot> slots;
  for (const Operand& part : vector.parts())
    slots.push_back(part.is(OperandKind::Sink) ? context.rows.sink() : source(part, type));
  return slots;
}

Slot Decoder::destination(const Operand& target) {
  if (target.is(OperandKind::Sink)) return context.rows.sink();
  if (target.is(OperandKind::Vector) && target.elements.size() == 1) return destination(target.elements[0]);
  if (!target.is_plain_register()) throw Unsupported{"its result has a form that is not supported"};
  return context.slots.slot_of(target.id);
}

std::vector<Slot> Decoder::destinations(const Operand& vector) {
  std::vector<Slot> slots;
  for (const Operand& part : vector.parts()) slots.push_back(destination(part));
  return slots;
}

Address Decoder::address(const Operand& brackets, Space space) {
  Address place = place_in(brackets, space);
  if (has_short_addresses(place.space) || place.space == Space::Param) return place;
  place.origin = static_cast<uint32_t>(context.program.origins.size());
  context.program.origins.push_back(context.origins[&instruction - context.routine.body.instructions.data()]);
  return place;
}

Address Decoder::place_in(const Operand& brackets, Space space) {
  if (!brackets.is(OperandKind::Address) || brackets.elements.size() != 1)
    throw Unsupported{"its address has a form that is not supported"};
  if (space == Space::ClusterShared || space == Space::Tex)
    throw Unsupported{"clusters and textures are out of its scope"};
  const Operand& base = brackets.elements[0];
  if (base.is(OperandKind::Register)) return {context.slots.slot_of(base.id), base.value, space};
  if (base.is(OperandKind::Local) || base.is(OperandKind::Global)) return place_of(base);
  if (base.is(OperandKind::Indexed)) return place_of_element(base);
  return {source(base, Type::B64), 0, space};
}

Location Decoder::location(const Operand& passed, Type type) {
  if (passed.is(OperandKind::Local)) {
    const ptx::Variable& variable = context.routine.body.variables[passed.id];
    const bool is_in_frame = variable.space == Space::Param &&
                             !(context.is_kernel() && passed.id < context.kernel.parameters.size());
    if (!is_in_frame) throw Unsupported{fmt::format("'{}' cannot be passed to a function", variable.name)};
    return {.frame_offset = context.frame_offsets[passed.id], .size = variable.size};
  }
  const Operand& first = passed.parts().front();
  const uint64_t part_size = first.is(OperandKind::Register)
                                 ? bytes_of(context.routine.body.registers[first.id].type)
                                 : sizeof(uint64_t);
  if (part_size > sizeof(uint64_t)) throw Unsupported{"a .b128 register cannot be passed to a function"};
  return {.slots = sources(passed, type), .size = part_size * passed.parts().size()};
}

Op& Decoder::emit(Handler run) {
  Op& op = ops_.emplace_back();
  op.run = std::move(run);
  op.source = &instruction;
  if (instruction.guard) {
    op.guard = context.slots.slot_of(instruction.guard->predicate);
    op.guard->is_negated = instruction.guard->is_negated;
  }
  return op;
}

Op& Decoder::emit(Handler run, const Address& address) {
  Op& op = emit(std::move(run));
  op.in = {address.base};
  op.offset = address.offset;
  op.space = address.space;
  op.origin = address.origin;
  return op;
}

Op& Decoder::emit_lanes(std::vector<Slot> out, std::vector<Slot> in, LaneFunction compute,
                        Rounding rounding) {
  if (out.empty() || out.size() > 2 || in.size() > 4) throw Unsupported{"it has too many operands"};
  Op& op = emit([compute = std::move(compute), rounding](const Op& self, Machine& machine) {
    if (rounding != Rounding::NearestEven) std::fesetround(host_rounding(rounding));
    run_lanes(self, machine, compute);
    if (rounding != Rounding::NearestEven) std::fesetround(FE_TONEAREST);
  });
  op.out = std::move(out);
  op.in = std::move(in);
  return op;
}

Op& Decoder::emit_lanes(LaneFunction compute, Rounding rounding) {
  std::vector<Slot> in;
  for (size_t i = 1; i < operand_count(); ++i) in.push_back(source(i));
  return emit_lanes(destinations(operand(0)), std::move(in), std::move(compute), rounding);
}

Op& Decoder::emit_collective(Collective collective) {
  Op& op = emit(
      [](const Op& self, Machine& machine) { machine.waits.arrive_at_collective(self, machine.active()); });
  op.collective = std::make_shared<const Collective>(std::move(collective));
  return op;
}

}  // namespace kernspect::exec
