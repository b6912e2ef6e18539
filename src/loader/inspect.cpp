// Binary::inspect: reads images in parallel, then merges what they and the sidecars say.
#include <algorithm>
#include <numeric>
#include <set>

#include "base/file.hpp"
#include "base/limits.hpp"
#include "base/parallel.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "loader/binary.hpp"
#include "loader/facts.hpp"
#include "model/source_kernel.hpp"
#include "sidecar/merge.hpp"

namespace kernspect {
namespace {

// Of a fatbin's PTX builds, the best for a cubin is the one that it was compiled from.
void borrow_within_fatbin(std::span<ImageContent> contents) {
  std::unordered_multimap<std::string_view, const Kernel*> from_ptx;
  for (const ImageContent& content : contents) {
    for (const Kernel& kernel : content.kernels) {
      if (kernel.kind == ImageKind::Ptx) from_ptx.emplace(kernel.name, &kernel);
    }
  }
  for (ImageContent& content : contents) {
    for (Kernel& kernel : content.kernels) {
      if (kernel.kind != ImageKind::Cubin) break;
      const Kernel* best = nullptr;
      for (auto [each, end] = from_ptx.equal_range(kernel.name); each != end; ++each) {
        const Kernel& ptx = *each->second;
        if (have_same_parameters(ptx, kernel) && (best == nullptr || is_compiled_from(kernel, ptx)))
          best = &ptx;
      }
      if (best != nullptr) borrow_from_ptx(*best, kernel);
    }
  }
}

void borrow_from_own_fatbins(const std::vector<const Image*>& images, std::vector<ImageContent>& contents) {
  for (size_t begin = 0, end = 0; begin < images.size(); begin = end) {
    while (end < images.size() && images[end]->fatbin == images[begin]->fatbin) ++end;
    borrow_within_fatbin(std::span(contents).subspan(begin, end - begin));
  }
}

// The PTX only lends facts here, so its own faults and the caller's limits do not count.
void borrow_from_unselected(const Image& cubin, const Catalog& catalog, const Query& query, NameCache& names,
                            ImageContent& content) {
  std::vector<ImageContent> group;
  group.push_back(std::move(content));
  for (const Image& image : catalog.images) {
    if (image.fatbin != cubin.fatbin || image.kind != ImageKind::Ptx || !image.is_readable()) continue;
    group.push_back(read_kernels(image, catalog.name, query, {.validate = false}, names));
  }
  borrow_within_fatbin(group);
  content = std::move(group.front());
}

void keep_best_matches(const std::string& pattern, NameCache& names, std::vector<Kernel>& kernels) {
  const auto match = [&](const Kernel& kernel) {
    return match_name(pattern, kernel.name, names.demangled(kernel.name));
  };
  NameMatch best = NameMatch::None;
  for (const Kernel& kernel : kernels) best = std::max(best, match(kernel));
  std::erase_if(kernels, [&](const Kernel& kernel) { return match(kernel) != best; });
}

// The largest come first, so that no thread is left with one at the end.
std::vector<size_t> by_falling_cost(const std::vector<const Image*>& images) {
  std::vector<size_t> order(images.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&images](size_t i) {
    return std::pair(images[i]->kind == ImageKind::Ptx, images[i]->size);
  });
  return order;
}

// The builds of one kernel disagree with a sidecar in the same way, which is said once.
void remove_repeats(Diagnostics& diagnostics) {
  std::set<std::string> seen;
  std::erase_if(diagnostics,
                [&seen](const Diagnostic& diagnostic) { return !seen.insert(to_string(diagnostic)).second; });
}

Diagnostic unmatched_entry(const SidecarKernel& entry, const std::vector<Kernel>& kernels,
                           const std::string& file) {
  std::set<std::string> names;
  for (const Kernel& kernel : kernels) names.insert(printable(kernel.name));
  Diagnostic diagnostic = entry.name ? entry.name.where : entry.where;
  if (!entry.name) {
    diagnostic.message =
        fmt::format("this entry needs a \"name\", since {} has {}", file, count_of(names.size(), "kernel"));
  } else if (names.size() == 1) {
    diagnostic.message =
        fmt::format("the kernel is '{}' here but '{}' in {}", printable(*entry.name), *names.begin(), file);
  } else {
    const std::string hint = did_you_mean(*entry.name, {names.begin(), names.end()});
    constexpr size_t kMostListed = 8;
    const bool lists_all = hint.empty() && !names.empty() && names.size() <= kMostListed;
    diagnostic.message =
        fmt::format("there is no kernel '{}' in {}{}", printable(*entry.name), file,
                    lists_all ? ", which has " + join({names.begin(), names.end()}, ", ") : hint);
  }
  return diagnostic;
}

void warn_of_unknown_offsets(const std::string& file, Inspection& inspection) {
  for (const Kernel& kernel : inspection.kernels) {
    std::optional<std::string> doubt =
        kernel.is_valid != false ? explain_unknown_offset(kernel) : std::nullopt;
    if (!doubt) continue;
    inspection.diagnostics.push_back(
        {Severity::Warning, ErrorCode::ValidationFailed, {file}, std::move(*doubt)});
  }
}

}  // namespace

