#include "report/compat.hpp"

#include <algorithm>
#include <set>

#include "base/enum_names.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "report/file_compat.hpp"

namespace kernspect {
namespace {

std::string find_caveat(const NamedGpu& named) {
  if (!named.gpu) return "";
  const Architecture* architecture = find_architecture(named.gpu->number);
  if (architecture == nullptr)
    return fmt::format("{} is not a known architecture, so this follows the general rules", named.name);
  if (!named.gpu->max_ptx_version || architecture->since <= *named.gpu->max_ptx_version) return "";
  return fmt::format("that driver is older than {}, which needs CUDA {} or newer", named.name,
                     oldest_driver_for(architecture->since).value_or("?"));
}

std::vector<FileContent> sort_into_files(const Binary& binary, const Inspection& listing) {
  const Catalog& catalog = binary.catalog();
  std::map<uint32_t, FatbinContent> fatbins;
  for (const Image* image : binary.images()) fatbins[image->fatbin].images.push_back(image);
  for (const Kernel& kernel : listing.kernels)
    fatbins[catalog.images[kernel.image].fatbin].kernels.push_back(&kernel);
  std::vector<FileContent> files(catalog.files.size());
  for (auto& [index, fatbin] : fatbins) {
    fatbin.index = index;
    files[fatbin.images.front()->file].fatbins.push_back(std::move(fatbin));
  }
  for (uint32_t i = 0; i < files.size(); ++i) {
    const bool counts =
        !files[i].fatbins.empty() || (binary.is_chosen(i) && !catalog.files[i].problems.empty());
    if (counts) files[i].file = &catalog.files[i];
  }
  std::erase_if(files, [](const FileContent& content) { return content.file == nullptr; });
  return files;
}

// Validating takes far longer than listing, so only the PTX that some GPU would use is judged.
void judge_chosen_ptx(const Binary& binary, const std::vector<FileContent>& files,
                      const std::vector<NamedGpu>& gpus, CompatFacts& facts) {
  for (const FileContent& content : files) {
    for (const FatbinContent& fatbin : content.fatbins) {
      if (facts.is_narrowed && fatbin.kernels.empty() && !fatbin.is_linked()) continue;
      for (const NamedGpu& gpu : gpus) {
        const Image* image = gpu.gpu ? select_for_gpu(fatbin, gpu, facts.toolkits).image : nullptr;
        if (image != nullptr && image->kind == ImageKind::Ptx) facts.loads.try_emplace(image->index);
      }
    }
  }
  std::vector<std::pair<const uint32_t, PtxLoad>*> pending;
  for (auto& entry : facts.loads) pending.push_back(&entry);
  parallel_for(pending.size(), thread_count(binary.config().threads), [&](size_t i) {
    pending[i]->second = judge_ptx(binary, binary.catalog().images[pending[i]->first]);
  });
}

Compatibility check_compatibility(const std::vector<FileContent>& files, const NamedGpu& gpu,
                                  const CompatFacts& facts) {
  const auto is_own = [&](const FatbinContent& fatbin) {
    return is_for_maker(fatbin, gpu) && !(facts.is_narrowed && fatbin.kernels.empty());
  };
  const auto has_own = [&is_own](const FileContent& content) {
    return std::ranges::any_of(content.fatbins, is_own);
  };
  // Where there is nothing but another maker's code, that is the answer.
  const bool leaves_out_others = std::ranges::any_of(files, has_own);
  Compatibility result{.gpu = gpu, .caveat = find_caveat(gpu)};
  for (const FileContent& content : files) {
    FileCompatibility own = check_file(content, gpu, facts, leaves_out_others);
    const auto is_others = [&gpu](const FatbinContent& fatbin) { return !is_for_maker(fatbin, gpu); };
    if (!own.groups.empty()) {
      result.files.push_back(std::move(own));
    } else if (std::ranges::all_of(content.fatbins, is_others)) {
      result.left_out.push_back(content.file);
    }
  }
  return result;
}

// AMD's code is tied to its processor, so of those the matrix has the ones that the file is for.
std::vector<NamedGpu> all_gpus_for(const Binary& binary) {
  std::set<std::string> names;
  bool has_others = false;
  for (const Image* image : binary.images()) {
    const bool is_amd = image->target && image->target->is_amd();
    if (is_amd) names.insert(image->target->name);
    has_others |= !is_amd;
  }
  std::vector<NamedGpu> gpus = has_others ? known_gpus() : std::vector<NamedGpu>();
  for (const std::string& name : names) gpus.push_back({name, std::nullopt});
  return gpus;
}

std::vector<NamedGpu> choose_gpus(const Binary& binary, const CompatQuestion& question) {
  std::vector<NamedGpu> gpus;
  for (const std::string& list : question.gpus) {
    for (const std::string_view name : split(list, ',')) gpus.push_back(parse_gpu(name));
  }
  if (question.gpus.empty()) gpus = all_gpus_for(binary);
  for (NamedGpu& named : gpus) {
    if (!named.gpu) continue;
    named.gpu->max_ptx_version = binary.config().max_ptx_version;
    if (!question.driver.empty()) named.gpu->set_driver(parse_driver(question.driver));
  }
  return gpus;
}

}  // namespace

std::string_view to_string(Support support) {
  constexpr EnumNames<Support, 4> kNames = {{"native", "jit", "none", "unknown"}};
  return kNames.name(support);
}

size_t FileCompatibility::fatbin_count(Support support) const {
  size_t count = 0;
  for (const CompatGroup& group : groups) count += group.support == support ? group.fatbins.size() : 0;
  return count;
}

size_t FileCompatibility::kernel_count(Support support) const {
  size_t count = 0;
  for (const CompatGroup& group : groups) count += group.support == support ? group.kernels.size() : 0;
  return count;
}

Support FileCompatibility::answer() const {
  if (kernel_count(Support::None) > 0) return Support::None;
  if (std::ranges::count(groups, Support::Unknown, &CompatGroup::support) > 0) return Support::Unknown;
  return kernel_count(Support::Jit) > 0 ? Support::Jit : Support::Native;
}

size_t Compatibility::fatbin_count(Support support) const {
  size_t count = 0;
  for (const FileCompatibility& file : files) count += file.fatbin_count(support);
  return count;
}

size_t Compatibility::kernel_count(Support support) const {
  size_t count = 0;
  for (const FileCompatibility& file : files) count += file.kernel_count(support);
  return count;
}

size_t Compatibility::file_count(Support answer) const {
  return static_cast<size_t>(std::ranges::count(files, answer, &FileCompatibility::answer));
}

CompatReport::CompatReport(const Binary& binary, const CompatQuestion& question)
    : names_gpus(!question.gpus.empty()) {
  const std::vector<NamedGpu> gpus = choose_gpus(binary, question);
  // Newer PTX is part of the answer here, and no error.
  listing = binary.inspect({.depth = Depth::Listing,
                            .pattern = question.pattern,
                            .ignores_ptx_limit = true,
                            .applies_sidecars = true,
                            .warns_of_unread = false});
  // LTO-IR and bitcode have targets, so for those there is an answer, which is "unknown".
  const bool has_readable = std::ranges::any_of(binary.images(), &Image::is_readable);
  if (listing.images_read == 0 && has_readable) {
    const Diagnostic* cause = first_error(listing.diagnostics);
    throw Error(ErrorCode::ExtractionFailed, {binary.name()},
                "no image could be read, so there is no answer{}",
                cause != nullptr ? "\n" + to_string(*cause) : "");
  }
  CompatFacts facts{.listing = listing, .is_narrowed = !question.pattern.empty()};
  for (const Kernel& kernel : listing.kernels) {
    if (kernel.toolkit_major) facts.toolkits[kernel.image] = *kernel.toolkit_major;
  }
  const std::vector<FileContent> files = sort_into_files(binary, listing);
  has_many_files = files.size() > 1;
  judge_chosen_ptx(binary, files, gpus, facts);
  for (const NamedGpu& gpu : gpus) results.push_back(check_compatibility(files, gpu, facts));
}

bool CompatReport::is_refusal() const {
  const auto lacks_image = [](const Compatibility& result) { return result.kernel_count(Support::None) > 0; };
  return names_gpus && std::ranges::any_of(results, lacks_image);
}

}  // namespace kernspect
