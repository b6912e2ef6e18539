#include "sidecar/merge.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "base/text.hpp"
#include "model/field_changes.hpp"
#include "model/source_kernel.hpp"
#include "model/typed_parameter.hpp"
#include "sidecar/rule.hpp"

namespace kernspect {
namespace {

class KernelMerger {
 public:
  KernelMerger(const SidecarKernel& sidecar, Kernel& kernel, std::string_view binary)
      : sidecar_(sidecar), kernel_(kernel), binary_(binary) {}

  Diagnostics merge() {
    kernel_.has_sidecar = true;
    kernel_.is_from_triton |= sidecar_.is_for_triton;
    merge_scratch();
    const std::vector<const SidecarParameter*> stated = match_parameters();
    if (kernel_.kind == ImageKind::Riscv) {
      merge_layouts(stated);
    } else {
      merge_trees(stated);
    }
    for (size_t i = 0; i < stated.size(); ++i) {
      if (stated[i] != nullptr)
        append(diagnostics_, merge_parameter(*stated[i], kernel_.parameters[i], kernel_, binary_));
    }
    check_names(stated);
    if (first_error(diagnostics_) == nullptr) merge_rules(stated);
    merge_threads();
    merge_shared();
    merge_launch();
    check_target();
    if (!sidecar_.metadata.empty()) kernel_.metadata = sidecar_.metadata;
    return std::move(diagnostics_);
  }

 private:
  void report(Diagnostic where, std::string message, Severity severity = Severity::Error) {
    where.severity = severity;
    where.message = std::move(message);
    diagnostics_.push_back(std::move(where));
  }

  void differ(const Diagnostic& where, std::string_view key, std::string_view here, std::string_view there,
              Severity severity = Severity::Error) {
    report(where, fmt::format("\"{}\" is {} here but {} in {}", key, printable(here), there, binary_),
           severity);
  }

  void merge_scratch() {
    const std::span<Parameter> last =
        std::span(kernel_.parameters).last(std::min(sidecar_.scratch.size(), kernel_.parameters.size()));
    const auto is_scalar = [](const Parameter& parameter) { return parameter.is_pointer.is(false); };
    if (last.size() < sidecar_.scratch.size() || std::ranges::any_of(last, is_scalar)) {
      return report(
          sidecar_.where,
          fmt::format("Triton's file tells of {}, but {} in {} does not end in them",
                      count_of(sidecar_.scratch.size(), "scratch pointer"), signature_of(kernel_), binary_));
    }
    for (size_t i = 0; i < last.size(); ++i) {
      last[i].name = {sidecar_.scratch[i].first, Source::Sidecar};
      last[i].is_pointer.fill_from({true, Source::Sidecar});
      last[i].type = {};
      last[i].is_hidden = true;
      last[i].scratch_bytes = sidecar_.scratch[i].second;
    }
  }

  // Returns the entry for each parameter, or none at all if they cannot be paired.
  std::vector<const SidecarParameter*> match_parameters() {
    if (!sidecar_.parameters || !kernel_.has_signature) return {};
    const std::vector<SidecarParameter>& list = *sidecar_.parameters;
    const size_t total = kernel_.parameters.size();
    const size_t visible =
        total - static_cast<size_t>(std::ranges::count_if(kernel_.parameters, &Parameter::is_hidden));
    if (list.size() < visible || list.size() > total) {
      report(sidecar_.parameters.where,
             fmt::format("'{}' has {} here but {} in {}: {}", kernel_.name,
                         count_of(list.size(), "parameter"), visible, binary_, signature_of(kernel_)));
      return {};
    }
    std::vector<const SidecarParameter*> stated(total);
    for (size_t position = 0; position < list.size(); ++position) {
      const SidecarParameter& entry = list[position];
      const size_t index = entry.index ? *entry.index : position;
      if (index >= total || stated[index] != nullptr) {
        report(entry.index ? entry.index.where : entry.where,
               index >= total
                   ? fmt::format("there is no parameter {} in {}, which has {}", index, binary_, total)
                   : fmt::format("parameter {} is described twice", index));
        return {};
      }
      stated[index] = &entry;
    }
    for (const Parameter& parameter : kernel_.parameters) {
      if (stated[parameter.index] != nullptr || parameter.is_hidden) continue;
      report(sidecar_.parameters.where,
             fmt::format("parameter {} of {} is not described", parameter.index, binary_));
    }
    return stated;
  }

