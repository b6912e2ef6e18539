// Resolves the names of one function body, through its nested braces. Two things make that more than a stack
// of tables:
//
// - `.reg .b32 %r<5000>` declares a whole range of names. Each gets an id only when it is first used, so the
//   body has no entry for a register that it never mentions.
// - A label may be used before it is defined. So a name that means nothing else is taken for a label, and is
//   looked up when its scope closes. Only then can it be called undeclared.
#pragma once

#include "base/name_map.hpp"
#include "ptx/ir.hpp"

namespace kernspect::ptx {

// A name such as `%rd12`, taken apart.
struct NumberedName {
  std::string_view name;
  uint32_t prefix_size = 0;
  uint32_t letters = 0;  // the bytes of the prefix, packed into one word
  uint32_t number = 0;
};

// Adds registers, variables and labels to the body as they are declared or first used. Problems go
// to the body's diagnostics, and only a limit throws.
class Scopes {
 public:
  static constexpr uint32_t kNoRegister = UINT32_MAX;

  Scopes(const Module& module, Body& body)
      : module_(module), body_(body), spare_ids_(module.functions[body.function].body_size) {}

  size_t depth() const { return scopes_.size(); }
  void open();
  void close();

  void declare(Variable variable);
  void define_label(const Token& name, Label label);

  // Returns what `name` means here. A name that is nothing else is taken for a label that is yet to come.
  Operand resolve(const Token& name);

  // A fast path for a scalar register of a range such as `%r<8>`. Returns the id that resolve() would give
  // it, or kNoRegister if resolve() must be asked.
  uint32_t find_numbered_register(const NumberedName& name) {
    Range* range = range_holding(name);
    return range != nullptr ? register_in(*range, name.number, name.name) : kNoRegister;
  }

  // Returns the type of such a register, or None if resolve() must be asked.
  Type type_of_numbered_register(const NumberedName& name) {
    const Range* range = range_holding(name);
    return range != nullptr ? range->variable.type : Type::None;
  }

  // Returns an operand for a use of a label. Its entry in the body is filled in when its scope closes.
  Operand refer_to_label(const Token& name, bool must_be_label);

 private:
  // The size of a cache of ranges by their prefixes. With 29 slots, no two prefixes that compilers use share
  // one.
  static constexpr size_t kRecentRanges = 29;

  struct Name {
    Operand meaning;
    uint32_t line = 0;
  };

  struct LabelUse {
    Token name;
    uint32_t id = 0;
    bool must_be_label = false;
  };

  struct Range {
    Variable variable;
    // The id of each scalar register, by its number. This is empty for other ranges, whose members go into
    // `names` as they are used.
    std::vector<uint32_t> ids;
  };

  struct Scope {
    NameMap<Name> names;
    NameMap<Range> ranges;                       // by prefix
    NameMap<std::pair<Label, uint32_t>> labels;  // with their lines
    bool has_numbered_names = false;             // such as `%r1`, which may hide one of a range
    std::vector<LabelUse> label_uses;
  };

  struct RecentRange {
    uint32_t letters = 0;
    Range* range = nullptr;
  };

  static size_t slot_of(const NumberedName& name) { return name.letters % kRecentRanges; }

  Range* range_holding(const NumberedName& name) {
    const RecentRange& recent = recent_[slot_of(name)];
    Range* range = recent.letters == name.letters ? recent.range : look_up_range(name);
    return range != nullptr && name.number < range->ids.size() ? range : nullptr;
  }

  uint32_t register_in(Range& range, uint64_t number, std::string_view name) {
    uint32_t& id = range.ids[number];
    if (id == kNoRegister) id = add_register(name, range.variable.type);
    return id;
  }

  Range* look_up_range(const NumberedName& name);
  uint32_t add_register(std::string_view name, Type type);
  static Range* find_range(Scope& scope, std::string_view name);
  const Operand& add_name(Scope& scope, std::string_view name, Name meaning);
  void declare_range(Variable variable);
  void count_targets(const Label& label, Position use);
  void count_registers(const Variable& variable);
  Operand instantiate(Variable variable, std::string_view name);
  std::optional<Operand> find_in_scopes(std::string_view name);
  const Variable* find_module_register(std::string_view name) const;
  void report_undeclared(const LabelUse& use);
  void report_duplicate(std::string_view name, Position position, uint32_t earlier_line);

  const Module& module_;
  Body& body_;
  std::vector<Scope> scopes_;
  std::array<RecentRange, kRecentRanges> recent_;  // forgotten whenever a name may change its meaning
  // How many more entries the `ids` of all ranges may have. It starts at the size of the body, so a short
  // body cannot ask for large tables.
  uint64_t spare_ids_;
  uint64_t declared_registers_ = 0;
  uint64_t used_targets_ = 0;
  std::unordered_map<std::string_view, uint32_t> range_sizes_;  // of all scopes, for messages
};

}  // namespace kernspect::ptx
