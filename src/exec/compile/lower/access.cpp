#include "exec/compile/lower/access.hpp"

namespace kernspect::jit {
namespace {

Value read_base(Step& step) {
  return step.source(0, exec::has_short_addresses(step.op.space) ? 32 : 64);
}

bool is_same_kind(const ptx::Instruction& a, const ptx::Instruction& b) {
  return a.opcode == b.opcode && a.type() == b.type() && a.vector_size == b.vector_size;
}

}  // namespace

AccessWriter::AccessWriter(Step& step, uint32_t size)
    : step_(step), code_(step.code), size_(size), number_(step.writer.accesses++), base_(read_base(step)) {
  if (!std::has_single_bit(size) || size > kLargestAccess) throw Unsupported{};
  lanes_ = code_.value("zext i{} {} to i64", code_.width, step.guard ? lanes_where(*step.guard) : kLaneBits);
  lowest_ = kFirstLane;
  if (!step.guard) return;
  is_idle_ = code_.value("icmp eq i64 {}, 0", lanes_);
  lowest_ = code_.value("call i64 @llvm.cttz.i64(i64 {}, i1 false)", lanes_);
}

std::optional<uint64_t> AccessWriter::stride() const {
  return base_.line && step_.op.space != Space::Local ? std::optional(base_.line->stride) : std::nullopt;
}

AccessWriter::Window AccessWriter::load_window() {
  const auto field = [this](std::string_view type, size_t offset) {
    return code_.value("load {}, ptr {}", type,
                       code_.advance("%windows", number_ * sizeof(exec::Window) + offset));
  };
  return {field("i64", offsetof(exec::Window, start)), field("i64", offsetof(exec::Window, size)),
          field("ptr", offsetof(exec::Window, host))};
}

// An unrolled loop loads at many small offsets from one register, and one check serves them all.
std::vector<const exec::Op*> AccessWriter::find_neighbours() const {
  constexpr int64_t kNear = 1 << 16;
  const exec::Op& own = step_.op;
  const auto changes_base = [&own](const exec::Op& op) {
    return std::ranges::count(op.out, own.in[0].row, &exec::Slot::row) != 0;
  };
  const auto is_plain = [](const exec::Op& op) {
    return !op.guard && op.offset > -kNear && op.offset < kNear;
  };
  std::vector<const exec::Op*> found;
  if (!is_plain(own) || changes_base(own)) return found;
  for (const exec::Op& op : step_.later) {
    if (is_same_kind(*op.source, *own.source) && op.space == own.space && op.in[0].row == own.in[0].row &&
        is_plain(op) && (op.offset - own.offset) % size_ == 0) {
      found.push_back(&op);
    }
    if (changes_base(op)) break;
  }
  return found;
}

std::string AccessWriter::widen(const std::string& address) {
  return base_.type.bits == 64 ? address : code_.value("zext i32 {} to i64", address);
}

void AccessWriter::require_inside(const std::string& condition,
                                  const std::function<std::string()>& first_address) {
  // An address that was computed from a doubtful value must not count as a use of its buffer.
  step_.writer.settle();
  step_.writer.require(code_.value("or i1 {}, {}", condition, is_idle_), Stop::OutsideWindow, [&] {
    code_.statement("store i32 {}, ptr {}", number_, code_.advance("%frame", offsetof(Frame, access)));
    const std::string address = first_address();
    code_.statement("store i64 {}, ptr {}", address, code_.advance("%frame", offsetof(Frame, address)));
  });
}

std::string AccessWriter::check_line() {
  SegmentWriter& writer = step_.writer;
  if (const auto known = writer.checked.find(&step_.op); known != writer.checked.end())
    return code_.advance(known->second.pointer, std::to_string(step_.op.offset - known->second.offset));

  const std::vector<const exec::Op*> neighbours = find_neighbours();
  int64_t least = step_.op.offset;
  int64_t most = least;
  for (const exec::Op* op : neighbours) {
    least = std::min(least, op->offset);
    most = std::max(most, op->offset);
  }

  const Line& line = *base_.line;
  writer.require(line.holds, Stop::WrongGuess);
  const std::string skipped = code_.value("mul i64 {}, {}", lowest_, line.stride);
  const std::string lane_zero = code_.value("add i64 {}, {}", widen(line.start), least);
  std::string first = code_.value("add i64 {}, {}", lane_zero, skipped);
  if (base_.type.bits == 32) first = code_.value("and i64 {}, {}", first, UINT32_MAX);

  const std::string unused = code_.value("call i64 @llvm.ctlz.i64(i64 {}, i1 false)", lanes_);
  const std::string last = code_.value("mul i64 {}, {}", code_.value("sub i64 63, {}", unused), line.stride);
  const std::string length =
      code_.value("add i64 {}, {}", code_.value("sub i64 {}, {}", last, skipped), most - least + size_);

  const Window window = load_window();
  const std::string offset = code_.value("sub i64 {}, {}", first, window.start);
  const std::string starts_inside = code_.value("icmp ult i64 {}, {}", offset, window.size);
  const std::string ends_inside =
      code_.value("icmp ule i64 {}, {}", code_.value("add i64 {}, {}", offset, length), window.size);
  const std::string is_aligned =
      code_.value("icmp eq i64 {}, 0", code_.value("and i64 {}, {}", first, size_ - 1));
  require_inside(code_.both(code_.both(starts_inside, ends_inside), is_aligned), [&] { return first; });

  const std::string pointer = code_.advance(window.host, code_.value("sub i64 {}, {}", offset, skipped));
  for (const exec::Op* op : neighbours) writer.checked[op] = {pointer, least};
  const std::string own = code_.advance(pointer, std::to_string(step_.op.offset - least));
  return code_.value("select i1 {}, ptr %frame, ptr {}", is_idle_, own);
}

// Each lane has a local memory of its own, which ends at the top of its stack. So there is no window, and
// what is out of bounds goes to the interpreter.
std::function<std::string(const std::string&)> AccessWriter::check_local() {
  const Value offsets = base_ + base_.integer(static_cast<uint64_t>(step_.op.offset));
  const Value top = step_.writer.read(step_.writer.layout.stack_top);
  const Value is_bad = compare("uge", offsets, top) | compare("ult", top - offsets, top.integer(size_)) |
                       compare("ne", offsets & (size_ - 1), offsets.integer(0));
  step_.writer.avoid(step_.guard ? is_bad & *step_.guard : is_bad);
  step_.writer.settle();

  const std::string table = code_.advance("%frame", offsetof(Frame, offsets));
  code_.statement("store {}, ptr {}, align 32", offsets.typed(), table);
  const std::string all = code_.value("load ptr, ptr {}", code_.advance("%frame", offsetof(Frame, local)));
  return [this, table, all](const std::string& lane) {
    const std::string entry = code_.value("getelementptr i32, ptr {}, i64 {}", table, lane);
    const std::string in_block = code_.value("add i64 %at, {}", lane);
    const std::string own =
        code_.advance(all, code_.value("mul i64 {}, {}", in_block, step_.writer.layout.local_stride));
    return code_.advance(own, widen(code_.value("load i32, ptr {}", entry)));
  };
}

void AccessWriter::note_poll() {
  const auto merge = [this](std::string_view how, size_t field, const std::string& value) {
    const std::string place = code_.advance("%frame", field);
    code_.statement("store i64 {}, ptr {}",
                    code_.value("{} i64 {}, {}", how, code_.value("load i64, ptr {}", place), value), place);
  };
  merge("or", offsetof(Frame, has_polled), lanes_);
  if (exec::has_short_addresses(step_.op.space)) return;
  const auto first_of = [this](const Value& value) {
    const std::string scalar = code_.value("extractelement {}, i64 {}", value.typed(), kFirstLane);
    return value.type.bits == 64 ? scalar : code_.value("zext i{} {} to i64", value.type.bits, scalar);
  };
  const std::string address = base_.line ? base_.line->start : first_of(base_);
  const std::string seen =
      code_.value("add i64 {}, {}", address, first_of(step_.writer.read(step_.op.out[0])));
  merge("add", offsetof(Frame, seen), code_.value("select i1 {}, i64 0, i64 {}", is_idle_, seen));
}

// Checks every lane, and returns their offsets in the window.
Value AccessWriter::check_offsets(const Window& window) {
  const uint32_t bits = base_.type.bits;
  const auto for_all = [&](const std::string& scalar) {
    return resize(make_uniform(code_, 64, scalar), bits);
  };
  const Value addresses = base_ + base_.integer(static_cast<uint64_t>(step_.op.offset));
  const Value offsets = addresses - for_all(window.start);
  const Value is_outside =
      compare("ugt", offsets, for_all(code_.value("sub i64 {}, {}", window.size, size_)));
  const Value is_bad = is_outside | compare("ne", addresses & (size_ - 1), offsets.integer(0));
  const std::string are_good = nowhere(step_.guard ? is_bad & *step_.guard : is_bad);
  require_inside(code_.both(are_good, code_.value("icmp uge i64 {}, {}", window.size, size_)),
                 [&] { return widen(code_.value("extractelement {}, i64 {}", addresses.typed(), lowest_)); });
  return offsets;
}

// Lanes that take no part read the window's first bytes, which costs less than branching round them.
Value AccessWriter::gather() {
  const Window window = load_window();
  const Value offsets = check_offsets(window);
  const Value running{&code_, {1}, kRunning};
  const Value safe = select(step_.guard ? running & *step_.guard : running, offsets, offsets.integer(0));
  const std::string host = code_.value("select i1 {}, ptr %frame, ptr {}", is_idle_, window.host);
  const std::string pointers = code_.value("getelementptr i8, ptr {}, {}", host, safe.typed());
  const Element type{size_ * 8};
  return {&code_, type,
          code_.value("call {0} @llvm.masked.gather.v{1}i{2}.v{1}p0(<{1} x ptr> {3}, i32 1, <{1} x i1> splat "
                      "(i1 1), {0} poison)",
                      code_.vector_of(type), code_.width, type.bits, pointers)};
}

std::function<std::string(const std::string&)> AccessWriter::check_each() {
  if (step_.op.space == Space::Local) return check_local();
  const uint32_t bits = base_.type.bits;
  const Window window = load_window();
  const Value offsets = check_offsets(window);
  const std::string table = code_.advance("%frame", offsetof(Frame, offsets));
  code_.statement("store {}, ptr {}, align 32", offsets.typed(), table);
  return [this, bits, table, host = window.host](const std::string& lane) {
    const std::string entry = code_.value("getelementptr i{}, ptr {}, i64 {}", bits, table, lane);
    return code_.advance(host, widen(code_.value("load i{}, ptr {}", bits, entry)));
  };
}

void AccessWriter::for_each_lane(const std::function<void(const std::string&)>& body) {
  const std::string before = code_.block();
  const std::string loop = code_.new_name();
  const std::string after = code_.new_name();
  const std::string rest = "%" + code_.new_name();
  code_.statement("br i1 {}, label %{}, label %{}", is_idle_, after, loop);
  code_.start_block(loop);
  const std::string left = code_.value("phi i64 [{}, %{}], [{}, %{}]", lanes_, before, rest, loop);
  body(code_.value("call i64 @llvm.cttz.i64(i64 {}, i1 true)", left));
  code_.statement("{} = and i64 {}, {}", rest, left, code_.value("sub i64 {}, 1", left));
  code_.statement("br i1 {}, label %{}, label %{}", code_.value("icmp eq i64 {}, 0", rest), after, loop);
  code_.start_block(after);
}

}  // namespace kernspect::jit
