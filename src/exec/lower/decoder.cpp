#include "exec/lower/decoder.hpp"
#include "exec/memory/addresses.hpp"

namespace kernspect::exec {

namespace {

using ptx::Special;

Type unsigned_of(Type type) {
  return ptx::find_type(fmt::format(".u{}", bits_of(type))).value_or(Type::U32);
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
    : context(function), instruction(source), ops_(ops) {}

const Operand& Decoder::operand(size_t index) const {
  if (index >= operand_count()) throw Unsupported{"it lacks an operand"};
  return instruction.operands[index];
}

// Adds an operation that computes part of an operand, such as the sum in `%r1+4`, into a new row.
Op& Decoder::compute(Opcode opcode, std::array<Type, 2> types, Width width, std::vector<Slot> in) {
  Instruction& made = context.program.made_instructions.emplace_back();
  made.opcode = opcode;
  made.types = {types[0], types[1]};
  made.type_count = types[1] == Type::None ? 1 : 2;
  if (opcode == Opcode::Mad) made.modifiers.add(Modifier::Lo);
  std::tie(made.text, made.position, made.source) =
      std::tie(instruction.text, instruction.position, instruction.source);
  Op& op = emit({context.rows.add(width)}, std::move(in));
  op.source = &made;
  op.is_extra = true;
  return op;
}

Slot Decoder::sum(Slot base, int64_t offset, Width width) {
  if (offset == 0 && base.width == width) return base;
  const Slot addend = context.rows.constant(Width::Long, static_cast<uint64_t>(offset));
  return compute(Opcode::Add, {width == Width::Long ? Type::U64 : Type::U32}, width, {base, addend}).out[0];
}

// Adds the start of the block's own shared memory to a shared address, or with -1 takes it off.
Slot Decoder::add_rank(Slot address, int64_t times, Width width) {
  const Slot step = context.rows.constant(Width::Word, static_cast<uint64_t>(times) << kRankShift);
  const Slot rank = context.rows.special(Special::ClusterCtaRank, 0);
  const Slot moved = compute(Opcode::Mad, {Type::U32}, Width::Word, {rank, step, address}).out[0];
  return width == Width::Long ? compute(Opcode::Cvt, {Type::U64, Type::U32}, width, {moved}).out[0] : moved;
}

Slot Decoder::special(const Operand& value) {
  const auto which = static_cast<Special>(value.id);
  if (which == Special::Counter || which == Special::Counter64 || which == Special::CurrentGraph)
    throw Unsupported{"it reads a special register that is not supported"};
  if (which == Special::ClusterId) {
    const auto axis = static_cast<uint32_t>(value.value);
    return compute(Opcode::Div, {Type::U32}, Width::Word,
                   {context.rows.special(Special::Ctaid, axis),
                    context.rows.special(Special::ClusterNctaid, axis)})
        .out[0];
  }
  // NVIDIA does not document these. Its OpenCL compiler reads offsets from the first six, which are 0 in our
  // launches, and the size of the launch from later ones, for which 0 would be wrong.
  constexpr int64_t kEnvironmentOffsets = 6;
  if (which == Special::Environment && value.value >= kEnvironmentOffsets)
    throw Unsupported{fmt::format("it reads %envreg{}, whose value only NVIDIA's driver knows", value.value)};
  if (which < Special::Clock || which > Special::GlobalTimerHi)
    return context.rows.special(which, static_cast<uint32_t>(value.value));
  Op& reading = compute(Opcode::Mov, {Type::U64}, Width::Long, {});
  reading.clock = which;
  reading.polls = true;
  return reading.out[0];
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
  const Slot wide =
      compute(Opcode::Cvt, {Type::U64, is_signed(index_type) ? index_type : unsigned_of(index_type)},
              Width::Long, {index})
          .out[0];
  const Slot step = context.rows.constant(Width::Long, stride);
  address.base = compute(Opcode::Mad, {Type::U64}, address.base.width, {wide, step, address.base}).out[0];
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
      if (place.base.width == Width::Long && width != Width::Long && type != Type::None) {
        if (place.space != Space::Param || bits_of(type) != 32)
          throw Unsupported{"this address needs 64 bits"};
        return context.rows.constant(
            width, static_cast<uint64_t>(place.offset) - kParameterWindow + kShortParameters);
      }
      const Width wanted = type == Type::None ? Width::Long : width;
      if (place.base.row == context.program.frame.row) return sum(place.base, place.offset, wanted);
      if (place.space == Space::Shared && context.program.has_clusters)
        return add_rank(context.rows.constant(Width::Word, static_cast<uint64_t>(place.offset)), 1, wanted);
      return context.rows.constant(wanted, static_cast<uint64_t>(place.offset));
    }
    case OperandKind::Indexed: {
      const Address place = place_of_element(value);
      if (place.base.width == Width::Long && width != Width::Long)
        throw Unsupported{"this address needs 64 bits"};
      const Slot address = sum(place.base, place.offset, width);
      return place.space == Space::Shared && context.program.has_clusters ? add_rank(address, 1, width)
                                                                          : address;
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
    slots.push_back(part.is(OperandKind::Sink) ? context.program.sink : source(part, type));
  return slots;
}

Slot Decoder::destination(const Operand& target) {
  if (target.is(OperandKind::Sink)) return context.program.sink;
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
  if (!has_short_addresses(place.space)) place.origin = add_origin(place.space);
  return place;
}

uint32_t Decoder::add_origin(Space space) {
  const size_t index = &instruction - context.routine.body.instructions.data();
  context.program.origins.push_back(space == Space::Param ? Origin{} : context.origins[index]);
  return static_cast<uint32_t>(context.program.origins.size() - 1);
}

Slot Decoder::address_value(const Operand& brackets) {
  if (brackets.elements.empty()) throw Unsupported{"its address has a form that is not supported"};
  return source(brackets.elements[0], Type::B64);
}

Address Decoder::place_in(const Operand& brackets, Space space) {
  if (!brackets.is(OperandKind::Address) || brackets.elements.size() != 1)
    throw Unsupported{"its address has a form that is not supported"};
  if (space == Space::Tex) throw Unsupported{"the texture state space is not supported"};
  if (space == Space::ClusterShared && !context.program.has_clusters) space = Space::Shared;
  const Operand& base = brackets.elements[0];
  if (base.is(OperandKind::Register)) {
    const Slot held = context.slots.slot_of(base.id);
    const bool has_rank = space == Space::Shared && context.program.has_clusters;
    return {has_rank ? add_rank(held, -1, Width::Word) : held, base.value, space};
  }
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

Op& Decoder::emit(std::vector<Slot> out, std::vector<Slot> in) {
  Op& op = ops_.emplace_back(Op{.source = &instruction, .out = std::move(out), .in = std::move(in)});
  if (instruction.guard) {
    op.guard = context.slots.slot_of(instruction.guard->predicate);
    op.guard->is_negated = instruction.guard->is_negated;
  }
  return op;
}

Op& Decoder::emit_plain() {
  std::vector<Slot> in;
  for (size_t i = 1; i < operand_count(); ++i) in.push_back(source(i));
  return emit(destinations(operand(0)), std::move(in));
}

Op& Decoder::emit_access(size_t index, std::vector<Slot> out, const std::vector<Slot>& values) {
  const Address place = address(operand(index), instruction.space());
  Op& op = emit(std::move(out), {place.base});
  op.in.insert(op.in.end(), values.begin(), values.end());
  op.offset = place.offset;
  op.space = place.space;
  op.origin = place.origin;
  if (!context.arrays.empty())
    op.arrays = context.arrays[&instruction - context.routine.body.instructions.data()];
  return op;
}

}  // namespace kernspect::exec
