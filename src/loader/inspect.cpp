// Binary::inspect: reads images in parallel, and then merges what they say.
#include <algorithm>
#include <numeric>
#include <set>

#include "base/limits.hpp"
#include "base/parallel.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "loader/binary_memo.hpp"
#include "loader/borrowed_types.hpp"
#include "loader/facts.hpp"
#include "model/source_kernel.hpp"

namespace kernspect {
namespace {

// Lends each cubin's kernel the facts of its PTX. If a fatbin has several PTX builds, the best is the one
// that the cubin was compiled from.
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

void keep_best_matches(const std::string& pattern, NameCache& names, std::vector<Kernel>& kernels) {
  const auto match = [&](const Kernel& kernel) {
    return match_name(pattern, kernel.name, names.demangled(kernel.name));
  };
  NameMatch best = NameMatch::None;
  for (const Kernel& kernel : kernels) best = std::max(best, match(kernel));
  std::erase_if(kernels, [&](const Kernel& kernel) { return match(kernel) != best; });
}

void keep_variables_beside_kernels(Inspection& inspection) {
  std::set<uint32_t> images;
  for (const Kernel& kernel : inspection.kernels) images.insert(kernel.image);
  std::erase_if(inspection.variables,
                [&images](const ModuleVariable& each) { return !images.contains(each.image); });
}

// Returns the order in which to read images. PTX and large images come first, so that no thread is left alone
// with a slow one at the end.
std::vector<size_t> by_falling_cost(const std::vector<const Image*>& images) {
  std::vector<size_t> order(images.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&images](size_t i) {
    return std::pair(images[i]->kind == ImageKind::Ptx, images[i]->size);
  });
  return order;
}

// Moves one image's results into the inspection. It takes `content` by value, so that its memory is freed as
// the inspection grows.
void add_image(ImageContent content, const Image& image, Inspection& inspection) {
  if (content.is_read) {
    ++inspection.images_read;
  } else {
    inspection.failed_images.push_back(image.index);
  }
  std::ranges::move(content.kernels, std::back_inserter(inspection.kernels));
  std::ranges::move(content.variables, std::back_inserter(inspection.variables));
  append(inspection.diagnostics, content.diagnostics);
  inspection.validation_ms += content.validation_ms;
}

Diagnostic nothing_readable(const std::string& file, const std::vector<const Image*>& images) {
  return {.code = ErrorCode::ExtractionFailed,
          .place = {file},
          .message = fmt::format("kernels cannot be read from what is here: {}", describe_all(images))};
}

// Warns of each fatbin that has no readable image. One that has any has the same kernels in its other images,
// so those hide nothing.
void warn_of_unread_code(const Catalog& catalog, const std::vector<const Image*>& images, Diagnostics& out) {
  std::map<uint32_t, std::vector<const Image*>> by_file;
  std::map<uint32_t, bool> is_hidden;  // by fatbin
  for (const Image* image : images) {
    if (image->is_readable()) continue;
    const auto [entry, is_new] = is_hidden.try_emplace(image->fatbin);
    if (is_new)
      entry->second = std::ranges::none_of(images_of_fatbin(catalog, image->fatbin), &Image::is_readable);
    if (entry->second) by_file[image->file].push_back(image);
  }
  for (const auto& [index, unread] : by_file) {
    const CatalogFile& file = catalog.files[index];
    out.push_back({Severity::Warning,
                   ErrorCode::ExtractionFailed,
                   {file.is_in_package ? catalog.name + "/" + file.name : catalog.name},
                   fmt::format("the kernels of {} cannot be read: {}", count_of(unread.size(), "image"),
                               describe_all(unread))});
  }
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

std::vector<const Image*> Binary::readable_among(const std::vector<const Image*>& images) const {
  std::vector<const Image*> readable = images;
  std::erase_if(readable, [this](const Image* image) {
    return !image->is_readable() || (image->is_superseded && config_.image != image->index);
  });
  return readable;
}

KernelList Binary::list_images(const std::vector<const Image*>& images) const {
  const std::vector<const Image*> readable = readable_among(images);
  // The one image of a file is sure to be asked about next.
  KeptImages* kept = readable.size() == 1 ? &memo_->images : nullptr;
  std::vector<KernelList> lists(readable.size());
  read_in_parallel(readable, [&](size_t i) {
    lists[i] = list_kernels(*readable[i], name(), winning_sidecar(readable[i]->file), kept);
    return lists[i].kernels.size();
  });
  KernelList all{.diagnostics = problems_};
  for (KernelList& list : lists) {
    std::ranges::move(list.kernels, std::back_inserter(all.kernels));
    append(all.diagnostics, list.diagnostics);
    all.toolkits.merge(list.toolkits);
    all.is_whole &= list.is_whole;
  }
  if (readable.empty()) all.diagnostics.push_back(nothing_readable(name(), images));
  return all;
}

const KernelIndex& Binary::index() const {
  return memo_->index.get([this] { return list_images(images()); });
}

const KernelIndex& Binary::unfiltered_index(uint32_t file) const {
  if (!config_.has_filters() && catalog_.files.size() == 1) return index();
  const Memo::OfFile& memo = memo_->of_file(catalog_, file);
  return memo.unfiltered_index.get([&] {
    std::vector<const Image*> all;
    for (const uint32_t image : memo.images) all.push_back(&catalog_.images[image]);
    return list_images(all);
  });
}

Query Binary::query_for(const Image& image, Query query) const {
  query.sidecar = winning_sidecar(image.file);
  // A sidecar's directions can be checked only against the analysis.
  if (query.sidecar != nullptr && (query.depth != Depth::Listing || query.applies_sidecars))
    query.depth = Depth::Analysis;
  return query;
}

// `read` is given a position in `images`, and returns how many kernels it found there.
void Binary::read_in_parallel(const std::vector<const Image*>& images,
                              const std::function<size_t(size_t)>& read) const {
  const std::vector<size_t> order = by_falling_cost(images);
  uint64_t total = 0;
  for (const Image* image : images) total += image->size;
  std::mutex mutex;
  uint64_t done = 0;
  size_t kernel_count = 0;
  parallel_for(images.size(), thread_count(config_.threads), [&](size_t turn) {
    const Image& image = *images[order[turn]];
    const size_t found = read(order[turn]);
    const std::lock_guard lock(mutex);
    if ((kernel_count += found) > value_of(Limit::Kernels))
      throw Error(ErrorCode::LimitExceeded, {name()}, "this has too many kernels; {}",
                  explain(Limit::Kernels));
    if (config_.log)
      log(fmt::format("image {}: {}, {}, {}", image.index, describe(image), human_size(image.size),
                      count_of(found, "kernel")));
    if (config_.progress) config_.progress(done += image.size, total);
  });
}

Inspection Binary::read_one_build(const Query& query) const {
  const Image& image = catalog_.images.at(query.image.value());
  NameCache names;
  std::vector<ImageContent> group;
  group.push_back(read_kernels(image, name(), query_for(image, query), config_, names, &memo_->images));
  // The PTX of a cubin's fatbin only lends facts here, so its own faults and the caller's limits do not
  // count.
  if (image.kind == ImageKind::Cubin && !config_.kind) {
    for (const Image& other : images_of_fatbin(catalog_, image.fatbin)) {
      if (other.kind == ImageKind::Ptx && other.is_readable())
        group.push_back(
            read_kernels(other, name(), query_for(other, query), {.validate = false}, names, &memo_->images));
    }
    borrow_within_fatbin(group);
  }
  Inspection inspection{.diagnostics = problems_};
  add_image(std::move(group.front()), image, inspection);
  return inspection;
}

Inspection Binary::read_images(const Query& query) const {
  if (query.image) return read_one_build(query);
  const std::vector<const Image*> selected = images();
  const std::vector<const Image*> readable = readable_among(selected);
  NameCache names;
  std::vector<ImageContent> contents(readable.size());
  read_in_parallel(readable, [&](size_t i) {
    contents[i] = read_kernels(*readable[i], name(), query_for(*readable[i], query), config_, names);
    return contents[i].kernels.size();
  });
  if (query.depth != Depth::Listing) borrow_from_own_fatbins(readable, contents);

  Inspection inspection{.diagnostics = problems_};
  if (query.warns_of_unread && !readable.empty())
    warn_of_unread_code(catalog_, selected, inspection.diagnostics);
  size_t kernel_count = 0;
  for (const ImageContent& content : contents) kernel_count += content.kernels.size();
  inspection.kernels.reserve(kernel_count);
  for (size_t i = 0; i < contents.size(); ++i) add_image(std::move(contents[i]), *readable[i], inspection);
  if (readable.empty()) inspection.diagnostics.push_back(nothing_readable(name(), selected));
  if (query.pattern.empty()) return inspection;
  keep_best_matches(query.pattern, names, inspection.kernels);
  keep_variables_beside_kernels(inspection);
  return inspection;
}

Inspection Binary::inspect(const Query& query) const {
  const Stopwatch stopwatch;
  Inspection inspection = read_images(query);
  for (Kernel& kernel : inspection.kernels) {
    const CatalogFile& file = catalog_.files[catalog_.images[kernel.image].file];
    if (file.is_in_package) kernel.file = file.name;
  }
  if (!query.pattern.empty() && inspection.kernels.empty() && inspection.images_read > 0 &&
      inspection.failed_images.empty()) {
    throw kernel_not_found(name(), query.pattern, index().symbols());
  }
  if (borrowed_types_ && query.depth != Depth::Listing) {
    for (Kernel& kernel : inspection.kernels)
      append(inspection.diagnostics, borrowed_types_->lend_to(kernel, name()));
  }
  if (query.depth != Depth::Listing || query.applies_sidecars) apply_sidecars(query, inspection);
  add_variable_types(inspection);
  if (query.depth != Depth::Listing) {
    if (!query.image) compare_with_host(inspection);
    check_total_shared(inspection);
    warn_of_unknown_offsets(name(), inspection);
  }

  Statistics counted{.kernels = inspection.kernels.size(),
                     .load_ms = stopwatch.milliseconds(),
                     .validation_ms = inspection.validation_ms};
  for (const Kernel& kernel : inspection.kernels) {
    if (kernel.is_valid == true) ++counted.valid_kernels;
    if (kernel.is_valid == false) ++counted.invalid_kernels;
  }
  statistics_->add(counted);
  return inspection;
}

void Binary::check_total_shared(Inspection& inspection) const {
  if (!config_.max_shared) return;
  for (Kernel& kernel : inspection.kernels) {
    kernel.shared_memory_limit = config_.max_shared;
    if (!config_.validate) continue;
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
