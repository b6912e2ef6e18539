#include "loader/names.hpp"

#include <fnmatch.h>

#include <set>

#include "base/text.hpp"

namespace kernspect {
namespace {

constexpr size_t kMostListed = 10;

std::string without_spaces(std::string_view text) {
  std::string result(text);
  std::erase(result, ' ');
  return result;
}

bool matches_glob(const std::string& pattern, std::string_view name) {
  return ::fnmatch(pattern.c_str(), std::string(name).c_str(), 0) == 0;
}

std::string first_few(std::vector<std::string> lines, std::string_view separator) {
  if (lines.size() > kMostListed) {
    const size_t more = lines.size() - kMostListed;
    lines.resize(kMostListed);
    lines.push_back(fmt::format("and {} more", more));
  }
  return join(lines, separator);
}

}  // namespace

const CppName* NameCache::demangled(const std::string& symbol) {
  if (!symbol.starts_with('_')) return nullptr;
  std::unique_lock lock(mutex_);
  auto found = names_.find(symbol);
  if (found == names_.end()) {
    lock.unlock();
    std::optional<CppName> name = demangle(symbol);
    lock.lock();
    found = names_.emplace(symbol, std::move(name)).first;
  }
  const std::optional<CppName>& name = found->second;
  return name ? &*name : nullptr;
}

bool is_glob(const std::string& pattern) {
  return pattern.find_first_of("*?[") != std::string::npos;
}

NameMatch match_name(const std::string& pattern, const std::string& symbol, const CppName* cpp) {
  if (pattern == symbol) return NameMatch::Symbol;
  if (cpp == nullptr)
    return is_glob(pattern) && matches_glob(pattern, symbol) ? NameMatch::Glob : NameMatch::None;
  if (pattern.find_first_of("(<") != std::string::npos) {
    const std::string wanted = without_spaces(pattern);
    for (const std::string_view form :
         {std::string_view(cpp->full), cpp->without_return_type(), std::string_view(cpp->qualified)}) {
      if (wanted == without_spaces(form)) return NameMatch::Demangled;
    }
  }
  if (pattern == cpp->without_template_arguments() || pattern == cpp->base()) return NameMatch::BaseName;
  if (!is_glob(pattern)) return NameMatch::None;
  for (const std::string_view form :
       {std::string_view(symbol), std::string_view(cpp->full), cpp->without_return_type(),
        std::string_view(cpp->qualified), cpp->base()}) {
    if (matches_glob(pattern, form)) return NameMatch::Glob;
  }
  return NameMatch::None;
}

Error kernel_not_found(const std::string& file, const std::string& pattern,
                       const std::vector<std::string>& symbols) {
  std::set<std::string> bases;
  for (const std::string& symbol : symbols) {
    const std::optional<CppName> cpp = demangle(symbol);
    bases.insert(printable(cpp ? cpp->base() : symbol));
  }
  const std::vector<std::string> names =
      pattern.starts_with("_Z") ? symbols : std::vector(bases.begin(), bases.end());
  const std::vector<std::string> near = near_names(pattern, names, 5);
  std::string hint = "there are no kernels here";
  if (!near.empty()) {
    hint = fmt::format("did you mean '{}'?", join(near, "', '"));
  } else if (!bases.empty()) {
    hint = "the kernels are " + first_few({bases.begin(), bases.end()}, ", ");
  }
  return Error(ErrorCode::KernelNotFound, {file}, "no kernel matches '{}'; {}", printable(pattern), hint);
}

Error ambiguous_kernel(const std::string& file, const std::string& pattern,
                       const std::vector<std::string>& candidates) {
  std::set<std::string> symbols;
  std::vector<std::string> lines;
  for (const std::string& symbol : candidates) {
    if (!symbols.insert(symbol).second) continue;
    const std::optional<CppName> cpp = demangle(symbol);
    lines.push_back(printable(cpp ? fmt::format("{}  {}", symbol, cpp->full) : symbol));
  }
  return Error(ErrorCode::AmbiguousKernel, {file}, "'{}' is ambiguous; name one of these {} kernels:\n  {}",
               printable(pattern), symbols.size(), first_few(lines, "\n  "));
}

}  // namespace kernspect