  // Takes field trees for NVIDIA's or AMD's code. That has placed each parameter already, so a tree only has
  // to fit.
  void merge_trees(const std::vector<const SidecarParameter*>& stated) {
    for (size_t i = 0; i < stated.size(); ++i) {
      if (stated[i] == nullptr || !stated[i]->layout) continue;
      const SidecarParameter& entry = *stated[i];
      Parameter& parameter = kernel_.parameters[i];
      const std::string name = entry.name ? printable(*entry.name) : name_of(parameter);
      std::optional<std::string> problem;
      if (parameter.layout) {
        const std::vector<FieldChange> changes = compare_fields(*entry.layout, *parameter.layout, name);
        const auto breaking = std::ranges::find_if(changes, &FieldChange::is_breaking);
        if (breaking != changes.end()) problem = breaking->message;
      } else if ((*entry.layout).size == parameter.size) {  // merge_parameter reports another size
        problem = find_contradiction(*entry.layout, parameter, name);
        if (!problem) add_layout(parameter, *entry.layout, Source::Sidecar);
      }
      if (problem) report(entry.where, fmt::format("these fields do not fit {}: {}", binary_, *problem));
      if (entry.host_layout) parameter.host_layout = std::make_shared<const Field>(*entry.host_layout);
    }
  }

  // Takes field trees for Vortex's code. A sidecar may settle an alignment that debug information leaves
  // open, and so the offsets after it.
  void merge_layouts(const std::vector<const SidecarParameter*>& stated) {
    bool is_settled = false;
    for (size_t i = 0; i < stated.size(); ++i) {
      Parameter& parameter = kernel_.parameters[i];
      if (stated[i] == nullptr || !parameter.layout) continue;
      const SidecarParameter& entry = *stated[i];
      if (entry.layout && !have_same_layout(*entry.layout, *parameter.layout)) {
        report(entry.where,
               fmt::format("parameter '{}' has other fields here than in {}", name_of(parameter), binary_));
        continue;
      }
      if (entry.host_layout) parameter.host_layout = std::make_shared<const Field>(*entry.host_layout);
      const Alignment bounds = parameter.layout->alignment;
      if (!entry.value_alignment || bounds.value()) continue;
      const uint32_t alignment = *entry.value_alignment;
      if (alignment < bounds.least || alignment > bounds.most || !std::has_single_bit(alignment)) {
        differ(entry.value_alignment.where, "value_alignment", std::to_string(alignment),
               fmt::format("a power of two from {} to {}", bounds.least, bounds.most));
        continue;
      }
      Field layout = entry.layout ? *entry.layout : *parameter.layout;
      layout.alignment = Alignment::exactly(alignment);
      parameter.layout = std::make_shared<const Field>(std::move(layout));
      parameter.value_alignment = {alignment, Source::Sidecar};
      is_settled = true;
    }
    if (is_settled) lay_out_as_struct(kernel_);
  }

  // Refuses a name that is an index, or that is used twice, since it would send an argument to the wrong
  // parameter.
  void check_names(const std::vector<const SidecarParameter*>& stated) {
    for (size_t i = 0; i < stated.size(); ++i) {
      if (stated[i] == nullptr || !stated[i]->name || !kernel_.parameters[i].name) continue;
      const std::string& name = *kernel_.parameters[i].name;
      const Parameter* found = find_parameter(kernel_, name);
      if (found == &kernel_.parameters[i]) continue;
      report(stated[i]->name.where,
             found != nullptr ? fmt::format("'{}' already means parameter {}", printable(name), found->index)
                              : fmt::format("'{}' cannot be the name of parameter {}", printable(name), i));
    }
  }

