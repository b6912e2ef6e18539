// Loads and stores. Neighbouring addresses are one vector access, and a shared address is one scalar access.
// Other loads of one value are a gather. The rest go lane by lane through the frame, in which they then lie
// as neighbours.
//
// Going lane by lane costs the same for 4 bytes as for 32. So where a thread loads the fields of a struct or
// the items of its own stretch of an array one by one, the first of those loads does them all.
#include "base/text.hpp"
#include "exec/compile/frame.hpp"
#include "exec/compile/lower/access.hpp"

namespace kernspect::jit {
namespace {

static_assert(offsetof(Frame, values) == 0);
constexpr const char* kStaged = kFrame;

constexpr size_t kMostFused = 8;

using HostOfLane = std::function<std::string(const std::string&)>;

class TransferWriter {
 public:
  explicit TransferWriter(Step& step)
      : step_(step),
        code_(step.code),
        is_load_(step.instruction.opcode != Opcode::St),
        is_ordered_(step.take(ptx::ModifierGroup::Order)),
        bits_(std::min(bits_of(step.instruction.type()), 64U)),
        count_(static_cast<uint32_t>(is_load_ ? step.op.out.size() : step.op.in.size() - 1)),
        access_(step) {}

  void load() {
    const std::vector<const exec::Op*> fused = fuse();
    const bool is_uniform = access_.is_uniform();
    const std::string type = is_uniform ? Element{bits_}.name() : code_.vector_of({bits_});
    const Patterns patterns = {[&](const std::string& host) {
                                 return fused.empty() ? separate(load_consecutive(host))
                                                      : load_overlapping(host);
                               },
                               [&](const std::string& host) { return load_uniform(host, is_uniform); },
                               [this](const Scattered& places) { return separate(load_scattered(places)); }};
    const Names loaded = unless_idle(step_, access_.lanes(), type, [&] {
      Names values = access_.dispatch(type, patterns);
      if (is_ordered_) order_load();
      return values;
    });
    for (uint32_t i = 0; i < count_; ++i) {
      const Value value =
          is_uniform ? make_uniform(code_, bits_, loaded[i]) : Value{&code_, {bits_}, loaded[i]};
      if (fused.empty() || fused[i] == &step_.op) {
        step_.result(value, fused.empty() ? i : 0, is_signed(step_.instruction.type()));
      } else {
        step_.writer.loaded.insert_or_assign(fused[i], value);
      }
    }
  }

  void store() {
    std::vector<Value> values;
    for (uint32_t i = 0; i < count_; ++i) values.push_back(step_.source(1 + i, bits_));
    step_.writer.settle();
    if (is_ordered_) code_.statement("fence release");
    const Patterns patterns = {
        [&](const std::string& host) { return store_consecutive(interleave(values), host); },
        [&](const std::string& host) { return store_last_lane(values, host); },
        [&](const Scattered& places) {
          store_whole(interleave(values), kStaged);
          copy_lanes(places.stage());
          return Names{};
        }};
    unless_idle(step_, access_.lanes(), "", [&] { return access_.dispatch("", patterns); });
  }

 private:
  uint32_t size() const { return bits_ / 8 * count_; }  // for each lane
  std::string whole_type() const { return fmt::format("<{} x i{}>", code_.width * count_, bits_); }

  // Takes in the later loads that fill the bytes around this one's. Returns them all in the order of their
  // addresses, or none.
  std::vector<const exec::Op*> fuse() {
    if (count_ != 1 || is_ordered_ || access_.is_uniform() || access_.is_consecutive()) return {};
    std::map<int64_t, const exec::Op*> by_offset = {{step_.op.offset, &step_.op}};
    for (const exec::Op* op : access_.find_neighbours()) {
      if (!op->polls && !step_.writer.loaded.contains(op)) by_offset.emplace(op->offset, op);
    }
    const int64_t step = size();
    const size_t most = std::min<size_t>(kLargestAccess / size(), kMostFused);
    for (size_t count = most; count > 1; count /= 2) {
      for (int64_t first = step_.op.offset; first > step_.op.offset - static_cast<int64_t>(count) * step;
           first -= step) {
        std::vector<const exec::Op*> run;
        for (int64_t at = first; run.size() < count && by_offset.contains(at); at += step)
          run.push_back(by_offset[at]);
        if (run.size() < count) continue;
        count_ = static_cast<uint32_t>(count);
        access_.widen(first, count_);
        return run;
      }
    }
    return {};
  }

