// The first half of linking: which file's definition each name stands for.
#pragma once

#include "ptx/module.hpp"

namespace kernspect::ptx {

// What linking needs to know of a function or a variable of one module.
struct LinkedName {
  std::string_view name;
  Position position;
  Linkage linkage = Linkage::Local;
  bool is_defined = false;
  const Function* function = nullptr;  // one of these two is set
  const Variable* variable = nullptr;
};

class LinkSymbols {
 public:
  struct Definition {
    size_t unit = 0;
    LinkedName what;
  };

  // Throws if the modules cannot be linked. Requires: they outlive this object.
  explicit LinkSymbols(std::span<const Module> modules);

  // Returns the definition that `name` stands for wherever it is not local, or null if no unit has one.
  const Definition* definition_of(std::string_view name) const;

  // Returns the local names of `unit` that must change, each with what it becomes.
  const std::unordered_map<std::string_view, std::string>& new_names(size_t unit) const {
    return new_names_[unit];
  }

 private:
  void define(size_t unit, const LinkedName& what);
  void check_use(size_t unit, const LinkedName& use) const;
  void rename_clashes();
  [[noreturn]] void refuse(size_t unit, const LinkedName& what, std::string_view problem) const;

  std::span<const Module> modules_;
  std::vector<std::vector<LinkedName>> names_;  // by unit
  std::unordered_map<std::string_view, Definition> definitions_;
  std::vector<std::unordered_map<std::string_view, std::string>> new_names_;
};

}  // namespace kernspect::ptx
