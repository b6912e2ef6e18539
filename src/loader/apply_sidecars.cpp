// Binary::apply_sidecars: pairs each entry of a sidecar with the kernels that it means.
#include <algorithm>
#include <numeric>
#include <set>

#include "base/file.hpp"
#include "base/text.hpp"
#include "loader/binary_memo.hpp"
#include "loader/facts.hpp"
#include "sidecar/merge.hpp"

namespace kernspect {
namespace {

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

// Returns an error for each entry whose kernel does not exist. That holds whichever kernels were asked for.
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

// Returns the entries that a query needs. A launch needs only those of its own kernel, which keeps a large
// sidecar cheap.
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

KernelList list_of(std::span<const Kernel> kernels, bool is_whole) {
  KernelList list{.is_whole = is_whole};
  std::ranges::transform(kernels, std::back_inserter(list.kernels), to_indexed);
  return list;
}

}  // namespace

void Binary::apply_sidecars(const Query& query, Inspection& inspection) const {
  if (sidecars_.empty()) return;
  const auto file_of = [this](const Kernel& kernel) { return catalog_.images[kernel.image].file; };
  if (!std::ranges::is_sorted(inspection.kernels, {}, file_of))
    std::ranges::stable_sort(inspection.kernels, {}, file_of);
  std::set<uint32_t> failed;
  for (const uint32_t image : inspection.failed_images) failed.insert(catalog_.images[image].file);
  // A launch is not held up by the sidecars of other files.
  std::vector<uint32_t> files;
  if (query.image) {
    files.push_back(catalog_.images[*query.image].file);
  } else {
    for (const auto& [file, sidecars] : sidecars_) files.push_back(file);
  }
  for (const uint32_t file : files) {
    if (!has_sidecars(file)) continue;
    const auto kernels = std::ranges::equal_range(inspection.kernels, file, {}, file_of);
    append(inspection.diagnostics, apply_sidecars_of(file, query, kernels, !failed.contains(file)));
  }
}

Diagnostics Binary::apply_sidecars_of(uint32_t index, const Query& query, std::span<Kernel> kernels,
                                      bool is_whole) const {
  const FileSidecars& sidecars = sidecars_.at(index);
  if (sidecars.files.empty()) return sidecars.errors;
  // An inspection of everything has the names already, which saves reading the images again.
  std::optional<KernelIndex> own_index;
  if (query.pattern.empty() && !config_.has_filters()) own_index.emplace(list_of(kernels, is_whole));
  const KernelIndex& all = own_index ? *own_index : unfiltered_index(index);
  const std::string file = file_name(catalog_.files[index].name);
  const KernelsByName asked(kernels);

  Diagnostics found;
  for (const SidecarFile& sidecar : sidecars.files) {
    append(found, sidecar.diagnostics());
    for (const size_t position : entries_to_read(sidecar, query)) {
      Diagnostics own;
      SidecarKernel entry = sidecar.read(position, own);
      if (borrowed_types_ && !sidecar.described_code().digests.empty()) forget_types(entry);
      const bool is_sound = first_error(sidecar.diagnostics()) == nullptr && first_error(own) == nullptr;
      append(found, own);
      for (const size_t each :
           asked.find(sidecar.name_of(position).value_or(all.only_symbol().value_or("")))) {
        if (!borrowed_types_ && !describes(sidecar, kernels[each].image)) {
          kernels[each].is_valid = false;
          found.push_back(stale_sidecar(sidecar.described_code(), file));
          continue;
        }
        const Diagnostics problems = merge_sidecar(entry, kernels[each], file);
        if (!is_sound || first_error(problems) != nullptr) kernels[each].is_valid = false;
        append(found, problems);
      }
    }
  }
  const auto unmatched = [&] { return find_unmatched(sidecars.files, all, file); };
  append(found, own_index ? unmatched() : memo_->of_file(catalog_, index).unmatched_entries.get(unmatched));
  remove_repeats(found);
  return found;
}

}  // namespace kernspect
