#include "sidecar/described_code.hpp"

#include <algorithm>

namespace kernspect {

Diagnostic stale_sidecar(const DescribedCode& code, const std::string& binary) {
  Diagnostic diagnostic = code.where;
  diagnostic.code = ErrorCode::ValidationFailed;
  diagnostic.message = fmt::format(
      "this sidecar is stale: its types were written for other code than {}; write it again from this code's "
      "source "
      "or debug build",
      binary);
  return diagnostic;
}

void forget_types(SidecarKernel& entry) {
  for (SidecarParameter& parameter : entry.parameters.value) {
    parameter = {.where = parameter.where,
                 .index = parameter.index,
                 .semantic = parameter.is_unreviewed ? Stated<std::string>() : parameter.semantic,
                 .shape_rule = parameter.shape_rule,
                 .stride_rule = parameter.stride_rule,
                 .tensor_map = parameter.tensor_map,
                 .description = parameter.description,
                 .multiple_of = parameter.multiple_of};
  }
  const auto says_something = [](const SidecarParameter& each) {
    return each.semantic || each.shape_rule || each.stride_rule || each.tensor_map || each.multiple_of ||
           !(*each.description).empty();
  };
  if (std::ranges::none_of(*entry.parameters, says_something)) entry.parameters = {};
  entry.shared_memory_static = {};
  entry.uses_dynamic_shared = {};
  entry.target = {};
  entry.ptx_version = {};
}

}  // namespace kernspect
