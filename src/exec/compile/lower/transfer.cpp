// Loads and stores. Neighbouring addresses are one vector access, and a shared address is one scalar load.
// Other loads of one value are a gather. The rest go lane by lane through the frame, in which they then lie
// as neighbours.
#include "base/text.hpp"
#include "exec/compile/lower/access.hpp"

namespace kernspect::jit {
namespace {

static_assert(offsetof(Frame, values) == 0);
constexpr const char* kStaged = "%frame";

class Transfer {
 public:
  explicit Transfer(Step& step)
      : step_(step),
        code_(step.code),
        is_load_(step.instruction.opcode != Opcode::St),
        is_ordered_(step.take(ptx::ModifierGroup::Order)),
        bits_(std::min(bits_of(step.instruction.type()), 64U)),
        count_(static_cast<uint32_t>(is_load_ ? step.op.out.size() : step.op.in.size() - 1)),
        size_(bits_ / 8 * count_),
        access_(step, size_),
        whole_type_(fmt::format("<{} x i{}>", code_.width * count_, bits_)) {}

  void load() {
    const std::vector<Value> values = access_.stride() == 0 ? load_uniform() : separate(load_whole());
    for (size_t i = 0; i < values.size(); ++i)
      step_.result(values[i], i, is_signed(step_.instruction.type()));
    if (!is_ordered_) return;
    code_.statement("fence acquire");
    access_.note_poll();
  }

  void store() {
    if (is_ordered_) code_.statement("fence release");
    const std::string whole = interleave();
    const auto store_at = [&](const std::string& pointer) {
      code_.statement("store {} {}, ptr {}, align 1", whole_type_, whole, pointer);
    };
    if (access_.stride() != size_) {
      const auto host_of = access_.check_each();
      store_at(kStaged);
      return copy_lanes(host_of);
    }
    const std::string host = check_neighbours();
    if (can_mask()) {
      code_.statement("call void @llvm.masked.store.v{}i{}.p0({} {}, ptr {}, i32 1, {})", code_.width, bits_,
                      whole_type_, whole, host, mask());
      return;
    }
    store_at(code_.value("select i1 {}, ptr {}, ptr {}", is_full(), host, kStaged));
    copy_lanes_unless_full(host);
  }

 private:
  // AVX2 has masks only for whole words, and its masked stores are slow on some CPUs.
  bool can_mask() const {
    const Vectors vectors = step_.writer.layout.vectors;
    return count_ == 1 &&
           (vectors == Vectors::Avx512 || (vectors == Vectors::Avx2 && is_load_ && bits_ >= 32));
  }

  std::string mask() {
    const Value running{&code_, {1}, kRunning};
    return (step_.guard ? running & *step_.guard : running).typed();
  }

  std::string is_full() {
    return code_.value("icmp eq i64 {}, {}", access_.lanes(), exec::low_bits(code_.width));
  }

  // Later blocks usually want what follows this one's, in more streams than the hardware keeps track of.
  std::string check_neighbours() {
    constexpr uint64_t kLeastDistance = 256;
    const bool follows_another = step_.writer.checked.contains(&step_.op);
    std::string host = access_.check_line();
    if (step_.op.space == Space::Shared || follows_another) return host;
    const uint64_t distance = std::max(uint64_t{2} * step_.writer.layout.block_x * size_, kLeastDistance);
    for (uint64_t at = 0; at < uint64_t{code_.width} * size_; at += exec::kCacheLineBytes)
      code_.statement("call void @llvm.prefetch.p0(ptr {}, i32 0, i32 3, i32 1)",
                      code_.advance(host, distance + at));
    return host;
  }

  std::vector<Value> load_uniform() {
    const std::string host = access_.check_line();
    std::vector<Value> values;
    for (uint32_t i = 0; i < count_; ++i) {
      const std::string scalar =
          code_.value("load i{}, ptr {}, align 1", bits_, code_.advance(host, i * bits_ / 8));
      values.push_back(make_uniform(code_, bits_, scalar));
    }
    return values;
  }

  std::string load_whole() {
    std::string from = kStaged;
    if (access_.stride() != size_) {
      if (count_ == 1 && step_.op.space != Space::Local) return access_.gather().name;
      copy_lanes(access_.check_each());
    } else if (can_mask()) {
      const std::string host = check_neighbours();
      return code_.value("call {0} @llvm.masked.load.v{1}i{2}.p0(ptr {3}, i32 1, {4}, {0} zeroinitializer)",
                         whole_type_, code_.width, bits_, host, mask());
    } else {
      const std::string host = check_neighbours();
      copy_lanes_unless_full(host);
      from = code_.value("select i1 {}, ptr {}, ptr {}", is_full(), host, kStaged);
    }
    return code_.value("load {}, ptr {}, align 1", whole_type_, from);
  }

  std::string at_lane(const std::string& pointer, const std::string& lane) {
    return code_.value("getelementptr [{} x i8], ptr {}, i64 {}", size_, pointer, lane);
  }

  // Between the host and the frame.
  void copy_lanes(const std::function<std::string(const std::string&)>& host_of) {
    const std::string type =
        size_ <= 8 ? fmt::format("i{}", size_ * 8) : fmt::format("<{} x i64>", size_ / 8);
    access_.for_each_lane([&](const std::string& lane) {
      const std::string host = host_of(lane);
      const std::string staged = at_lane(kStaged, lane);
      const std::string value = code_.value("load {}, ptr {}, align 1", type, is_load_ ? host : staged);
      code_.statement("store {} {}, ptr {}, align 1", type, value, is_load_ ? staged : host);
    });
  }

  void copy_lanes_unless_full(const std::string& host) {
    const std::string partial = code_.new_name();
    const std::string after = code_.new_name();
    code_.statement("br i1 {}, label %{}, label %{}", is_full(), after, partial);
    code_.start_block(partial);
    copy_lanes([&](const std::string& lane) { return at_lane(host, lane); });
    code_.statement("br label %{}", after);
    code_.start_block(after);
  }

  std::string shuffle(uint32_t length, const std::string& a, const std::string& b, uint32_t result_length,
                      const std::function<uint32_t(uint32_t)>& index_of) {
    std::vector<std::string> indices;
    for (uint32_t i = 0; i < result_length; ++i) indices.push_back(fmt::format("i32 {}", index_of(i)));
    return code_.value("shufflevector <{0} x i{1}> {2}, <{0} x i{1}> {3}, <{4} x i32> <{5}>", length, bits_,
                       a, b, result_length, join(indices, ", "));
  }

  // From the order in memory to a vector for each register.
  std::vector<Value> separate(const std::string& whole) {
    if (count_ == 1) return {{&code_, {bits_}, whole}};
    std::vector<Value> values;
    for (uint32_t part = 0; part < count_; ++part) {
      const auto index_of = [&](uint32_t lane) { return lane * count_ + part; };
      values.push_back(
          {&code_, {bits_}, shuffle(code_.width * count_, whole, "poison", code_.width, index_of)});
    }
    return values;
  }

  // The reverse, by zipping halves together until one vector is left.
  std::string interleave() {
    std::vector<std::string> parts;
    for (uint32_t i = 0; i < count_; ++i) parts.push_back(step_.source(1 + i, bits_).name);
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
  uint32_t size_;
  AccessWriter access_;
  std::string whole_type_;
};

}  // namespace

void lower_transfer(Step& step) {
  Transfer transfer(step);
  step.instruction.opcode == Opcode::St ? transfer.store() : transfer.load();
}

}  // namespace kernspect::jit
