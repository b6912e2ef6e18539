// Binary::choose_kernel: from a name to one kernel in one image.
#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "loader/binary.hpp"
#include "model/layout.hpp"

namespace kernspect {
namespace {

// The linker would merge the copies of a template. Static kernels that share a name are different code.
// Relocatable code stays beside what it was linked into, so each kind is counted apart.
void check_one_definition(const std::vector<Kernel>& kernels, const Catalog& catalog, bool is_relocatable) {
  std::map<uint32_t, std::string> places;
  bool may_differ = false;
  for (const Kernel& kernel : kernels) {
    const Image& image = catalog.images[kernel.image];
    if (image.is_relocatable != is_relocatable) continue;
    places.emplace(image.fatbin, fmt::format("{} ({})", image.index, printable(location_of(image))));
    const bool is_instance = kernel.demangled.starts_with("void ");
    may_differ |= kernel.linkage != Linkage::Weak && !is_instance;
    may_differ |= kernel.parameter_count != kernels.front().parameter_count;
  }
  if (places.size() <= 1 || !may_differ) return;
  std::vector<std::string> list;
  list.reserve(places.size());
  for (const auto& [fatbin, place] : places) list.push_back(place);
  throw Error(ErrorCode::AmbiguousKernel, {catalog.name},
              "'{}' is defined in {} places; choose an image with --image: {}", kernels.front().name,
              places.size(), join(list, ", "));
}

}  // namespace

ChosenKernel Binary::choose_kernel(const std::string& pattern, std::optional<Gpu> gpu) const {
  if (pattern.empty()) throw Error(ErrorCode::InvalidArgument, {name()}, "the kernel's name is empty");
  Binary lister = *this;
  lister.config_.max_ptx_version.reset();
  lister.config_.validate = false;
  const Inspection listing = lister.read_images({Depth::Listing, pattern});
  if (listing.kernels.empty()) {
    if (const Diagnostic* error = first_error(listing.diagnostics)) throw Error(*error);
    throw kernel_not_found(name(), pattern, lister.read_images({Depth::Listing}).kernels);
  }
  const std::string& symbol = listing.kernels.front().name;
  std::vector<const Image*> builds;
  for (const Kernel& kernel : listing.kernels) {
    if (kernel.name != symbol) throw ambiguous_kernel(name(), pattern, listing.kernels);
    builds.push_back(&catalog_.images[kernel.image]);
  }
  for (const bool is_relocatable : {false, true})
    check_one_definition(listing.kernels, catalog_, is_relocatable);

  if (gpu && config_.max_ptx_version &&
      !(gpu->max_ptx_version && gpu->max_ptx_version < config_.max_ptx_version)) {
    gpu->max_ptx_version = config_.max_ptx_version;
  }
  const Selection selection =
      gpu ? select_image(builds, *gpu) : select_image_for_cpu(builds, config_.max_ptx_version);
  if (selection.image == nullptr) {
    // The build that would have done may be the one that could not be read.
    if (const Diagnostic* error = first_error(listing.diagnostics)) throw Error(*error);
    throw Error(selection.code, {name()}, "'{}' cannot run on {}: {}; {}", symbol,
                gpu ? to_string(Target{gpu->number}) : "the CPU", selection.reason, selection.fix);
  }
  log(fmt::format("chose image {}, the {}, for '{}'", selection.image->index, describe(*selection.image),
                  symbol));
  return describe_build(symbol, *selection.image, gpu);
}

ChosenKernel Binary::describe_build(const std::string& symbol, const Image& image,
                                    std::optional<Gpu> gpu) const {
  Binary narrowed = *this;
  narrowed.config_.image = image.index;
  Inspection inspection = narrowed.inspect(
      {.pattern = symbol, .borrows_unselected = image.kind == ImageKind::Cubin && !config_.kind});
  if (const Diagnostic* error = first_error(inspection.diagnostics)) throw Error(*error);
  ChosenKernel chosen{std::move(inspection.kernels.at(0)), &image, std::move(inspection.diagnostics)};
  if (gpu && image.kind == ImageKind::Ptx) {
    chosen.kernel.layout_target = Target{gpu->number};
    lay_out_parameters(chosen.kernel);
  }
  return chosen;
}

}  // namespace kernspect
