// Shell completion. Each shell's script passes the words so far to the program, which knows its own syntax.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace kernspect::cli {

inline constexpr std::string_view kCompleteCommand = "__complete";

struct Syntax {
  std::vector<std::string> positionals;     // FILE, KERNEL, ...
  std::map<std::string, bool> takes_value;  // for each flag
};

using Grammar = std::map<std::string, Syntax>;  // by command

// Prints what the last word could become, one candidate on each line. If it prints nothing, the shell offers
// files.
void print_completions(const Grammar& grammar, const std::vector<std::string>& words);

}  // namespace kernspect::cli
