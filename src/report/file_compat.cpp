#include "report/file_compat.hpp"

#include <algorithm>
#include <unordered_set>

#include "base/text.hpp"
#include "loader/advice.hpp"
#include "model/amd_target.hpp"

namespace kernspect {
namespace {

struct Answer {
  Support support = Support::None;
  std::string reason;
  std::string fix = {};
};

// Returns the major release in the name of CUDA's runtime, which is 13 for libcudart.so.13 and
// cudart64_13.dll. CUDA 11 calls its library cudart64_110.dll, so only two digits count.
std::optional<uint32_t> release_of_runtime(std::string_view library) {
  const bool is_dll = library.starts_with("cudart");
  const size_t mark = is_dll ? library.find('_') : library.find(".so.");
  if (mark == library.npos) return std::nullopt;
  const std::optional<uint64_t> major = parse_unsigned(library.substr(mark + (is_dll ? 1 : 4), 2));
  constexpr uint64_t kBeyondAnyRelease = 50;
  return major && *major < kBeyondAnyRelease ? std::optional(static_cast<uint32_t>(*major)) : std::nullopt;
}

std::optional<uint64_t> most_shared_bytes(const NamedGpu& gpu) {
  if (!gpu.gpu) return most_amd_shared_bytes(gpu.name);
  const Architecture* architecture = find_architecture(gpu.gpu->number);
  if (architecture == nullptr || architecture->most_shared_kib == 0) return std::nullopt;
  return uint64_t{architecture->most_shared_kib} << 10;
}

class FileChecker {
 public:
  FileChecker(const FileContent& content, const NamedGpu& gpu, const CompatFacts& facts)
      : content_(content), gpu_(gpu), facts_(facts), result_{content.file} {
    for (const FatbinContent& fatbin : content.fatbins) {
      auto& names = fatbin.is_linked() ? unlinked_names_ : linked_names_;
      for (const Kernel* kernel : fatbin.kernels) names.insert(kernel->name);
    }
  }

  void add(const FatbinContent& fatbin) {
    if ((facts_.is_narrowed && fatbin.kernels.empty()) || is_replaced(fatbin)) return;
    const Selection selection = select_for_gpu(fatbin, gpu_, facts_.toolkits);
    Answer answer = answer_for(fatbin, selection);
    // A fatbin of one kernel, as Triton's are, shares that kernel's fate.
    if (answer.support != Support::None && fatbin.kernels.size() == 1)
      answer = lack_of_shared(*fatbin.kernels[0]).value_or(answer);
    group(answer).fatbins.push_back(fatbin.index);
    if (selection.image != nullptr) group(answer).images.push_back(selection.image->index);

    const bool knows_kernels = selection.image != nullptr && !is_unread(*selection.image);
    std::unordered_set<std::string_view> seen;
    for (const Kernel* kernel : fatbin.kernels) {
      const bool is_chosen = !knows_kernels || kernel->image == selection.image->index;
      if (!is_chosen || !seen.insert(kernel->name).second) continue;
      const std::optional<Answer> own =
          answer.support != Support::None ? lack_of_shared(*kernel) : std::nullopt;
      group(own ? *own : answer).kernels.push_back(kernel);
    }
    for (const Kernel* kernel : fatbin.kernels) {
      if (!knows_kernels || !seen.insert(kernel->name).second) continue;
      group({Support::None, fmt::format("the {} that it would use lacks them", describe(*selection.image)),
             "compile them for this architecture too"})
          .kernels.push_back(kernel);
    }
  }

