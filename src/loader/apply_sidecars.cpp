// Binary::apply_sidecars: pairs each entry of a sidecar with the kernels that it means.
#include <algorithm>
#include <numeric>
#include <set>

#include "base/file.hpp"
#include "base/text.hpp"
#include "loader/binary_memo.hpp"
#include "sidecar/merge.hpp"

namespace kernspect {
namespace {

// The builds of one kernel disagree with a sidecar in the same way, which is said once.
void remove_repeats(Diagnostics& diagnostics) {
  std::set<std::string> seen;
  std::erase_if(diagnostics,
                [&seen](const Diagnostic& diagnostic) { return !seen.insert(to_string(diagnostic)).second; });
}

Diagnostic unmatched_entry(const SidecarKernel& entry, const std::vector<std::string>& symbols,
                           const std::string& file, bool suggests) {
  Diagnostic diagnostic = entry.name ? entry.name.where : entry.where;
  if (!entry.name) {
    diagnostic.message =
        fmt::format("this entry needs a \"name\", since {} has {}", file, count_of(symbols.size(), "kernel"));
  } else if (symbols.size() == 1) {
    diagnostic.message = fmt::format("the kernel is '{}' here but '{}' in {}", printable(*entry.name),
                                     printable(symbols[0]), file);
  } else {
    constexpr size_t kMostListed = 8;
    std::string hint = suggests ? did_you_mean(*entry.name, symbols) : "";
    if (hint.empty() && !symbols.empty() && symbols.size() <= kMostListed)
      hint = ", which has " + join(symbols, ", ");
    diagnostic.message =
        fmt::format("there is no kernel '{}' in {}{}", printable(*entry.name), file, printable(hint));
  }
  return diagnostic;
}

// An entry for a kernel that does not exist is an error, whichever kernels were asked for.
Diagnostics find_unmatched(const std::vector<SidecarFile>& sidecars, const KernelIndex& all,
                           const std::string& file) {
  constexpr size_t kMostSuggestions = 20;  // since each is a search among all the names
  Diagnostics found;
  if (!all.list().is_whole) return found;
  std::vector<std::string> symbols;
  for (const SidecarFile& sidecar : sidecars) {
    for (size_t entry = 0; entry < sidecar.entry_count(); ++entry) {
      const std::optional<std::string>& name = sidecar.name_of(entry);
      if (name ? all.has_name(*name) : all.only_symbol().has_value()) continue;
      if (found.empty()) {
        symbols = all.symbols();
        std::ranges::sort(symbols);
      }
      Diagnostics own;
      const SidecarKernel stated = sidecar.read(entry, own);
      append(found, own);
      found.push_back(unmatched_entry(stated, symbols, file, found.size() < kMostSuggestions));
    }
  }
  return found;
}

// A launch reads only the entries of its own kernel.
std::vector<size_t> entries_to_read(const SidecarFile& sidecar, const Query& query) {
  if (query.image) {
    const std::vector<std::string> names = names_of_kernel(query.pattern);
    std::vector<std::optional<std::string>> wanted(names.begin(), names.end());
    wanted.emplace_back();  // an entry with no name means a file's only kernel
    return sidecar.entries_named(wanted);
  }
  std::vector<size_t> all(sidecar.entry_count());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

KernelList list_of(const Inspection& inspection) {
  KernelList list{.is_whole = inspection.failed_images.empty()};
  std::ranges::transform(inspection.kernels, std::back_inserter(list.kernels), to_indexed);
  return list;
}

}  // namespace

void Binary::apply_sidecars(const Query& query, Inspection& inspection) const {
  if (sidecars_.empty()) return append(inspection.diagnostics, sidecar_errors_);
  // An inspection of everything has the names already, which saves reading the images again.
  std::optional<KernelIndex> own_index;
  if (query.pattern.empty() && !config_.has_filters()) own_index.emplace(list_of(inspection));
  const KernelIndex& all = own_index ? *own_index : unfiltered_index();
  const std::string file = file_name(name());
  const KernelsByName asked(inspection.kernels);

  Diagnostics found;
  for (const SidecarFile& sidecar : sidecars_) {
    append(found, sidecar.diagnostics());
    for (const size_t position : entries_to_read(sidecar, query)) {
      Diagnostics own;
      const SidecarKernel entry = sidecar.read(position, own);
      const bool is_sound = first_error(sidecar.diagnostics()) == nullptr && first_error(own) == nullptr;
      append(found, own);
      for (const size_t index :
           asked.find(sidecar.name_of(position).value_or(all.only_symbol().value_or("")))) {
        Kernel& kernel = inspection.kernels[index];
        const Diagnostics problems = merge_sidecar(entry, kernel, file);
        if (!is_sound || first_error(problems) != nullptr) kernel.is_valid = false;
        append(found, problems);
      }
    }
  }
  const auto unmatched = [&] { return find_unmatched(sidecars_, all, file); };
  append(found, own_index ? unmatched() : memo_->unmatched_entries.get(unmatched));
  remove_repeats(found);
  append(inspection.diagnostics, found);
}

}  // namespace kernspect
