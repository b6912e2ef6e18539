// Shuffles, votes and reductions. The region has already made sure that no member of the warp is missing.
#include "exec/compile/frame.hpp"
#include "exec/compile/lower/lower.hpp"
#include "exec/ir/shuffle.hpp"

namespace kernspect::jit {
namespace {

using exec::kWarpSize;

Value shown_value(Step& step, uint32_t bits) {
  const std::optional<exec::Slot> value = step.op.collective.value_or(exec::Collective{}).value;
  if (!value) throw Unsupported{};
  return resize(step.writer.read(*value), bits);
}

// Returns the members that each lane names and that are here. The forms without .sync take all lanes that are
// here.
Value members_of(Step& step, const Lanes& active) {
  Value present = make_uniform(step.code, 32, active.bits);
  const std::optional<exec::Slot> members = step.op.collective.value_or(exec::Collective{}).members;
  if (!step.take(Modifier::Sync) || !members) return present;
  return resize(step.writer.read(*members), 32) & present;
}

Value permute(Step& step, const Value& values, const Value& sources) {
  Code& code = step.code;
  if (sources.is_uniform())
    return make_uniform(code, 32, in_lane(values, code.resize(sources.scalar(), 32, 64)));
  if (step.layout.vectors != Vectors::Avx512) {
    const std::string table = code.advance(kFrame, offsetof(Frame, offsets));
    code.statement("store {}, ptr {}, align 32", values.typed(), table);
    return lane_by_lane(sources, sources, [&](const std::string& source, const std::string&) {
      return code.value("load i32, ptr {}", code.value("getelementptr i32, ptr {}, i32 {}", table, source));
    });
  }
  const auto half = [&](uint32_t first) {
    return code.value("call <16 x i32> @llvm.vector.extract.v16i32.v32i32({}, i64 {})", values.typed(),
                      first);
  };
  const std::array table = {half(0), half(kWarpSize / 2)};
  return by_sixteen({sources}, [&](const Names& parts) {
    return code.value("call <16 x i32> @llvm.x86.avx512.vpermi2var.d.512(<16 x i32> {}, {}, <16 x i32> {})",
                      table[0], parts[0], table[1]);
  });
}

// Gives the values, and whether each lane's source is in range.
std::pair<Value, Value> shuffle_by_constants(Modifier mode, const Value& values, uint32_t b, uint32_t c) {
  Code& code = *values.code;
  const auto source_of = [&](uint32_t lane) { return exec::shuffle_source(mode, lane, b, c); };
  const Value fits = make_table(code, 1, [&](uint32_t lane) { return source_of(lane).fits; });
  bool is_broadcast = true;
  for (uint32_t lane = 1; lane < kWarpSize; ++lane) is_broadcast &= source_of(lane).lane == source_of(0).lane;
  if (is_broadcast) return {make_uniform(code, 32, in_lane(values, std::to_string(source_of(0).lane))), fits};
  const Value sources = make_table(code, 32, [&](uint32_t lane) { return source_of(lane).lane; });
  return {{&code, {32}, code.value("shufflevector {0}, {0}, {1}", values.typed(), sources.typed())}, fits};
}

std::pair<Value, Value> shuffle_by_registers(Step& step, Modifier mode, const Value& values, const Value& b,
                                             const Value& c) {
  const Value distance = b & 31;
  if (mode == Modifier::Idx && c.constant == 31)
    return {permute(step, values, distance), make_constant(step.code, 1, 1)};
  const Value own = make_line(step.code, 32, {{1, 0}, "0"});
  const Value segment = c >> 8 & 31;
  const Value bound = (own & segment) | (c & 31 & ~segment);
  Value source = (own & segment) | (distance & ~segment);
  if (mode == Modifier::Up) source = own - distance;
  if (mode == Modifier::Down) source = own + distance;
  if (mode == Modifier::Bfly) source = own ^ distance;
  const Value fits = compare(mode == Modifier::Up ? "sge" : "sle", source, bound);
  return {permute(step, values, select(fits, source, own)), fits};
}

void lower_shuffle(Step& step, const Lanes& active) {
  const std::initializer_list<Modifier> modes = {Modifier::Up, Modifier::Down, Modifier::Bfly, Modifier::Idx};
  const Modifier mode = std::data(modes)[step.take_one(modes).value_or(0)];
  step.take(Modifier::Sync);
  // A lane that is not here shows zero, as in the interpreter.
  const Value shown = shown_value(step, 32);
  const Value values = select({&step.code, {1}, active.vector}, shown, shown.integer(0));
  const Value b = step.source(0, 32);
  const Value c = step.source(1, 32);
  const auto [result, fits] = b.constant && c.constant
                                  ? shuffle_by_constants(mode, values, static_cast<uint32_t>(*b.constant),
                                                         static_cast<uint32_t>(*c.constant))
                                  : shuffle_by_registers(step, mode, values, b, c);
  step.result(result);
  if (step.op.out.size() > 1) step.result(fits, 1);
}

void lower_vote(Step& step, const Lanes& active) {
  const Value members = members_of(step, active);
  const Value ayes = make_uniform(step.code, 32, lanes_where(shown_value(step, 1))) & members;
  if (step.take(Modifier::Ballot)) return step.result(ayes);
  const Value are_all = compare("eq", ayes, members);
  const Value are_none = compare("eq", ayes, ayes.integer(0));
  if (step.take(Modifier::All)) return step.result(are_all);
  if (step.take(Modifier::Any)) return step.result(~are_none);
  step.take(Modifier::Uni);
  step.result(are_all | are_none);
}

// Compiled code handles only the case in which all lanes name the same members, so that there is one result.
void lower_reduction(Step& step, const Lanes& active) {
  const Type type = step.instruction.type();
  constexpr std::array kNames = {"add", "or", "xor", "and", "min", "max"};
  const size_t choice =
      step.take_one({Modifier::Add, Modifier::Or, Modifier::Xor, Modifier::And, Modifier::Min, Modifier::Max})
          .value_or(0);
  if (is_float(type)) throw Unsupported{};
  std::string name = kNames[choice];
  uint64_t neutral = name == "and" || name == "min" ? UINT32_MAX : 0;
  if (name == "min" || name == "max") {
    name = (is_signed(type) ? "s" : "u") + name;
    if (is_signed(type)) neutral ^= uint64_t{1} << 31;
  }
  step.avoid(compare("ne", members_of(step, active), make_uniform(step.code, 32, active.bits)));
  const Value shown = shown_value(step, 32);
  const Value values = select({&step.code, {1}, active.vector}, shown, shown.integer(neutral));
  const Value all = make_uniform(
      step.code, 32, step.code.value("call i32 @llvm.vector.reduce.{}.v32i32({})", name, values.typed()));
  // What the interpreter gives in its place need not be uniform.
  step.result(all.as_vector());
}

}  // namespace

void lower_warp(Step& step) {
  if (step.code.width != kWarpSize) throw Unsupported{};
  const Lanes active = step.active();
  switch (step.instruction.opcode) {
    case Opcode::Shfl: return lower_shuffle(step, active);
    case Opcode::Vote: return lower_vote(step, active);
    case Opcode::Redux: return lower_reduction(step, active);
    case Opcode::Activemask: return step.result(make_uniform(step.code, 32, active.bits));
    case Opcode::BarWarp: step.take(Modifier::Sync); return;  // Being here together is all that it asks.
    default: throw Unsupported{};
  }
}

}  // namespace kernspect::jit