  FileCompatibility finish() {
    if (const Diagnostics& problems = content_.file->problems; !problems.empty())
      group({Support::Unknown, "a part of the file was not read: " + problems.front().message});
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
  CompatGroup& group(const Answer& answer) {
    if (!result_.groups.empty() && result_.groups[latest_].reason == answer.reason &&
        result_.groups[latest_].support == answer.support)
      return result_.groups[latest_];
    const auto [entry, is_new] =
        positions_.try_emplace({answer.support, answer.reason}, result_.groups.size());
    if (is_new) result_.groups.push_back({answer.support, answer.reason, answer.fix});
    latest_ = entry->second;
    return result_.groups[latest_];
  }

  bool is_unread(const Image& image) const {
    return std::ranges::binary_search(facts_.listing.failed_images, image.index);
  }

  // The driver is given the linked form of relocatable code, so that is where its kernels count.
  bool is_replaced(const FatbinContent& fatbin) const {
    const auto is_in_linked = [this](const Kernel* kernel) { return linked_names_.contains(kernel->name); };
    return fatbin.is_linked() && (std::ranges::any_of(fatbin.images, &Image::is_superseded) ||
                                  std::ranges::all_of(fatbin.kernels, is_in_linked));
  }

  Answer answer_for(const FatbinContent& fatbin, const Selection& selection) const {
    if (const std::optional<Answer> answer = lack_of_runtime(); answer && is_for_maker(fatbin, gpu_))
      return *answer;
    if (selection.image == nullptr) return answer_without_image(fatbin, selection);
    const Image& image = *selection.image;
    if (is_unread(image)) return {Support::Unknown, "the image that it would use cannot be read"};
    if (!selection.reason.empty()) return {Support::Unknown, selection.reason, selection.fix};
    if (image.kind != ImageKind::Ptx) return {Support::Native, "from the " + describe(image)};
    return answer_for_ptx(fatbin, image, "from the ");
  }

  Answer answer_for_ptx(const FatbinContent& fatbin, const Image& image, std::string_view how) const {
    const PtxLoad& load = facts_.loads.at(image.index);
    if (load.outcome != PtxLoad::Outcome::Loads)
      return {load.outcome == PtxLoad::Outcome::Fails ? Support::None : Support::Unknown, load.reason,
              load.fix};
    const std::optional<std::string> driver = oldest_driver_for(image);
    const std::string advice = advise_target(fatbin.images, gpu_.gpu.value_or(Gpu{}).number,
                                             toolkit_of(fatbin.images, facts_.toolkits));
    return {Support::Jit,
            fmt::format("{}{}{}", how, describe(image),
                        driver ? ", with a driver for CUDA " + *driver + " or newer" : ""),
            "to spare the compilation, " + advice};
  }

  Answer answer_without_image(const FatbinContent& fatbin, const Selection& selection) const {
    if (const std::optional<Answer> answer = link_again(fatbin)) return *answer;
    // The program links LTO-IR and bitcode itself, and we cannot see into them.
    const auto may_serve = [this](const Image* image) {
      if (image->is_readable()) return !image->target && is_unread(*image);
      if (!image->target) return gpu_.gpu || image->kind == ImageKind::Opaque;
      if (gpu_.gpu) return image->target->is_nvidia() && image->target->number <= gpu_.gpu->number;
      return image->target->is_amd() && match_amd_target(image->target->name, gpu_.name) != AmdMatch::No;
    };
    if (std::ranges::any_of(fatbin.images, may_serve))
      return {Support::Unknown, "it has LTO-IR or other code that cannot be read"};
    // Nobody can say whether kernels go without an image where none could be listed.
    const auto is_listed = [this](const Image* image) { return image->is_readable() && !is_unread(*image); };
    if (std::ranges::none_of(fatbin.images, is_listed))
      return {Support::Unknown, selection.reason + ", whose kernels cannot be read", selection.fix};
    return {Support::None, selection.reason, selection.fix};
  }

  // Where no linked cubin fits, the driver takes an image from each of the -rdc objects, and links them
  // again.
  std::optional<Answer> link_again(const FatbinContent& linked) const {
    const auto is_from_objects = [this](const Kernel* kernel) {
      return unlinked_names_.contains(kernel->name);
    };
    if (!gpu_.gpu || linked.is_linked() || std::ranges::none_of(linked.kernels, is_from_objects))
      return std::nullopt;
    std::optional<Answer> answer;
    for (const FatbinContent& object : content_.fatbins) {
      if (!object.is_linked()) continue;
      const Selection selection = select_for_gpu(object, gpu_, facts_.toolkits);
      if (selection.image == nullptr) {
        return Answer{
            Support::None,
            "no linked cubin fits, and one of its -rdc objects cannot be linked again: " + selection.reason,
            selection.fix};
      }
      if (selection.image->kind != ImageKind::Ptx) continue;
      if (is_unread(*selection.image))
        return Answer{Support::Unknown, "the image that it would use cannot be read"};
      const Answer own = answer_for_ptx(object, *selection.image, "by linking again from the ");
      if (own.support != Support::Jit) return own;
      if (!answer) answer = own;
    }
    return answer;
  }

  std::optional<Answer> lack_of_runtime() const {
    const std::string& library = content_.file->cuda_runtime;
    const std::optional<uint32_t> release = release_of_runtime(library);
    if (!release || !gpu_.gpu || !gpu_.gpu->driver || gpu_.gpu->driver->major >= *release)
      return std::nullopt;
    const uint32_t driver = gpu_.gpu->driver->major;
    return Answer{
        Support::None, fmt::format("it needs {}, but the driver is for CUDA {}", printable(library), driver),
        fmt::format("use a driver for CUDA {}.0 or newer, or rebuild with CUDA {}", *release, driver)};
  }

  std::optional<Answer> lack_of_shared(const Kernel& kernel) const {
    if (!kernel.shared_memory_dynamic) return std::nullopt;
    const std::optional<uint64_t> most = most_shared_bytes(gpu_);
    const uint64_t needed = kernel.shared_memory_static.value_or(0) + *kernel.shared_memory_dynamic;
    constexpr uint64_t kOnEveryGpu = 48 << 10;
    if (needed <= most.value_or(kOnEveryGpu)) return std::nullopt;
    const std::string need = fmt::format("with its sidecar it needs {} bytes of shared memory", needed);
    if (!most)
      return Answer{Support::Unknown, fmt::format("{}, and the limit of {} is not known", need, gpu_.name)};
    return Answer{Support::None, fmt::format("{}, but {} allows {}", need, gpu_.name, *most),
                  "build it with smaller tiles or fewer stages"};
  }

  const FileContent& content_;
  const NamedGpu& gpu_;
  const CompatFacts& facts_;
  FileCompatibility result_;
  std::map<std::pair<Support, std::string>, size_t> positions_;  // of the groups
  size_t latest_ = 0;                                            // the group that was last asked for
  std::unordered_set<std::string_view> linked_names_;
  std::unordered_set<std::string_view> unlinked_names_;
};

}  // namespace

Selection select_for_gpu(const FatbinContent& fatbin, const NamedGpu& gpu, const Toolkits& toolkits) {
  return gpu.gpu ? select_image(fatbin.images, *gpu.gpu, toolkits)
                 : select_amd_image(fatbin.images, gpu.name);
}

bool is_for_maker(const FatbinContent& fatbin, const NamedGpu& gpu) {
  return std::ranges::any_of(fatbin.images, [&gpu](const Image* image) {
    if (image->target) return gpu.gpu ? image->target->is_nvidia() : image->target->is_amd();
    if (image->kind == ImageKind::Opaque) return true;
    return gpu.gpu ? image->kind != ImageKind::Amdgpu && image->kind != ImageKind::Riscv
                   : image->kind == ImageKind::Amdgpu;
  });
}

FileCompatibility check_file(const FileContent& content, const NamedGpu& gpu, const CompatFacts& facts,
                             bool leaves_out_others) {
  FileChecker checker(content, gpu, facts);
  for (const FatbinContent& fatbin : content.fatbins) {
    if (!leaves_out_others || is_for_maker(fatbin, gpu)) checker.add(fatbin);
  }
  return checker.finish();
}

}  // namespace kernspect
