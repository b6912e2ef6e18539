#include "sidecar/described_kernels.hpp"

#include <algorithm>

#include "model/source_kernel.hpp"
#include "sidecar/describe.hpp"

namespace kernspect {
namespace {

bool is_whole(const SidecarKernel& entry) {
  const auto has_tree = [](const SidecarParameter& parameter) { return parameter.layout.is_stated; };
  return entry.name && entry.target && entry.parameters && std::ranges::all_of(*entry.parameters, has_tree);
}

// A stated offset settles what an unknown alignment leaves open, but cannot overrule a known one.
void place_as_stated(const SidecarParameter& stated, Kernel& kernel, Parameter& parameter, uint64_t& end) {
  if (stated.offset &&
      (parameter.offset.value_or(*stated.offset) != *stated.offset || *stated.offset < end)) {
    throw Error(ErrorCode::ValidationFailed, stated.offset.where.place,
                "parameter '{}' cannot be at offset {}, given the sizes and alignments", name_of(parameter),
                *stated.offset);
  }
  if (stated.offset) parameter.offset = *stated.offset;
  end = uint64_t{parameter.offset.value_or(0)} + parameter.size;
  const bool is_placed =
      parameter.offset && end <= UINT32_MAX && (parameter.index == 0 || kernel.param_bytes);
  kernel.param_bytes = is_placed ? std::optional<uint32_t>(end) : std::nullopt;
}

Kernel read_kernel(const SidecarKernel& entry, Source source) {
  std::vector<Field> layouts;
  for (const SidecarParameter& stated : *entry.parameters) {
    if (stated.index && *stated.index != layouts.size())
      throw Error(ErrorCode::ValidationFailed, stated.index.where.place, "the parameters must be in order");
    layouts.push_back(*stated.layout);
  }
  const Target target = parse_target(*entry.target).value_or(Target{.name = *entry.target});
  Kernel kernel = describe_source_kernel(*entry.name, target, std::move(layouts), source);
  if (entry.max_threads) kernel.max_threads = *entry.max_threads;
  uint64_t end = 0;
  for (Parameter& parameter : kernel.parameters) {
    const SidecarParameter& stated = (*entry.parameters)[parameter.index];
    if (stated.host_layout) parameter.host_layout = std::make_shared<const Field>(*stated.host_layout);
    place_as_stated(stated, kernel, parameter, end);
  }
  return kernel;
}

}  // namespace

std::string write_described_kernels(std::span<const Kernel> kernels, std::string_view extra) {
  Json document = {{"document", "sidecar"}, {"format", kSidecarFormat}, {"kernels", Json::array()}};
  for (const Kernel& kernel : kernels) document["kernels"].push_back(describe_for_sidecar(kernel));
  if (!extra.empty()) document.update(Json::parse(extra));
  return format_json(document) + "\n";
}

std::vector<Kernel> read_described_kernels(const Sidecar& sidecar, Source source) {
  if (const Diagnostic* error = first_error(sidecar.diagnostics)) throw Error(*error);
  std::vector<Kernel> kernels;
  for (const SidecarKernel& entry : sidecar.kernels) {
    if (is_whole(entry)) kernels.push_back(read_kernel(entry, source));
  }
  return kernels;
}

}  // namespace kernspect
