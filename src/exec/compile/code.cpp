#include "exec/compile/code.hpp"

#include "base/text.hpp"

namespace kernspect::jit {

std::string Element::name() const {
  if (!is_float) return fmt::format("i{}", bits);
  if (bits == 16) return "half";
  return bits == 32 ? "float" : "double";
}

void Code::add(fmt::string_view format, fmt::format_args args) {
  text_ += ' ';
  text_ += fmt::vformat(format, args);
  text_ += '\n';
}

std::string Code::new_name() {
  return fmt::format("v{}", names_++);
}

std::string Code::variable(const std::string& type) {
  std::string name = "%" + new_name();
  declarations_ += fmt::format("  {} = alloca {}\n", name, type);
  clearings_ += fmt::format("  store {} zeroinitializer, ptr {}\n", type, name);
  return name;
}

void Code::start_block(const std::string& name) {
  block_ = name;
  text_ += name + ":\n";
}

void Code::jump(const std::string& target) {
  statement("br label %{}", target);
}

void Code::branch(const std::string& condition, const std::string& yes, const std::string& no, Odds odds) {
  constexpr std::array kWeights = {"", ", !prof !{!\"branch_weights\", i32 100000, i32 1}",
                                   ", !prof !{!\"branch_weights\", i32 1, i32 100000}"};
  statement("br i1 {}, label %{}, label %{}{}", condition, yes, no, kWeights[static_cast<size_t>(odds)]);
}

std::string Code::phi(const std::string& type, const std::vector<Arrival>& arrivals) {
  std::vector<std::string> pairs;
  for (const Arrival& arrival : arrivals)
    pairs.push_back(fmt::format("[{}, %{}]", arrival.value, arrival.block));
  return value("phi {} {}", type, join(pairs, ", "));
}

void Code::when(const std::string& condition, const std::function<void()>& body, Odds odds) {
  const std::string inside = new_name();
  const std::string after = new_name();
  branch(condition, inside, after, odds);
  start_block(inside);
  body();
  jump(after);
  start_block(after);
}

Names Code::choose(const std::string& condition, const std::string& type, const std::function<Names()>& yes,
                   const std::function<Names()>& no) {
  const std::array starts = {new_name(), new_name()};
  const std::string after = new_name();
  branch(condition, starts[0], starts[1]);
  std::array<Names, 2> results;
  std::array<std::string, 2> ends;
  for (size_t way = 0; way < starts.size(); ++way) {
    start_block(starts[way]);
    results[way] = way == 0 ? yes() : no();
    ends[way] = block_;
    jump(after);
  }
  start_block(after);
  results[1].resize(results[0].size(), "zeroinitializer");
  Names merged;
  for (size_t i = 0; i < results[0].size(); ++i)
    merged.push_back(phi(type, {{results[0][i], ends[0]}, {results[1][i], ends[1]}}));
  return merged;
}

void Code::for_each_lane(const Lanes& lanes, const std::function<void(const std::string&)>& body) {
  if (width == 1) return when(lanes.bits, [&body] { body("0"); });
  const std::string is_idle = value("icmp eq i64 {}, 0", lanes.wide);
  const std::string before = block_;
  const std::string loop = new_name();
  const std::string latch = new_name();
  const std::string after = new_name();
  const std::string rest = "%" + new_name();
  branch(is_idle, after, loop);
  start_block(loop);
  const std::string left = phi("i64", {{lanes.wide, before}, {rest, latch}});
  body(value("call i64 @llvm.cttz.i64(i64 {}, i1 true)", left));
  jump(latch);
  start_block(latch);
  statement("{} = and i64 {}, {}", rest, left, value("sub i64 {}, 1", left));
  branch(value("icmp eq i64 {}, 0", rest), after, loop);
  start_block(after);
}

std::string Code::vector_of(Element type) const {
  return fmt::format("<{} x {}>", width, type.name());
}

// A plain `bitcast` would say this, but LLVM 19 handles it badly. With AVX-512 it never finishes if it meets
// the casts of two integers and of their `xor`, so empty assembly on each side hides the cast from its
// rewriting. Elsewhere it may build the vector a lane at a time, so there each lane tests its own bit of a
// copy.
std::string Code::spread_bits(const std::string& bits) {
  if (width == 1) return value("bitcast i1 {} to <1 x i1>", bits);
  if (vectors == Vectors::Avx512) {
    const auto hidden = [this](const std::string& type, const std::string& operand, std::string_view place) {
      return value(R"(call {0} asm "", "={1},0"({0} {2}) nounwind willreturn memory(none))", type, place,
                   operand);
    };
    const std::string cast =
        value("bitcast {} {} to {}", mask_type(), hidden(mask_type(), bits, "r"), vector_of({1}));
    return hidden(vector_of({1}), cast, "^Yk");
  }
  const std::string type = vector_of({32});
  const std::string one = value("insertelement {} poison, i32 {}, i32 0", type, resize(bits, width, 32));
  const std::string copies = value("shufflevector {0} {1}, {0} poison, {0} zeroinitializer", type, one);
  Names shifts;
  for (uint32_t lane = 0; lane < width; ++lane) shifts.push_back(fmt::format("i32 {}", 31 - lane));
  return value("icmp slt {} {}, zeroinitializer", type,
               value("shl {} {}, <{}>", type, copies, join(shifts, ", ")));
}

Lanes Code::lanes_of(const std::string& bits) {
  Lanes lanes{bits, spread_bits(bits), resize(bits, width, 64), "0"};
  if (width > 1) lanes.lowest = value("call i64 @llvm.cttz.i64(i64 {}, i1 false)", lanes.wide);
  return lanes;
}

std::string Code::advance(const std::string& pointer, const std::string& bytes) {
  return value("getelementptr i8, ptr {}, i64 {}", pointer, bytes);
}

std::string Code::advance(const std::string& pointer, uint64_t bytes) {
  return bytes == 0 ? pointer : advance(pointer, std::to_string(bytes));
}

std::string Code::resize(const std::string& scalar, uint32_t from, uint32_t to) {
  return from == to ? scalar : value("{} i{} {} to i{}", to < from ? "trunc" : "zext", from, scalar, to);
}

std::string Code::both(const std::string& a, const std::string& b) {
  if (a == kTrue || a == b) return b;
  return b == kTrue ? a : value("and i1 {}, {}", a, b);
}

}  // namespace kernspect::jit
