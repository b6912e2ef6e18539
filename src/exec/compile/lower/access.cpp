#include "exec/compile/lower/access.hpp"

#include "exec/compile/frame.hpp"

namespace kernspect::jit {
namespace {

bool is_same_kind(const ptx::Instruction& a, const ptx::Instruction& b) {
  return a.opcode == b.opcode && a.type() == b.type() && a.vector_size == b.vector_size;
}

// Loads a field of the frame that is set before the first region runs, so that LLVM may load it once.
std::string load_setting(Code& code, std::string_view type, size_t offset) {
  return code.value("load {}, ptr {}, !invariant.load !{{}}", type, code.advance(kFrame, offset));
}

std::string highest_of(Code& code, const Lanes& lanes) {
  return code.value("xor i64 63, {}", code.value("call i64 @llvm.ctlz.i64(i64 {}, i1 true)", lanes.wide));
}

}  // namespace

std::function<std::string(const std::string&)> Scattered::stage(size_t table) const {
  Code& code = *offsets.code;
  const std::string element = offsets.type.name();
  const std::string staged =
      code.advance(kFrame, offsetof(Frame, offsets) + table * sizeof(Frame::offsets[0]));
  if (!offsets.line) code.statement("store {}, ptr {}, align 32", offsets.typed(), staged);
  return [&code, element, staged, all = *this](const std::string& lane) {
    std::string offset;
    if (const std::optional<Line>& line = all.offsets.line) {
      const std::string step = code.value("mul {} {}, {}", element,
                                          code.resize(lane, 64, all.offsets.type.bits), line->shape.stride);
      offset = code.value("add {} {}, {}", element, line->start, step);
    } else {
      offset = code.value("load {}, ptr {}", element,
                          code.value("getelementptr {}, ptr {}, i64 {}", element, staged, lane));
    }
    return code.value("getelementptr [{} x i8], ptr {}, {} {}", 1U << all.shift, all.host, element, offset);
  };
}

AccessWriter::AccessWriter(Step& step, const exec::Address& address, Lanes lanes)
    : step_(step),
      code_(step.code),
      address_(address),
      size_(access_size(step.op)),
      shift_(std::countr_zero(size_)),
      base_(resize(step.writer.read(address.base), exec::has_short_addresses(address.space) ? 32 : 64)),
      stack_top_(step.writer.read(step.writer.plan.program.stack_top)),
      lanes_(std::move(lanes)) {
  if (!std::has_single_bit(size_) || size_ > kLargestAccess) throw Unsupported{};
}

AccessWriter::AccessWriter(Step& step) : AccessWriter(step, step.op.address(), step.active()) {}

bool AccessWriter::may_be_local() const {
  const exec::Program& program = step_.writer.plan.program;
  return address_.space == Space::Generic && program.origins[address_.origin].roots.empty() &&
         (program.moves_stack || program.kernel->frame_size != 0);
}

bool AccessWriter::has_even_steps() const {
  return base_.line && base_.line->shape.stride % size_ == 0;
}

bool AccessWriter::is_uniform() const {
  return base_.is_uniform() && address_.space != Space::Local && !may_be_local();
}

bool AccessWriter::is_consecutive() const {
  return base_.line && base_.line->shape.stride == size_ && address_.space != Space::Local;
}

void AccessWriter::widen(int64_t offset, uint32_t count) {
  address_.offset = offset;
  count_ = count;
}

// Its count leaves out the elements that are not followed by the rest of this access, and `further` more.
AccessWriter::Window AccessWriter::load_window(const std::string& further) {
  const auto field = [this](std::string_view type, size_t offset) {
    return code_.value("load {}, ptr {}", type,
                       code_.advance("%windows", address_.origin * sizeof(Elements) + offset));
  };
  Window window;
  if (address_.space == Space::Shared) {
    const std::string bytes =
        load_setting(code_, "i64", offsetof(Frame, shared) + offsetof(exec::Window, size));
    window = {"0", code_.value("lshr i64 {}, {}", bytes, shift_),
              load_setting(code_, "ptr", offsetof(Frame, shared) + offsetof(exec::Window, host))};
  } else {
    window = {field("i64", offsetof(Elements, start)), field("i64", offsetof(Elements, count)),
              field("ptr", offsetof(Elements, host))};
  }
  const std::string rest = code_.value("add i64 {}, {}", further, count_ - 1);
  window.count = code_.value("call i64 @llvm.usub.sat.i64(i64 {}, i64 {})", window.count, rest);
  return window;
}

std::vector<const exec::Op*> AccessWriter::find_neighbours() const {
  constexpr int64_t kNear = 1 << 16;
  const exec::Op& own = step_.op;
  const auto changes_base = [&own](const exec::Op& op) {
    return std::ranges::count(op.out, own.in[0].row, &exec::Slot::row) != 0;
  };
  const auto is_plain = [](const exec::Op& op) {
    return !op.guard && !op.from && op.offset > -kNear && op.offset < kNear;
  };
  std::vector<const exec::Op*> found;
  if (!is_plain(own) || changes_base(own) || may_be_local()) return found;
  for (const exec::Op& op : step_.later) {
    if (is_same_kind(*op.source, *own.source) && op.space == own.space && op.in[0].row == own.in[0].row &&
        is_plain(op) && (op.offset - own.offset) % size_ == 0) {
      found.push_back(&op);
    }
    if (changes_base(op)) break;
  }
  return found;
}

// Returns an i1 that is true if the lanes from `lowest` to `highest` are within the window. `offset` is that
// of lane 0 there, and `further` counts the elements that each lane has after its first.
std::string AccessWriter::is_in_window(const Line& line, const std::string& offset, int64_t further,
                                       const std::string& lowest, const std::string& highest) {
  const Shape& shape = line.shape;
  const std::string first =
      code_.value("add i64 {}, {}", offset, code_.value("mul i64 {}, {}", lowest, shape.stride));
  const std::string between =
      code_.value("mul i64 {}, {}", code_.value("sub i64 {}, {}", highest, lowest), shape.stride >> shift_);
  const Window window = load_window(code_.value("add i64 {}, {}", between, further));
  // Rotating takes the bits that must be zero to the top, so one comparison tests the alignment too.
  const std::string element =
      code_.value("call i64 @llvm.fshr.i64(i64 {0}, i64 {0}, i64 {1})", first, shift_);
  std::string is_inside = code_.value("icmp ult i64 {}, {}", element, window.count);
  if (!shape.may_wrap()) return is_inside;
  const std::string reach = code_.value("mul i32 {}, {}", code_.resize(highest, 64, 32), shape.narrow_stride);
  return code_.both(is_inside, code_.value("icmp ule i32 {}, {}", reach, line.room));
}

// Checks the accesses at the offsets from `least` to `most` at once. Returns where lane 0 would have the
// first of them.
std::string AccessWriter::check_line(const Line& line, int64_t least, int64_t most) {
  // Shared memory is so small that an address with its top bit set can only be just before it.
  std::string lane_zero = code_.value("add i{} {}, {}", base_.width(), line.start,
                                      base_.integer(static_cast<uint64_t>(least)).scalar());
  if (base_.width() == 32) lane_zero = code_.value("sext i32 {} to i64", lane_zero);
  const Window window = load_window("0");
  const std::string offset = code_.value("sub i64 {}, {}", lane_zero, window.start);
  const int64_t further = (most - least) >> shift_;

  // Mostly even the lanes that take no part are within the window, and then it does not matter which those
  // are.
  const std::string are_all_inside =
      is_in_window(line, offset, further, "0", std::to_string(code_.width - 1));
  if (line.shape.is_uniform()) {
    step_.writer.require(are_all_inside);
  } else {
    const auto check_exactly = [&] {
      step_.writer.require(is_in_window(line, offset, further, lanes_.lowest, highest_of(code_, lanes_)));
    };
    code_.when(code_.value("xor i1 {}, true", are_all_inside), check_exactly, Odds::Unlikely);
  }
  return code_.advance(window.host, offset);
}

// Requires: has_even_steps().
std::string AccessWriter::check_own_line() {
  Operands& writer = step_.writer;
  if (count_ > 1) return check_line(base_.line.value_or(Line{}), address_.offset, address_.offset);
  if (const auto known = writer.checked.find(&step_.op); known != writer.checked.end())
    return code_.advance(known->second.pointer,
                         static_cast<uint64_t>(address_.offset - known->second.offset));
  const std::vector<const exec::Op*> neighbours = find_neighbours();
  int64_t least = address_.offset;
  int64_t most = least;
  for (const exec::Op* op : neighbours) {
    least = std::min(least, op->offset);
    most = std::max(most, op->offset);
  }
  const std::string pointer = check_line(base_.line.value_or(Line{}), least, most);
  for (const exec::Op* op : neighbours) writer.checked[op] = {pointer, least};
  return code_.advance(pointer, static_cast<uint64_t>(address_.offset - least));
}

// Later blocks usually want what follows this one's, in more streams than the hardware keeps track of.
// It goes only to the second cache, since rows of a matrix often share a set of the first.
std::string AccessWriter::prefetch_after(const std::string& host) {
  constexpr uint64_t kLeastDistance = 256;
  if (address_.space == Space::Shared || step_.writer.checked.contains(&step_.op)) return host;
  const uint64_t distance = std::max(uint64_t{3} * step_.layout.block.x * size_, kLeastDistance);
  for (uint64_t at = 0; at < uint64_t{code_.width} * size_; at += exec::kCacheLineBytes)
    code_.statement("call void @llvm.prefetch.p0(ptr {}, i32 0, i32 1, i32 1)",
                    code_.advance(host, distance + at));
  return host;
}

// Each lane has a local memory of its own, which ends at the top of its stack. So there is no window.
Scattered AccessWriter::check_local(const Value& offsets) {
  const Value top = resize(stack_top_, offsets.type.bits);
  const Value is_bad = compare("uge", offsets, top) |
                       compare("ult", top - offsets, top.integer(uint64_t{size_} * count_)) |
                       compare("ne", offsets & (size_ - 1), offsets.integer(0));
  step_.writer.require(nowhere(is_bad, lanes_));
  const uint64_t stride = step_.layout.local_stride;
  const std::string host = code_.advance(load_setting(code_, "ptr", offsetof(Frame, local)),
                                         code_.value("mul i64 {}, {}", kFirstLane, stride));
  return {host, resize(offsets, 32) + make_line(code_, 32, {{code_.width == 1 ? 0 : stride, 0}, "0"})};
}

// The window is turned into a range of indices, so that the lanes are compared in 32 bits.
Scattered AccessWriter::check_indexed(const Indexed& indexed) {
  const auto extreme = [this](std::string_view which, const std::string& a, int64_t b) {
    return code_.value("call i64 @llvm.{}.i64(i64 {}, i64 {})", which, a, b);
  };
  const Window window = load_window("0");
  const std::string address = code_.value("add i64 {}, {}", indexed.base, address_.offset);
  const std::string zero =
      code_.value("sub i64 {}, {}", address, window.start);  // where index 0 is in the window
  const std::string below = code_.value("sub i64 0, {}", code_.value("ashr i64 {}, {}", zero, indexed.shift));
  const std::string last_byte =
      code_.value("sub i64 {}, 1", code_.value("shl i64 {}, {}", window.count, shift_));
  const std::string above = code_.value("sub i64 {}, {}", last_byte, zero);
  const std::string lowest = extreme("smax", below, indexed.is_signed ? INT32_MIN : 0);
  const std::string highest =
      extreme("smin", code_.value("ashr i64 {}, {}", above, indexed.shift), INT32_MAX);
  step_.writer.require(code_.value("icmp sle i64 {}, {}", lowest, highest));
  step_.writer.require(code_.value("icmp eq i64 {}, 0", code_.value("and i64 {}, {}", address, size_ - 1)));

  const Value indices{&code_, {32}, indexed.index};
  const Value first = make_uniform(code_, 32, code_.resize(lowest, 64, 32));
  const Value last = make_uniform(code_, 32, code_.resize(highest, 64, 32));
  step_.writer.require(nowhere(compare("ugt", indices - first, last - first), lanes_));
  return {code_.advance(window.host, zero), indices, indexed.shift};
}

Scattered AccessWriter::check_in_window() {
  if (has_even_steps())
    return {check_own_line(), make_line(code_, 32, {{base_.shape().value_or(Shape{}).stride, 0}, "0"})};
  if (base_.indexed && 1U << base_.indexed->shift >= size_) return check_indexed(*base_.indexed);
  const Window window = load_window("0");
  const auto for_all = [&](const std::string& scalar) {
    return resize(make_uniform(code_, 64, scalar), base_.width());
  };
  const Value offsets =
      (base_ + (base_.integer(static_cast<uint64_t>(address_.offset)) - for_all(window.start))).as_vector();
  const Value elements = call("fshr", {offsets, offsets, offsets.integer(shift_)});
  step_.writer.require(nowhere(compare("uge", elements, for_all(window.count)), lanes_));
  return {window.host, offsets};
}

Scattered AccessWriter::check_each() {
  if (address_.space != Space::Local) return check_in_window();
  return check_local(base_ + base_.integer(static_cast<uint64_t>(address_.offset)));
}

// Lane 0 gives the line, whether it runs or not. If it has some other address, the general way is taken.
Names AccessWriter::if_on_line(uint64_t stride, const std::string& type,
                               const std::function<Names(const std::string&)>& yes,
                               const std::function<Names()>& no) {
  std::string holds;
  if (const std::optional<Indexed>& indexed = base_.indexed) {
    if (stride % (uint64_t{1} << indexed->shift) != 0) return no();
    const Value indices{&code_, {32}, indexed->index};
    const Value line = make_line(code_, 32, {{stride >> indexed->shift}, in_lane(indices, "0")});
    holds = nowhere(compare("ne", indices, line), lanes_);
    const Value wide =
        make_uniform(code_, 64, indexed->base) + (resize(line, 64, indexed->is_signed) << indexed->shift);
    return code_.choose(
        holds, type,
        [&] { return yes(check_line(wide.line.value_or(Line{}), address_.offset, address_.offset)); }, no);
  }
  const Line line{{stride}, in_lane(base_, "0")};
  holds = nowhere(compare("ne", base_, make_line(code_, base_.type.bits, line)), lanes_);
  return code_.choose(
      holds, type, [&] { return yes(check_line(line, address_.offset, address_.offset)); }, no);
}

Names AccessWriter::dispatch_in_window(const std::string& type, const Patterns& patterns) {
  const auto consecutive = [&](const std::string& host) {
    return patterns.consecutive(prefetch_after(host));
  };
  const auto scattered = [&] { return patterns.scattered(check_in_window()); };
  if (base_.is_uniform()) return patterns.uniform(check_own_line());
  if (base_.line) return base_.line->shape.stride == size_ ? consecutive(check_own_line()) : scattered();
  return if_on_line(size_, type, consecutive, [&] {
    return type.empty() ? scattered() : if_on_line(0, type, patterns.uniform, scattered);
  });
}

Names AccessWriter::dispatch(const std::string& type, const Patterns& patterns) {
  const auto local = [&](const Value& offsets) {
    const Scattered places = check_local(offsets);
    return code_.width == 1 ? patterns.uniform(places.stage()("0")) : patterns.scattered(places);
  };
  const Value offset = base_.integer(static_cast<uint64_t>(address_.offset));
  if (address_.space == Space::Local) return local(base_ + offset);
  if (!may_be_local()) return dispatch_in_window(type, patterns);
  const Value in_local = base_ + (offset - base_.integer(exec::kLocalWindow));
  const std::string is_local =
      code_.value("icmp ult i64 {}, {}", in_lane(in_local, lanes_.lowest), exec::kWindowReach);
  return code_.choose(
      is_local, type, [&] { return local(in_local); }, [&] { return dispatch_in_window(type, patterns); });
}

void AccessWriter::note_poll(const std::string& seen) {
  const std::string first = base_.line ? base_.line->start : in_lane(base_, lanes_.lowest);
  const std::string address =
      code_.value("add i64 {}, {}", code_.resize(first, base_.type.bits, 64), address_.offset);
  const std::string place = code_.value("add i64 {}, {}", address, seen);
  step_.writer.note_poll(place);
  code_.statement("store i64 1, ptr {}", code_.advance(kFrame, offsetof(Frame, has_polled)));
  if (exec::has_short_addresses(address_.space)) return;
  const std::string digest = code_.advance(kFrame, offsetof(Frame, seen));
  code_.statement("store i64 {}, ptr {}",
                  code_.value("add i64 {}, {}", code_.value("load i64, ptr {}", digest), place), digest);
}

Names unless_idle(Step& step, const Lanes& lanes, const std::string& type,
                  const std::function<Names()>& access) {
  if (lanes.bits == step.code.running.bits) return access();
  return step.code.choose(step.code.value("icmp ne i64 {}, 0", lanes.wide), type, access,
                          [] { return Names{}; });
}

}  // namespace kernspect::jit
