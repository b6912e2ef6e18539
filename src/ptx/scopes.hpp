// The names of one function body, through its nested braces.
#pragma once

#include "base/name_map.hpp"
#include "ptx/ir.hpp"

namespace kernspect::ptx {

// `%rd12`, taken apart.
struct NumberedName {
  std::string_view name;
  uint32_t prefix_size = 0;
  uint32_t letters = 0;  // the prefix, as a number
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

  // What `name` means here. A name that is nothing else is taken for a label that is yet to come.
  Operand resolve(const Token& name);

  // The id that `resolve` would give a scalar register of a range such as `%r<8>`. kNoRegister says
  // only that `resolve` must be asked.
  uint32_t find_numbered_register(const NumberedName& name) {
    Range* range = range_holding(name);
    return range != nullptr ? register_in(*range, name.number, name.name) : kNoRegister;
  }

  // The type of that register, or None.
  Type type_of_numbered_register(const NumberedName& name) {
    const Range* range = range_holding(name);
    return range != nullptr ? range->variable.type : Type::None;
  }

  // A label may be used before it is defined, so its entry is filled in when its scope closes.
  Operand refer_to_label(const Token& name, bool must_be_label);

 private:
  static constexpr size_t kRecentRanges = 29;  // the prefixes that compilers use all fall apart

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
    std::vector<uint32_t> ids;  // by number, for scalar registers; else they go among the names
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
  uint64_t spare_ids_;                             // so that a short body cannot ask for large tables
  uint64_t declared_registers_ = 0;
  uint64_t used_targets_ = 0;
  std::unordered_map<std::string_view, uint32_t> range_sizes_;  // of all scopes, for messages
};

}  // namespace kernspect::ptx
