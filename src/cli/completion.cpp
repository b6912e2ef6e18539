#include "cli/completion.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/text.hpp"
#include "cli/common.hpp"
#include "completion_scripts.hpp"
#include "model/cpp_name.hpp"

namespace kernspect::cli {
namespace {

using Candidates = std::set<std::string>;

const std::map<std::string, std::string_view> kScripts = {
    {"bash", kBashScript}, {"zsh", kZshScript}, {"fish", kFishScript}};

template <class Map>
Candidates keys_of(const Map& map) {
  Candidates keys;
  for (const auto& entry : map) keys.insert(entry.first);
  return keys;
}

// Returns true if `name` is safe to offer. It comes from a file, and a shell may insert it unquoted.
bool is_plain_word(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
    return c == '_' || (c < 128 && std::isalnum(c) != 0);
  });
}

// Returns the names of a file's kernels. A C++ kernel goes by its base name, unless another shares that.
Candidates kernels_in(const std::string& path) {
  std::map<std::string, Candidates> symbols;
  for (const Kernel& kernel : Binary::open(path, {}).inspect({Depth::Listing}).kernels) {
    const std::optional<CppName> cpp = demangle(kernel.name);
    symbols[cpp ? std::string(cpp->base()) : kernel.name].insert(kernel.name);
  }
  Candidates names;
  for (const auto& [base, same] : symbols) {
    if (same.size() == 1) {
      names.insert(base);
    } else {
      names.insert(same.begin(), same.end());
    }
  }
  std::erase_if(names, [](const std::string& name) { return !is_plain_word(name); });
  return names;
}

Candidates targets_in(const std::string& path) {
  Candidates targets;
  const Binary binary = Binary::open(path, {});
  for (const Image* image : binary.images()) {
    if (image->target && is_plain_word(to_string(*image->target))) targets.insert(to_string(*image->target));
  }
  return targets;
}

Candidates values_of(const std::string& flag, const std::string& file) {
  if (flag == "--kind") return {"ptx", "cubin", "ltoir", "amdgpu", "riscv"};
  if (flag == "--device") return {"auto", "cpu", "cuda"};
  if (flag == "--engine") return {"auto", "interpreter", "jit"};
  return flag == "--arch" && !file.empty() ? targets_in(file) : Candidates();
}

// Requires: `words` are those after the command.
Candidates complete_command(const Syntax& syntax, std::span<const std::string> words) {
  std::vector<std::string> positionals;
  std::string open_flag;
  for (const std::string& word : words.first(words.size() - 1)) {
    if (word == "=" && !open_flag.empty()) continue;  // Bash splits --kind=ptx into three
    if (!std::exchange(open_flag, "").empty()) continue;
    const auto flag = syntax.takes_value.find(word);
    if (flag != syntax.takes_value.end() && flag->second) open_flag = word;
    if (!word.starts_with('-') || word == "-") positionals.push_back(word);
  }
  // Reading a pipe would hang the shell.
  std::error_code ignored;
  const bool has_file = !positionals.empty() && positionals[0] != "-" &&
                        std::filesystem::is_regular_file(positionals[0], ignored);
  const std::string file = has_file ? positionals[0] : "";
  if (!open_flag.empty()) return values_of(open_flag, file);
  if (words.back().starts_with('-')) return keys_of(syntax.takes_value);
  const std::string wanted =
      positionals.size() < syntax.positionals.size() ? syntax.positionals[positionals.size()] : "";
  if (wanted == "SHELL") return keys_of(kScripts);
  return wanted == "KERNEL" && has_file ? kernels_in(file) : Candidates();
}

}  // namespace

void print_completions(const Grammar& grammar, const std::vector<std::string>& words) {
  if (words.empty() || (words.size() > 1 && !grammar.contains(words[0]))) return;
  const Candidates all = words.size() == 1
                             ? keys_of(grammar)
                             : complete_command(grammar.at(words[0]), std::span(words).subspan(1));
  for (const std::string& candidate : all) {
    if (candidate.starts_with(words.back())) print_line(candidate);
  }
}

ExitCode completion_command(const Options& options) {
  if (!kScripts.contains(options.shell))
    throw Error(ErrorCode::InvalidArgument, {}, "the shell must be bash, zsh or fish, but is '{}'",
                printable(options.shell));
  print(kScripts.at(options.shell));
  return kSuccess;
}

}  // namespace kernspect::cli
