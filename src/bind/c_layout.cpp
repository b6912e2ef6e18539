#include "bind/c_layout.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "model/layout.hpp"

namespace kernspect::binding {

// Members in the order of their offsets, with none on top of another. Each is an index into its record's.
using Lane = std::vector<size_t>;

// Members that share bytes with each other, and with no others.
struct Cluster {
  uint64_t start = 0;
  uint64_t end = 0;
  std::vector<Lane> lanes = {};
};

namespace {

// Compilers refuse alignments that are far larger, and no kernel has a use for them.
constexpr uint64_t kLargestAlignment = 4096;

// In the order of ScalarType.
constexpr std::array<std::string_view, 17> kCScalars = {
    "bool",    "uint8_t", "uint16_t", "uint32_t", "uint64_t", "ks_u128", "int8_t",  "int16_t", "int32_t",
    "int64_t", "ks_s128", "ks_f16",   "ks_bf16",  "float",    "double",  "ks_e4m3", "ks_e5m2"};

uint64_t end_byte(const Member& member) {
  return (member.end_bit() + 7) / 8;
}

std::vector<Cluster> find_clusters(const Type& record) {
  const std::vector<Member>& members = record.members;
  std::vector<size_t> order(members.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&members](size_t i) { return members[i].first_bit() / 8; });

  std::vector<Cluster> clusters;
  if (record.is_union) clusters.push_back({0, record.size});
  std::vector<size_t> cluster_of(members.size());
  for (const size_t i : order) {
    const uint64_t start = members[i].first_bit() / 8;
    if (clusters.empty() || start >= clusters.back().end) clusters.push_back({start, start});
    clusters.back().end = std::max(clusters.back().end, end_byte(members[i]));
    cluster_of[i] = clusters.size() - 1;
  }
  // The order of the source keeps the members of an anonymous struct together.
  for (size_t i = 0; i < members.size(); ++i) {
    std::vector<Lane>& lanes = clusters[cluster_of[i]].lanes;
    if (lanes.empty() || members[i].first_bit() < members[lanes.back().back()].end_bit())
      lanes.emplace_back();
    lanes.back().push_back(i);
  }
  return clusters;
}

// The least 64-bit integer has no literal, since its digits alone are too large.
std::string integer_literal(const std::string& value, const Type& type) {
  if (value == "-9223372036854775808") return "INT64_MIN";
  return type.scalar == ScalarType::U64 ? value + "U" : value;
}

}  // namespace

// All of its positions count bits from the start of the record.
class CTypes::RecordWriter {
 public:
  RecordWriter(const CTypes& types, const Type& record, Code& code)
      : types_(types),
        record_(record),
        code_(code),
        scope_(types.language_, "", &types.scope_),
        names_(name_each(record.members, scope_, Case::Kept)),
        clusters_(find_clusters(record)) {
    is_packed_ = !suits_natural_layout();
  }

  // Returns the alignment that the record has on the host.
  uint64_t write() {
    uint64_t natural = 1;
    for (const Cluster& cluster : clusters_) natural = std::max(natural, alignment_of(cluster));
    const uint64_t wanted = std::min<uint64_t>(record_.alignment, kLargestAlignment);
    const uint64_t alignment = record_.size % wanted == 0 ? std::max(natural, wanted) : natural;
    open(alignment > natural ? alignment : 0);
    if (record_.is_union) {
      write_lanes(clusters_.front());
      if (align_up(last_byte(), alignment) != record_.size) pad(0, record_.size * 8);
    } else {
      uint64_t position = 0;
      for (const Cluster& cluster : clusters_) position = write_cluster(cluster, position);
      if (align_up(position, alignment * 8) != record_.size * 8) pad(position, record_.size * 8);
    }
    close();
    return alignment;
  }

 private:
  bool is_c() const { return types_.language_ == Language::C; }
  std::string_view packing() const { return is_packed_ ? " __attribute__((packed))" : ""; }
  const std::string& name() const { return types_.names_.at(&record_); }

  uint64_t last_byte() const {
    uint64_t last = 0;
    for (const Member& member : record_.members) last = std::max(last, end_byte(member));
    return last;
  }

  uint64_t alignment_of(const Cluster& cluster) const {
    uint64_t most = 1;
    for (const Lane& lane : cluster.lanes) {
      for (const size_t i : lane) most = std::max(most, types_.alignment_of(*record_.members[i].type));
    }
    return is_packed_ ? 1 : most;
  }

  // Returns the bit at which the compiler puts `member`, if the one before it ends at bit `position`.
  uint64_t place(const Member& member, uint64_t position) const {
    const uint64_t unit = is_packed_ ? 8 : types_.alignment_of(*member.type) * 8;
    if (!member.bits) return align_up(position, unit);
    const bool would_straddle = position / unit != (position + member.bits->size - 1) / unit;
    return would_straddle && !is_packed_ ? align_up(position, unit) : position;
  }

  bool suits_natural_layout() const {
    const auto is_in_place = [this](const Member& each) {
      return place(each, each.first_bit()) == each.first_bit();
    };
    for (size_t i = 0; i < clusters_.size(); ++i) {
      const Cluster& cluster = clusters_[i];
      const uint64_t alignment = alignment_of(cluster);
      const uint64_t next = i + 1 < clusters_.size() ? clusters_[i + 1].start : record_.size;
      if (record_.size % alignment != 0) return false;
      if (cluster.lanes.size() > 1 &&
          (cluster.start % alignment != 0 || align_up(cluster.end, alignment) > next))
        return false;
    }
    return std::ranges::all_of(record_.members, is_in_place);
  }