  void order_load() {
    code_.statement("fence acquire");
    access_.note_poll("0");
  }

  Names load_uniform(std::string host, bool wants_scalars) {
    if (step_.op.is_indivisible) copy_one(kStaged, std::exchange(host, kStaged));
    Names values;
    for (uint32_t i = 0; i < count_; ++i) {
      const std::string scalar =
          code_.value("load i{}, ptr {}, align 1", bits_, code_.advance(host, i * bits_ / 8));
      values.push_back(wants_scalars ? scalar : make_uniform(code_, bits_, scalar).name());
    }
    return values;
  }

  // Serves fused loads whose lanes turn out to be only one element apart, as in a stencil.
  Names load_overlapping(const std::string& host) {
    const uint32_t count = std::exchange(count_, 1);
    Names values;
    for (uint32_t i = 0; i < count; ++i)
      values.push_back(load_consecutive(code_.advance(host, i * bits_ / 8)));
    count_ = count;
    return values;
  }

  // AVX2 has masks only for whole words, and its masked stores are slow on some CPUs.
  bool can_mask() const {
    const Vectors vectors = step_.layout.vectors;
    return count_ == 1 &&
           (vectors == Vectors::Avx512 || (vectors == Vectors::Avx2 && is_load_ && bits_ >= 32));
  }

  std::string mask() const { return code_.vector_of({1}) + " " + access_.lanes().vector; }
  std::string is_full() { return code_.value("icmp eq i{} {}, -1", code_.width, access_.lanes().bits); }

  std::string load_whole(const std::string& pointer) {
    return code_.value("load {}, ptr {}, align 1", whole_type(), pointer);
  }

  void store_whole(const std::string& whole, const std::string& pointer) {
    code_.statement("store {} {}, ptr {}, align 1", whole_type(), whole, pointer);
  }

  std::string load_consecutive(const std::string& host) {
    if (!can_mask()) return load_whole(stage_unless_full(host));
    return code_.value("call {0} @llvm.masked.load.v{1}i{2}.p0(ptr {3}, i32 1, {4}, {0} zeroinitializer)",
                       whole_type(), code_.width, bits_, host, mask());
  }

  // Returns where the whole vector can be loaded.
  std::string stage_unless_full(const std::string& host) {
    const auto stage = [&] {
      copy_lanes([&](const std::string& lane) { return at_lane(host, lane); });
      return Names{kStaged};
    };
    if (step_.op.is_indivisible) return stage().front();
    return code_.choose(is_full(), "ptr", [&] { return Names{host}; }, stage).front();
  }

  std::string load_scattered(const Scattered& places) {
    if (places.offsets.shape() == Shape{size(), 0}) return load_consecutive(places.host);
    if (step_.layout.vectors != Vectors::Avx512 || count_ != 1 || bits_ < 32) {
      copy_lanes(places.stage());
      return load_whole(kStaged);
    }
    const std::string pointers = code_.value("getelementptr [{} x i8], ptr {}, {}", 1U << places.shift,
                                             places.host, places.offsets.typed());
    return code_.value(
        "call {0} @llvm.masked.gather.v{1}i{2}.v{1}p0(<{1} x ptr> {3}, i32 1, {4}, {0} zeroinitializer)",
        whole_type(), code_.width, bits_, pointers, mask());
  }

  Names store_consecutive(const std::string& whole, const std::string& host) {
    if (can_mask()) {
      code_.statement("call void @llvm.masked.store.v{}i{}.p0({} {}, ptr {}, i32 1, {})", code_.width, bits_,
                      whole_type(), whole, host, mask());
      return {};
    }
    const std::string is_whole = step_.op.is_indivisible ? "false" : is_full();
    store_whole(whole, code_.value("select i1 {}, ptr {}, ptr {}", is_whole, host, kStaged));
    code_.when(code_.value("xor i1 {}, true", is_whole),
               [&] { copy_lanes([&](const std::string& lane) { return at_lane(host, lane); }); });
    return {};
  }

