// From a name to one kernel in one image.
#include <algorithm>

#include "base/text.hpp"
#include "loader/binary.hpp"
#include "loader/facts.hpp"
#include "loader/ptx_source.hpp"
#include "model/layout.hpp"

namespace kernspect {
namespace {

// Throws if several source files define the kernel, and their definitions may differ. The copies of a
// template are the same code, but static kernels that share a name are not. Relocatable code stays beside
// what it was linked into, so each kind is counted apart.
void check_one_definition(const std::vector<const IndexedKernel*>& builds, const Catalog& catalog,
                          bool is_relocatable) {
  const IndexedKernel& first = *builds.front();
  const std::optional<CppName> cpp = demangle(first.name);
  const bool is_instance = cpp && cpp->full.starts_with("void ");
  std::map<uint32_t, const Image*> places;
  bool may_differ = false;
  for (const IndexedKernel* build : builds) {
    const Image& image = catalog.images[build->image];
    if (image.is_relocatable != is_relocatable) continue;
    places.emplace(image.fatbin, &image);
    may_differ |= build->linkage != Linkage::Weak && !is_instance;
    may_differ |= build->parameter_count != first.parameter_count;
  }
  if (places.size() <= 1 || !may_differ) return;
  std::vector<std::string> list;
  list.reserve(places.size());
  for (const auto& [fatbin, image] : places)
    list.push_back(fmt::format("{} ({})", image->index, printable(location_of(*image))));
  const Cure cure = Cure::setting("image");
  throw Error(ErrorCode::AmbiguousKernel, {catalog.name},
              "'{}' is defined in {} places; choose an image with {}: {}", first.name, places.size(),
              cure.text(), join(list, ", "))
      .with(cure);
}

template <class Kernels, class Name>
std::vector<std::string> symbols_of(const Kernels& kernels, Name name) {
  std::vector<std::string> symbols;
  std::ranges::transform(kernels, std::back_inserter(symbols), name);
  return symbols;
}

bool have_same_layout(const Kernel& a, const Kernel& b) {
  return have_same_parameters(a, b) &&
         std::ranges::equal(a.parameters, b.parameters, {}, &Parameter::offset, &Parameter::offset);
}

// Returns the position of the build that one of AMD's GPUs would run.
size_t choose_amd_build(const std::vector<Kernel>& kernels, const Catalog& catalog,
                        const std::string& pattern, const std::string& gpu) {
  std::vector<const Image*> builds;
  for (const Kernel& kernel : kernels) {
    if (kernel.name != kernels.front().name || !have_same_parameters(kernel, kernels.front()))
      throw ambiguous_kernel(catalog.name, pattern, symbols_of(kernels, &Kernel::name));
    builds.push_back(&catalog.images[kernel.image]);
  }
  const Selection selection = select_amd_image(builds, gpu);
  if (selection.image == nullptr || !selection.reason.empty())
    throw Error(selection.code, {catalog.name}, "'{}' has no sure build for {}: {}; {}", pattern, gpu,
                selection.reason, selection.fix);
  return static_cast<size_t>(std::ranges::find(builds, selection.image) - builds.begin());
}

}  // namespace

std::vector<const IndexedKernel*> Binary::builds_of(const std::string& pattern) const {
  if (pattern.empty()) throw Error(ErrorCode::InvalidArgument, {name()}, "the kernel's name is empty");
  std::vector<const IndexedKernel*> builds = index().find(pattern);
  if (builds.empty()) {
    if (const Diagnostic* error = first_error(index().list().diagnostics)) throw Error(*error);
    throw kernel_not_found(name(), pattern, index().symbols());
  }
  const auto is_another = [&builds](const IndexedKernel* build) {
    return build->name != builds.front()->name;
  };
  if (std::ranges::any_of(builds, is_another))
    throw ambiguous_kernel(name(), pattern, symbols_of(builds, &IndexedKernel::name));
  for (const bool is_relocatable : {false, true}) check_one_definition(builds, catalog_, is_relocatable);
  return builds;
}

Selection Binary::select_for(std::span<const Image* const> builds, const ImageDemand& demand) const {
  if (!demand.gpu) return select_image_for_cpu(builds, config_.max_ptx_version);
  std::vector<const Image*> usable(builds.begin(), builds.end());
  if (!demand.runs_cubins)
    std::erase_if(usable, [](const Image* image) { return image->kind != ImageKind::Ptx; });
  if (usable.empty()) return select_image_for_cpu(builds, config_.max_ptx_version);  // which says what to do
  Gpu gpu = *demand.gpu;
  if (config_.max_ptx_version)
    gpu.max_ptx_version =
        std::min(*config_.max_ptx_version, gpu.max_ptx_version.value_or(*config_.max_ptx_version));
  return select_image(usable, gpu, index().list().toolkits);
}

const Image* Binary::choose_image(uint32_t fatbin, const ImageDemand& demand) const {
  std::vector<const Image*> builds = images();
  std::erase_if(builds,
                [fatbin](const Image* image) { return image->fatbin != fatbin || image->is_superseded; });
  return select_for(builds, demand).image;
}

ChosenKernel Binary::choose_kernel(const std::string& pattern, const ImageDemand& demand) const {
  const std::vector<const IndexedKernel*> found = builds_of(pattern);
  const std::string& symbol = found.front()->name;
  std::vector<const Image*> builds;
  builds.reserve(found.size());
  for (const IndexedKernel* build : found) builds.push_back(&catalog_.images[build->image]);
  Selection selection = select_for(builds, demand);
  if (selection.image == nullptr && demand.links_ptx) {
    if (const Image* cubin = choose_cubin_with_ptx(builds, demand.gpu, name())) selection = {cubin};
  }
  if (selection.image == nullptr) {
    // The build that would have done may be the one that could not be read.
    if (const Diagnostic* error = first_error(index().list().diagnostics)) throw Error(*error);
    throw Error(selection.code, {name()}, "'{}' cannot run on {}: {}; {}", symbol,
                demand.gpu ? to_string(Target{demand.gpu->number}) : "the CPU", selection.reason,
                selection.fix);
  }
  log(fmt::format("chose image {}, the {}, for '{}'", selection.image->index, describe(*selection.image),
                  symbol));
  ChosenKernel chosen = describe_build(symbol, *selection.image);
  if (demand.gpu && selection.image->kind == ImageKind::Ptx) {
    chosen.kernel.layout_target = Target{demand.gpu->number};
    lay_out_parameters(chosen.kernel);
  }
  return chosen;
}

ChosenKernel Binary::describe_build(const std::string& symbol, const Image& image) const {
  Inspection inspection = inspect({.pattern = symbol, .image = image.index});
  if (const Diagnostic* error = first_error(inspection.diagnostics)) throw Error(*error);
  return {std::move(inspection.kernels.at(0)), &image, std::move(inspection.diagnostics)};
}

Inspection Binary::describe_all_builds(const std::string& pattern) const {
  const std::vector<const IndexedKernel*> builds = index().find(pattern);
  const auto is_cubin = [this](const IndexedKernel* build) {
    return catalog_.images[build->image].kind == ImageKind::Cubin;
  };
  Inspection all;
  if (builds.empty() || !std::ranges::all_of(builds, is_cubin)) {
    all = inspect({Depth::Analysis, pattern});
    if (const Diagnostic* error = first_error(all.diagnostics)) throw Error(*error);
    return all;
  }
  for (const IndexedKernel* build : builds) {
    ChosenKernel chosen = describe_build(build->name, catalog_.images[build->image]);
    all.kernels.push_back(std::move(chosen.kernel));
    all.diagnostics = std::move(chosen.warnings);
  }
  return all;
}

ChosenKernel Binary::find_kernel(const std::string& pattern, const std::optional<NamedGpu>& gpu) const {
  if (gpu && gpu->gpu) return choose_kernel(pattern, {gpu->gpu, true});
  // A RISC-V file may not mark its kernels, and then has none until the caller names one.
  const bool may_be_unlisted =
      catalog_.format == FileFormat::RiscvElf && !pattern.empty() && index().find(pattern).empty();
  try {
    if (!gpu && !may_be_unlisted) return choose_kernel(pattern, {});
  } catch (const Error& error) {
    if (error.code() != ErrorCode::UnsupportedArchitecture) throw;
  }
  Inspection all = describe_all_builds(pattern);
  const auto is_like_first = [&all](const Kernel& build) {
    return have_same_layout(build, all.kernels.front());
  };
  if (!gpu && !std::ranges::all_of(all.kernels, is_like_first)) {
    throw Error(ErrorCode::AmbiguousKernel, {name()}, "'{}' has {} whose layouts differ; say which GPU",
                pattern, count_of(all.kernels.size(), "build"));
  }
  Kernel& kernel = all.kernels.at(gpu ? choose_amd_build(all.kernels, catalog_, pattern, gpu->name) : 0);
  const Image* image = &catalog_.images[kernel.image];
  return {std::move(kernel), image, std::move(all.diagnostics)};
}

}  // namespace kernspect