  // Returns how many extents the rule gives, or 0 if it is bad.
  size_t check(const std::string& rule, const Diagnostic& where) {
    try {
      return check_rule(rule, kernel_).value_or(1);
    } catch (const Error& error) {
      report(where, error.diagnostic().message);
      return 0;
    }
  }

  bool check_single(const std::string& rule, const Diagnostic& where) {
    const size_t count = check(rule, where);
    if (count > 1)
      report(where, fmt::format("\"{}\" must be one expression; give several as a list", printable(rule)));
    return count == 1;
  }

  void merge_strides(const Parameter& buffer, const Diagnostic& where) {
    if (buffer.is_pointer.is(false))
      return report(where, fmt::format("'{}' has strides, but is no pointer", name_of(buffer)));
    if (buffer.takes_any_strides()) return;
    for (const std::string& rule : buffer.stride_rule) {
      if (!check_single(rule, where)) continue;
      if (const Parameter* stride = parameter_that_is(rule, kernel_))
        kernel_.parameters[stride->index].is_from_array = true;
    }
  }

  void merge_tensor_map(const TensorMapRule& rule, const Diagnostic& where) {
    for (const std::vector<std::string>& names : {rule.shape, rule.strides}) {
      if (!names.empty() && names.size() != rule.box.shape().size())
        report(where,
               "a tensor map's \"shape\" and \"strides\" must name one parameter for each side of its box");
      for (const std::string& name : names) {
        const Parameter* taker = find_parameter(kernel_, name);
        if (taker == nullptr || taker->is_pointer.is(true) || taker->size > sizeof(uint64_t)) {
          report(where,
                 fmt::format("a tensor map names '{}', which is no integer parameter", printable(name)));
        } else {
          kernel_.parameters[taker->index].is_from_array = true;
        }
      }
    }
  }

  void merge_rules(const std::vector<const SidecarParameter*>& stated) {
    for (const SidecarParameter* entry : stated) {
      if (entry != nullptr && entry->shape_rule) check(*entry->shape_rule, entry->shape_rule.where);
    }
    for (size_t i = 0; i < stated.size(); ++i) {
      if (stated[i] != nullptr && stated[i]->stride_rule)
        merge_strides(kernel_.parameters[i], stated[i]->stride_rule.where);
      if (stated[i] != nullptr && stated[i]->tensor_map)
        merge_tensor_map(*stated[i]->tensor_map, stated[i]->tensor_map.where);
    }
    for (const std::string& condition : *sidecar_.launch_conditions)
      check_single(condition, sidecar_.launch_conditions.where);
    kernel_.launch_conditions = *sidecar_.launch_conditions;
    if (!sidecar_.grid) return;
    size_t axes = 0;
    for (const std::string& rule : *sidecar_.grid) axes += check(rule, sidecar_.grid.where);
    if (axes > 3)
      report(sidecar_.grid.where, fmt::format("a grid has at most 3 axes, but this has {}", axes));
    kernel_.grid_rule = *sidecar_.grid;
  }

  void check_block(std::string_view key, const Stated<Dim3>& block) {
    if (!block) return;
    if (kernel_.req_threads && *block != *kernel_.req_threads) {
      differ(block.where, key, to_string(*block), fmt::format("must be {}", to_string(*kernel_.req_threads)));
    } else if (kernel_.max_threads && (*block).volume() > kernel_.max_threads->volume()) {
      differ(block.where, key, to_string(*block),
             fmt::format("at most {} threads", kernel_.max_threads->volume()));
    }
  }