  // Lanes store in order, so the last one's value is what stays.
  Names store_last_lane(const std::vector<Value>& values, const std::string& host) {
    const std::string unused = code_.value("call i64 @llvm.ctlz.i64(i64 {}, i1 true)", access_.lanes().wide);
    const std::string last = code_.value("xor i64 63, {}", unused);
    const std::string to = step_.op.is_indivisible ? kStaged : host;
    for (uint32_t i = 0; i < count_; ++i) {
      const std::string scalar = in_lane(values[i], last);
      code_.statement("store i{} {}, ptr {}, align 1", bits_, scalar, code_.advance(to, i * bits_ / 8));
    }
    if (step_.op.is_indivisible) copy_one(host, kStaged);
    return {};
  }

  std::string at_lane(const std::string& pointer, const std::string& lane) {
    return code_.value("getelementptr [{} x i8], ptr {}, i64 {}", size(), pointer, lane);
  }

  // Copies the bytes of one lane. An indivisible access is made volatile, since LLVM never splits those.
  void copy_one(const std::string& to, const std::string& from) {
    const std::string type =
        size() <= 8 ? fmt::format("i{}", size() * 8) : fmt::format("<{} x i64>", size() / 8);
    const std::string_view kind = step_.op.is_indivisible ? "volatile " : "";
    const std::string value = code_.value("load {}{}, ptr {}, align 1", kind, type, from);
    code_.statement("store {}{} {}, ptr {}, align 1", kind, type, value, to);
  }

  // Between the host and the frame.
  void copy_lanes(const HostOfLane& host_of) {
    code_.for_each_lane(access_.lanes(), [&](const std::string& lane) {
      const std::string host = host_of(lane);
      const std::string staged = at_lane(kStaged, lane);
      copy_one(is_load_ ? staged : host, is_load_ ? host : staged);
    });
  }

  std::string shuffle(uint32_t length, const std::string& a, const std::string& b, uint32_t result_length,
                      const std::function<uint32_t(uint32_t)>& index_of) {
    std::vector<std::string> indices;
    for (uint32_t i = 0; i < result_length; ++i) indices.push_back(fmt::format("i32 {}", index_of(i)));
    return code_.value("shufflevector <{0} x i{1}> {2}, <{0} x i{1}> {3}, <{4} x i32> <{5}>", length, bits_,
                       a, b, result_length, join(indices, ", "));
  }

  // Sorts values from their order in memory into a vector for each register.
  Names separate(const std::string& whole) {
    if (count_ == 1) return {whole};
    Names parts;
    for (uint32_t part = 0; part < count_; ++part) {
      const auto index_of = [&](uint32_t lane) { return lane * count_ + part; };
      parts.push_back(shuffle(code_.width * count_, whole, "poison", code_.width, index_of));
    }
    return parts;
  }

  // Undoes separate(), by zipping halves together until one vector is left.
  std::string interleave(const std::vector<Value>& values) {
    std::vector<std::string> parts;
    for (const Value& value : values) parts.push_back(value.name());
    for (uint32_t length = code_.width; parts.size() > 1; length *= 2) {
      const size_t half = parts.size() / 2;
      const auto zip = [length](uint32_t i) { return i / 2 + i % 2 * length; };
      for (size_t i = 0; i < half; ++i)
        parts[i] = shuffle(length, parts[i], parts[half + i], 2 * length, zip);
      parts.resize(half);
    }
    return parts[0];
  }

  Step& step_;
  Code& code_;
  bool is_load_;
  bool is_ordered_;
  uint32_t bits_;   // of one element
  uint32_t count_;  // of elements for each lane
  AccessWriter access_;
};

}  // namespace

void lower_transfer(Step& step) {
  if (step.op.in.empty()) throw Unsupported{};  // a fence
  if (const auto done = step.writer.loaded.find(&step.op); done != step.writer.loaded.end())
    return step.result(done->second, 0, is_signed(step.instruction.type()));
  TransferWriter transfer(step);
  if (step.instruction.opcode == Opcode::St) {
    transfer.store();
  } else {
    transfer.load();
  }
}

}  // namespace kernspect::jit
