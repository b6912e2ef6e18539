#include "loader/kernel_index.hpp"

#include <algorithm>
#include <unordered_set>

#include "base/digest.hpp"

namespace kernspect {
namespace {

// Hashes a name without its spaces, since people space a C++ name as they like.
uint64_t hash_of_name(std::string_view name) {
  std::string bare(name);
  std::erase(bare, ' ');
  return digest_of(bare).low;
}

std::vector<const IndexedKernel*> best_matches(const std::string& pattern,
                                               std::vector<const IndexedKernel*> candidates) {
  NameCache names;
  const auto match = [&](const IndexedKernel* kernel) {
    return match_name(pattern, kernel->name, names.demangled(kernel->name));
  };
  NameMatch best = NameMatch::Glob;
  for (const IndexedKernel* kernel : candidates) best = std::max(best, match(kernel));
  std::erase_if(candidates, [&](const IndexedKernel* kernel) { return match(kernel) != best; });
  return candidates;
}

}  // namespace

IndexedKernel to_indexed(const Kernel& kernel) {
  return {kernel.name, kernel.image, kernel.parameter_count, kernel.linkage};
}

KernelIndex::KernelIndex(KernelList list) : list_(std::move(list)) {
  const std::vector<IndexedKernel>& kernels = list_.kernels;
  symbols_.reserve(kernels.size());
  for (uint32_t i = 0; i < kernels.size(); ++i) symbols_.emplace_back(hash_of_name(kernels[i].name), i);
  std::ranges::sort(symbols_);
  const auto is_first = [&kernels](const IndexedKernel& kernel) {
    return kernel.name == kernels.front().name;
  };
  if (!kernels.empty() && std::ranges::all_of(kernels, is_first)) only_symbol_ = kernels.front().name;
}

const KernelIndex::Table& KernelIndex::cpp_names() const {
  std::call_once(has_cpp_names_, [this] {
    // The builds of one symbol are neighbours in this table, so each symbol is demangled once.
    std::string_view symbol;
    std::vector<uint64_t> hashes;
    for (const auto& [hash, index] : symbols_) {
      if (std::exchange(symbol, list_.kernels[index].name) != list_.kernels[index].name) {
        hashes.clear();
        for (const std::string& name : names_of_kernel(list_.kernels[index].name))
          hashes.push_back(hash_of_name(name));
      }
      for (const uint64_t each : hashes) cpp_names_.emplace_back(each, index);
    }
    std::ranges::sort(cpp_names_);
    cpp_names_.erase(std::unique(cpp_names_.begin(), cpp_names_.end()), cpp_names_.end());
  });
  return cpp_names_;
}

std::vector<const IndexedKernel*> KernelIndex::look_up(const Table& table, std::string_view name) const {
  std::vector<const IndexedKernel*> found;
  for (const auto& [hash, index] :
       std::ranges::equal_range(table, hash_of_name(name), {}, &Table::value_type::first))
    found.push_back(&list_.kernels[index]);
  return found;
}

std::vector<const IndexedKernel*> KernelIndex::find(const std::string& pattern) const {
  std::vector<const IndexedKernel*> found = look_up(symbols_, pattern);
  std::erase_if(found, [&pattern](const IndexedKernel* kernel) { return kernel->name != pattern; });
  if (found.empty()) found = best_matches(pattern, look_up(cpp_names(), pattern));
  if (!found.empty() || !is_glob(pattern)) return found;
  for (const IndexedKernel& kernel : list_.kernels) found.push_back(&kernel);
  return best_matches(pattern, std::move(found));
}

bool KernelIndex::has_name(const std::string& name) const {
  const auto is_symbol = [&name](const IndexedKernel* kernel) { return kernel->name == name; };
  const auto is_cpp_name = [&name](const IndexedKernel* kernel) {
    return std::ranges::count(names_of_kernel(kernel->name), name) > 0;
  };
  return std::ranges::any_of(look_up(symbols_, name), is_symbol) ||
         std::ranges::any_of(look_up(cpp_names(), name), is_cpp_name);
}

std::vector<std::string> KernelIndex::symbols() const {
  std::unordered_set<std::string_view> seen;
  std::vector<std::string> symbols;
  for (const IndexedKernel& kernel : list_.kernels) {
    if (seen.insert(kernel.name).second) symbols.push_back(kernel.name);
  }
  return symbols;
}

}  // namespace kernspect
