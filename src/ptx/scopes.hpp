// The names of one function body, through its nested braces.
#pragma once

#include "ptx/ir.hpp"

namespace kernspect::ptx {

// Adds registers, variables and labels to the body as they are declared or first used. Problems go
// to the body's diagnostics.
class Scopes {
 public:
  Scopes(const Module& module, Body& body) : module_(module), body_(body) {}

  size_t depth() const { return scopes_.size(); }
  void open() { scopes_.emplace_back(); }
  void close();

  void declare(Variable variable);
  void define_label(const Token& name, Label label);

  // What `name` means here. A name that is nothing else is taken for a label that is yet to come.
  Operand resolve(const Token& name);

  // A label may be used before it is defined, so its entry is filled in when its scope closes.
  Operand refer_to_label(const Token& name, bool must_be_label);

 private:
  struct Name {
    Operand meaning;
    uint32_t line = 0;
  };

  struct LabelUse {
    Token name;
    uint32_t id = 0;
    bool must_be_label = false;
  };

  struct Scope {
    std::unordered_map<std::string_view, Name> names;
    std::unordered_map<std::string_view, Variable> ranges;                    // by prefix
    std::unordered_map<std::string_view, std::pair<Label, uint32_t>> labels;  // with their lines
    std::vector<LabelUse> label_uses;
  };

  static const Variable* find_range(const Scope& scope, std::string_view name);
  Operand instantiate(Variable variable, std::string_view name);
  std::optional<Operand> find_in_scopes(std::string_view name);
  void report_undeclared(const LabelUse& use);
  void report_duplicate(std::string_view name, Position position, uint32_t earlier_line);

  const Module& module_;
  Body& body_;
  std::vector<Scope> scopes_;
  std::unordered_map<std::string_view, uint32_t> range_sizes_;  // of all scopes, for messages
};

}  // namespace kernspect::ptx
