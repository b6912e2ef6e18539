#include "report/compat.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "base/enum_names.hpp"
#include "base/text.hpp"

namespace kernspect {
namespace {

struct Fatbin {
  std::vector<const Image*> images;
  std::vector<const Kernel*> kernels;
};

class CompatChecker {
 public:
  CompatChecker(const NamedGpu& gpu, const Inspection& listing) : result_{gpu}, listing_(listing) {
    for (const Kernel& kernel : listing.kernels) {
      if (kernel.toolkit_major) toolkits_[kernel.image] = *kernel.toolkit_major;
    }
  }

  void add(uint32_t index, const Fatbin& fatbin) {
    const Selection selection = select(fatbin);
    const bool is_unread = selection.image != nullptr &&
                           std::ranges::binary_search(listing_.failed_images, selection.image->index);
    CompatGroup& own = is_unread ? group(Support::Unknown, "the image that it would use cannot be read", "")
                                 : group_for(selection, fatbin);
    own.fatbins.push_back(index);
    if (selection.image != nullptr) own.images.push_back(selection.image->index);
    const size_t position = static_cast<size_t>(&own - result_.groups.data());

    std::unordered_set<std::string_view> seen;
    for (const Kernel* kernel : fatbin.kernels) {
      const bool is_chosen =
          selection.image == nullptr || is_unread || kernel->image == selection.image->index;
      if (is_chosen && seen.insert(kernel->name).second) result_.groups[position].kernels.push_back(kernel);
    }
    for (const Kernel* kernel : fatbin.kernels) {
      if (selection.image == nullptr || !seen.insert(kernel->name).second) continue;
      group(Support::None, fmt::format("the {} that it would use lacks them", describe(*selection.image)),
            "compile them for this architecture too")
          .kernels.push_back(kernel);
    }
  }

  Compatibility finish() {
    std::ranges::stable_sort(result_.groups, {}, &CompatGroup::support);
    std::unordered_set<std::string_view> running;
    for (const CompatGroup& each : result_.groups) {
      for (const Kernel* kernel : each.kernels) {
        if (each.support < Support::None) running.insert(kernel->name);
        if (each.support == Support::None && running.contains(kernel->name)) ++result_.covered_elsewhere;
      }
    }
    return std::move(result_);
  }

 private:
  Selection select(const Fatbin& fatbin) const {
    if (result_.gpu.gpu) return select_image(fatbin.images, *result_.gpu.gpu, toolkits_);
    return select_amd_image(fatbin.images, result_.gpu.name);
  }

  CompatGroup& group(Support support, const std::string& reason, const std::string& fix) {
    const auto found = std::ranges::find_if(result_.groups, [&](const CompatGroup& each) {
      return each.support == support && each.reason == reason;
    });
    return found != result_.groups.end() ? *found
                                         : result_.groups.emplace_back(CompatGroup{support, reason, fix});
  }

  CompatGroup& group_for(const Selection& selection, const Fatbin& fatbin) {
    if (selection.image == nullptr) {
      // LTO-IR is linked by the program itself, and we cannot see into it.
      const auto may_serve = [this](const Image* image) {
        if (image->is_readable()) return false;
        const Target target = image->target.value_or(Target{});
        if (!result_.gpu.gpu) return image->kind == ImageKind::Opaque && target.number == 0;
        return target.is_nvidia() && target.number <= result_.gpu.gpu->number;
      };
      if (std::ranges::none_of(fatbin.images, may_serve))
        return group(Support::None, selection.reason, selection.fix);
      return group(Support::Unknown, "it has LTO-IR or other code that cannot be read", "");
    }
    if (!selection.reason.empty()) return group(Support::Unknown, selection.reason, selection.fix);
    const Image& image = *selection.image;
    if (image.kind != ImageKind::Ptx) return group(Support::Native, "from the " + describe(image), "");
    const std::optional<std::string> driver = oldest_driver_for(image.ptx_version.value_or(PtxVersion{}));
    return group(Support::Jit,
                 fmt::format("from the {}{}", describe(image),
                             driver ? ", with a driver for CUDA " + *driver + " or newer" : ""),
                 fmt::format("to spare the compilation, add -gencode arch=compute_{0},code=sm_{0}",
                             result_.gpu.gpu.value_or(Gpu{}).number));
  }

  Compatibility result_;
  const Inspection& listing_;
  Toolkits toolkits_;
};

std::string find_caveat(const NamedGpu& named) {
  if (!named.gpu) return "";
  const Architecture* architecture = find_architecture(named.gpu->number);
  if (architecture == nullptr)
    return fmt::format("{} is not a known architecture, so this follows the general rules", named.name);
  if (!named.gpu->max_ptx_version || architecture->since <= *named.gpu->max_ptx_version) return "";
  return fmt::format("that driver is older than {}, which needs CUDA {} or newer", named.name,
                     oldest_driver_for(architecture->since).value_or("?"));
}

// If `listing` was narrowed to some kernels, only their fatbins count.
Compatibility check_compatibility(const Binary& binary, const Inspection& listing, bool is_narrowed,
                                  const NamedGpu& gpu) {
  std::map<uint32_t, Fatbin> fatbins;
  for (const Image* image : binary.images()) fatbins[image->fatbin].images.push_back(image);
  for (const Kernel& kernel : listing.kernels)
    fatbins[binary.catalog().images[kernel.image].fatbin].kernels.push_back(&kernel);
  CompatChecker checker(gpu, listing);
  for (const auto& [index, fatbin] : fatbins) {
    // The driver is given only the linked form of relocatable code.
    const bool is_superseded = std::ranges::any_of(fatbin.images, &Image::is_superseded);
    if (!is_superseded && !(is_narrowed && fatbin.kernels.empty())) checker.add(index, fatbin);
  }
  Compatibility result = checker.finish();
  result.caveat = find_caveat(gpu);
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

size_t Compatibility::fatbin_count(Support support) const {
  size_t count = 0;
  for (const CompatGroup& group : groups) count += group.support == support ? group.fatbins.size() : 0;
  return count;
}

size_t Compatibility::kernel_count(Support support) const {
  size_t count = 0;
  for (const CompatGroup& group : groups) count += group.support == support ? group.kernels.size() : 0;
  return count;
}

CompatReport::CompatReport(const Binary& binary, const CompatQuestion& question)
    : names_gpus(!question.gpus.empty()) {
  const std::vector<NamedGpu> gpus = choose_gpus(binary, question);
  // Newer PTX is part of the answer here, and no error.
  listing = binary.inspect({.depth = Depth::Listing, .pattern = question.pattern, .ignores_ptx_limit = true});
  if (listing.images_read == 0) {
    const Diagnostic* cause = first_error(listing.diagnostics);
    throw Error(ErrorCode::ExtractionFailed, {binary.name()},
                "no image could be read, so there is no answer{}",
                cause != nullptr ? "\n" + to_string(*cause) : "");
  }
  for (const NamedGpu& gpu : gpus)
    results.push_back(check_compatibility(binary, listing, !question.pattern.empty(), gpu));
}

bool CompatReport::is_refusal() const {
  const auto lacks_image = [](const Compatibility& result) { return result.kernel_count(Support::None) > 0; };
  return names_gpus && std::ranges::any_of(results, lacks_image);
}

}  // namespace kernspect
