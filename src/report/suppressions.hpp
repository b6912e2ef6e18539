// The findings that a user knows of, and wants to hear no more about. Each line of the file is one rule:
//
//   # kind  kernel      place
//   race    reduce*     src/old.cu:120
//   leak    *           third party/*
//
// The kernel and the place are globs, and may be left out. A place matches the end of a path.
#pragma once

#include "model/finding.hpp"

namespace kernspect {

class Suppressions {
 public:
  Suppressions() = default;

  // Throws, with the line, if a rule is not understood. `name` is for that message.
  Suppressions(std::string_view text, const std::string& name);

  static Suppressions read(const std::string& path);

  bool silences(const Finding& finding) const;

  // The rules alone, in the form of the file.
  const std::string& text() const { return text_; }

 private:
  struct Rule {
    std::optional<FindingKind> kind;  // nothing for any
    std::string kernel;
    std::string file;
    uint32_t line = 0;  // 0 for any
  };

  static bool is_at(const Rule& rule, const ThreadPlace& place);

  std::vector<Rule> rules_;
  std::string text_;
};

}  // namespace kernspect