  void merge_threads() {
    if (!kernel_.req_threads) kernel_.req_threads = sidecar_.triton_block;
    if (const Stated<Dim3>& most = sidecar_.max_threads) {
      if (kernel_.max_threads && (*most).volume() > kernel_.max_threads->volume()) {
        differ(most.where, "max_threads", to_string(*most), to_string(*kernel_.max_threads));
      } else if (kernel_.req_threads && (*most).volume() < kernel_.req_threads->volume()) {
        differ(most.where, "max_threads", to_string(*most),
               fmt::format("the block must be {}", to_string(*kernel_.req_threads)));
      } else {
        kernel_.max_threads = *most;
      }
    }
    check_block("req_threads", sidecar_.req_threads);
    if (sidecar_.req_threads && !kernel_.req_threads) kernel_.req_threads = *sidecar_.req_threads;
    check_block("block", sidecar_.block);
    if (sidecar_.block) kernel_.block = *sidecar_.block;
  }

  void merge_shared() {
    const Stated<uint32_t>& fixed = sidecar_.shared_memory_static;
    if (fixed && kernel_.shared_memory_static && *fixed != *kernel_.shared_memory_static) {
      differ(fixed.where, "shared_memory_static", std::to_string(*fixed),
             std::to_string(*kernel_.shared_memory_static));
    }
    const Stated<bool>& uses = sidecar_.uses_dynamic_shared;
    if (uses && kernel_.uses_dynamic_shared == !*uses) {
      differ(uses.where, "uses_dynamic_shared", *uses ? "true" : "false", *uses ? "false" : "true",
             *uses ? Severity::Warning : Severity::Error);
    }
    if (uses && !kernel_.uses_dynamic_shared) kernel_.uses_dynamic_shared = *uses;
    if (sidecar_.shared_memory_dynamic) kernel_.shared_memory_dynamic = *sidecar_.shared_memory_dynamic;
    if (sidecar_.shared_memory_carveout) kernel_.shared_memory_carveout = *sidecar_.shared_memory_carveout;
  }

  void merge_launch() {
    if (sidecar_.cooperative_launch) kernel_.is_cooperative = *sidecar_.cooperative_launch;
    kernel_.has_unknown_promises |= sidecar_.lacks_triton_ir;
    const Stated<Dim3>& blocks = sidecar_.blocks_per_program;
    if (blocks && kernel_.cluster_dims && *blocks != *kernel_.cluster_dims) {
      differ(blocks.where, "blocks_per_program", to_string(*blocks),
             fmt::format("the cluster is {}", to_string(*kernel_.cluster_dims)));
    }
    // Every cluster of a Triton kernel is one program, whether or not its sidecar says so.
    std::optional<Dim3> program = sidecar_.is_for_triton ? kernel_.cluster_dims : std::nullopt;
    if (blocks) program = *blocks;
    if (program && program->volume() > 1) kernel_.blocks_per_program = program;
  }

  void check_target() {
    if (sidecar_.target && parse_target(*sidecar_.target) != kernel_.target) {
      differ(sidecar_.target.where, kernel_.target.is_nvidia() ? "target_sm" : "target_arch",
             *sidecar_.target, to_string(kernel_.target), Severity::Warning);
    }
    if (sidecar_.ptx_version && kernel_.ptx_version &&
        parse_ptx_version(*sidecar_.ptx_version) != kernel_.ptx_version) {
      differ(sidecar_.ptx_version.where, "ptx_version", *sidecar_.ptx_version,
             to_string(*kernel_.ptx_version), Severity::Warning);
    }
  }

  const SidecarKernel& sidecar_;
  Kernel& kernel_;
  std::string_view binary_;
  Diagnostics diagnostics_;
};

}  // namespace

Diagnostics merge_sidecar(const SidecarKernel& sidecar, Kernel& kernel, std::string_view binary) {
  return KernelMerger(sidecar, kernel, binary).merge();
}

}  // namespace kernspect