Inspection Binary::read_images(Query query) const {
  if (!sidecars_.empty()) query.sidecar = &sidecars_.back();
  const std::vector<const Image*> selected = images();
  std::vector<const Image*> readable;
  uint64_t total = 0;
  for (const Image* image : selected) {
    if (!image->is_readable() || (image->is_superseded && !config_.image)) continue;
    readable.push_back(image);
    total += image->size;
  }

  NameCache names;
  std::vector<ImageContent> contents(readable.size());
  const std::vector<size_t> order = by_falling_cost(readable);
  std::mutex mutex;
  uint64_t done = 0;
  size_t kernel_count = 0;
  parallel_for(readable.size(), thread_count(config_.threads), [&](size_t turn) {
    const Image& image = *readable[order[turn]];
    const ImageContent& content = contents[order[turn]] = read_kernels(image, name(), query, config_, names);
    const std::lock_guard lock(mutex);
    if ((kernel_count += content.kernels.size()) > value_of(Limit::Kernels))
      throw Error(ErrorCode::LimitExceeded, {name()}, "this has too many kernels; {}",
                  explain(Limit::Kernels));
    if (config_.log)
      log(fmt::format("image {}: {}, {}, {}", image.index, describe(image), human_size(image.size),
                      count_of(content.kernels.size(), "kernel")));
    if (config_.progress) config_.progress(done += image.size, total);
  });
  if (query.depth != Depth::Listing) borrow_from_own_fatbins(readable, contents);
  for (size_t i = 0; query.borrows_unselected && i < readable.size(); ++i) {
    borrow_from_unselected(*readable[i], catalog_, query, names, contents[i]);
  }

  Inspection inspection{.diagnostics = catalog_.errors};
  inspection.kernels.reserve(kernel_count);
  for (size_t i = 0; i < contents.size(); ++i) {
    ImageContent content = std::move(contents[i]);  // so that its memory goes as the result grows
    content.is_read ? void(++inspection.images_read) : inspection.failed_images.push_back(readable[i]->index);
    std::ranges::move(content.kernels, std::back_inserter(inspection.kernels));
    append(inspection.diagnostics, content.diagnostics);
    inspection.validation_ms += content.validation_ms;
  }
  if (readable.empty()) {
    inspection.diagnostics.push_back(
        {.code = ErrorCode::ExtractionFailed,
         .place = {name()},
         .message = fmt::format("kernels cannot be read from what is here: {}", describe_all(selected))});
  }
  if (!query.pattern.empty()) keep_best_matches(query.pattern, names, inspection.kernels);
  return inspection;
}

void Binary::apply_sidecars(const Query& query, Inspection& inspection) const {
  if (sidecars_.empty()) return append(inspection.diagnostics, sidecar_errors_);
  // An entry for a kernel that does not exist is an error, whichever kernels were asked for.
  Binary unfiltered = *this;
  unfiltered.config_ = {.validate = false, .threads = config_.threads};
  const bool is_whole = query.pattern.empty() && !config_.arch && !config_.kind && !config_.image;
  const Inspection listing = is_whole ? Inspection{} : unfiltered.read_images({Depth::Listing});
  const Inspection& all = is_whole ? inspection : listing;
  const bool has_one_name = std::ranges::all_of(
      all.kernels, [&all](const Kernel& kernel) { return kernel.name == all.kernels[0].name; });
  const std::string only_name = has_one_name && !all.kernels.empty() ? all.kernels[0].name : "";
  const KernelsByName among_all(all.kernels);
  const KernelsByName among_asked(inspection.kernels);

  Diagnostics found;
  for (const Sidecar& sidecar : sidecars_) {
    append(found, sidecar.diagnostics);
    const bool is_sound = first_error(sidecar.diagnostics) == nullptr;
    for (const SidecarKernel& entry : sidecar.kernels) {
      const std::string& meant = entry.name ? *entry.name : only_name;
      if (all.failed_images.empty() && among_all.find(meant).empty())
        found.push_back(unmatched_entry(entry, all.kernels, file_name(name())));
      for (const size_t index : among_asked.find(meant)) {
        Kernel& kernel = inspection.kernels[index];
        const Diagnostics problems = merge_sidecar(entry, kernel, file_name(name()));
        if (!is_sound || first_error(problems) != nullptr) kernel.is_valid = false;
        append(found, problems);
      }
    }
  }
  remove_repeats(found);
  append(inspection.diagnostics, found);
}

Inspection Binary::inspect(const Query& query) const {
  const Stopwatch stopwatch;
  Query deepened = query;
  // A sidecar's directions can be checked only against the analysis.
  if (query.depth == Depth::Validation && !sidecars_.empty()) deepened.depth = Depth::Analysis;
  Inspection inspection = read_images(deepened);
  if (!query.pattern.empty() && inspection.kernels.empty() && inspection.images_read > 0 &&
      inspection.failed_images.empty()) {
    throw kernel_not_found(name(), query.pattern, read_images({Depth::Listing}).kernels);
  }
  if (query.depth != Depth::Listing) {
    apply_sidecars(query, inspection);
    check_total_shared(inspection);
    warn_of_unknown_offsets(name(), inspection);
  }

  Statistics counted{.kernels = inspection.kernels.size(),
                     .load_ms = stopwatch.milliseconds(),
                     .validation_ms = inspection.validation_ms};
  for (const Kernel& kernel : inspection.kernels) {
    if (kernel.is_valid) ++(*kernel.is_valid ? counted.valid_kernels : counted.invalid_kernels);
  }
  statistics_->add(counted);
  return inspection;
}

void Binary::check_total_shared(Inspection& inspection) const {
  if (!config_.validate || !config_.max_shared) return;
  for (Kernel& kernel : inspection.kernels) {
    const uint64_t fixed = kernel.shared_memory_static.value_or(0);
    const uint64_t dynamic = kernel.shared_memory_dynamic.value_or(0);
    if (fixed > *config_.max_shared || fixed + dynamic <= *config_.max_shared) continue;
    kernel.is_valid = false;
    inspection.diagnostics.push_back(
        {.code = ErrorCode::LimitExceeded,
         .place = {name()},
         .message =
             fmt::format("'{}' uses {} bytes of static and {} of dynamic shared memory, but the limit is {}",
                         kernel.name, fixed, dynamic, *config_.max_shared)});
  }
}

}  // namespace kernspect