  void open(uint64_t alignment) {
    std::string attributes(packing());
    if (alignment != 0) attributes += fmt::format(" __attribute__((aligned({})))", alignment);
    if (record_.is_opaque) code_.line("// {}", kOpaqueRemark);
    code_.line("{}{}{} {} {{", is_c() ? "typedef " : "", record_.is_union ? "union" : "struct", attributes,
               name());
    code_.indent(2);
  }

  void close() {
    code_.indent(-2);
    code_.line("}}{};", is_c() ? " " + name() : "");
    const std::string_view check = is_c() ? "KS_STATIC_ASSERT" : "static_assert";
    code_.line("{}(sizeof({}) == {});", check, name(), record_.size);
    for (size_t i = 0; i < names_.size(); ++i) {
      if (!record_.members[i].bits)
        code_.line("{}(offsetof({}, {}) == {});", check, name(), names_[i], record_.members[i].offset);
    }
  }

  void pad(uint64_t from, uint64_t to) {
    const uint64_t first_whole = std::min(align_up(from, 8), to);
    if (from < first_whole) code_.line("uint8_t : {};", first_whole - from);
    if (const uint64_t bytes = (to - first_whole) / 8; bytes != 0)
      code_.line("uint8_t {}[{}];", scope_.claim(fmt::format("padding_{}", first_whole / 8), Case::Kept),
                 bytes);
    if (const uint64_t rest = (to - first_whole) % 8; rest != 0) code_.line("uint8_t : {};", rest);
  }

  uint64_t write_lane(const Lane& lane, uint64_t position) {
    for (const size_t i : lane) {
      const Member& member = record_.members[i];
      if (place(member, position) != member.first_bit()) pad(position, member.first_bit());
      code_.line("{}{};{}", types_.declaration(*member.type, names_[i]),
                 member.bits ? fmt::format(" : {}", member.bits->size) : "",
                 remark_on(member, names_[i], Case::Kept, "//"));
      position = member.end_bit();
    }
    return position;
  }

  template <class Write>
  void nest(std::string_view keyword, const Write& write) {
    code_.line("{}{} {{", keyword, packing());
    code_.indent(2);
    write();
    code_.indent(-2);
    code_.line("}};");
  }

  void write_lanes(const Cluster& cluster) {
    for (const Lane& lane : cluster.lanes) {
      const auto write = [&] { write_lane(lane, cluster.start * 8); };
      if (lane.size() == 1 && record_.members[lane[0]].first_bit() == cluster.start * 8) {
        write();
      } else {
        nest("struct", write);
      }
    }
  }

  uint64_t write_cluster(const Cluster& cluster, uint64_t position) {
    if (cluster.lanes.size() == 1) return write_lane(cluster.lanes[0], position);
    const uint64_t unit = alignment_of(cluster) * 8;
    if (align_up(position, unit) != cluster.start * 8) pad(position, cluster.start * 8);
    nest("union", [&] { write_lanes(cluster); });
    return align_up(cluster.end * 8, unit);
  }

  const CTypes& types_;
  const Type& record_;
  Code& code_;
  Scope scope_;
  std::vector<std::string> names_;
  std::vector<Cluster> clusters_;
  bool is_packed_ = false;
};

CTypes::CTypes(const Interface& interface, Language language, Scope& scope, const std::string& prefix)
    : interface_(interface),
      language_(language),
      scope_(scope),
      names_(name_types(interface, scope, prefix, Case::Kept)) {}

uint64_t CTypes::alignment_of(const Type& type) const {
  const Type& element = type.innermost();
  return element.kind == TypeKind::Record ? alignments_.at(&element) : element.size;
}

std::string CTypes::declaration(const Type& type, const std::string& name) const {
  if (type.kind == TypeKind::Array)
    return declaration(*type.element, fmt::format("{}[{}]", name, type.count));
  std::string base;
  if (type.kind == TypeKind::Pointer) {
    base = fmt::format("{}{}*", type.points_to_const ? "const " : "",
                       type.element != nullptr ? spell(*type.element) : "void");
  } else {
    base = type.kind == TypeKind::Scalar ? kCScalars[static_cast<size_t>(type.scalar)] : names_.at(&type);
  }
  return name.empty() ? base : base + " " + name;
}

// Before C23, an enum of C cannot choose its size.
void CTypes::declare_enum(const Type& type, Code& code) {
  const std::string& name = names_.at(&type);
  const std::string_view integer = kCScalars[static_cast<size_t>(type.scalar)];
  const auto literal = [&type](const Enumerator& each) {
    return integer_literal(value_of(each, type), type);
  };
  if (language_ == Language::C) {
    code.line("typedef {} {};", integer, name);
    for (const Enumerator& each : type.enumerators)
      code.line("#define {} (({}){})", scope_.claim(name + "_" + each.name, Case::Kept), name, literal(each));
    return;
  }
  Scope inner(language_, "");
  const std::vector<std::string> enumerators = name_each(type.enumerators, inner, Case::Kept);
  code.line("enum class {} : {} {{", name, integer);
  for (size_t i = 0; i < enumerators.size(); ++i)
    code.line("  {} = {},", enumerators[i], literal(type.enumerators[i]));
  code.line("}};");
}

// The enums come first, so that no member takes a name that a macro then takes too.
void CTypes::declare_all(Code& code) {
  for (const TypeKind kind : {TypeKind::Enum, TypeKind::Record}) {
    for (const Type& type : interface_.types.all()) {
      if (type.kind != kind) continue;
      code.blank();
      if (kind == TypeKind::Enum) declare_enum(type, code);
      if (kind == TypeKind::Record) alignments_[&type] = RecordWriter(*this, type, code).write();
    }
  }
}

}  // namespace kernspect::binding
