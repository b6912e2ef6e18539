// Any file with GPU code, through all that the reading commands do with it.
#include "formats/cubin_variables.hpp"
#include "ptx/parse_body.hpp"
#include "ptx/scan.hpp"
#include "ptx/validate.hpp"
#include "report/compat.hpp"
#include "report/diff_files.hpp"
#include "report/inspection_json.hpp"
#include "report/size.hpp"
#include "targets.hpp"

namespace kernspect::fuzz {
namespace {

void check_layout(const Kernel& kernel) {
  uint64_t end = 0;
  for (const Parameter& parameter : kernel.parameters) {
    if (parameter.size == 0) continue;
    if (!parameter.offset) return;
    require(*parameter.offset >= end, "parameters do not overlap");
    end = uint64_t{*parameter.offset} + parameter.size;
  }
  require(end <= kernel.param_bytes.value_or(UINT32_MAX), "parameters lie within param_bytes");
}

// A check takes short cuts that the full parser does not.
void check_both_ways(const Blob& text) {
  const ptx::Module module = ptx::scan_module(text, "input");
  for (uint32_t index = 0; index < module.functions.size(); ++index) {
    if (!module.functions[index].body) continue;
    ptx::Body body = ptx::parse_body(module, index);
    ptx::validate_instructions(module, body);
    const Diagnostics quick = ptx::check_body(module, index);
    require((first_error(quick) == nullptr) == (first_error(body.diagnostics) == nullptr),
            "a check finds what parsing finds");
  }
}

}  // namespace

void read_binary(const Blob& input) {
  const Binary binary = Binary::from_memory(input, "input", {.threads = 1});
  for (const Image* image : binary.images()) dump(describe_as_json(*image));
  const Inspection inspection = binary.inspect({.lists_variables = true});
  for (const Kernel& kernel : inspection.kernels) {
    check_layout(kernel);
    signature_of(kernel);
  }
  // JSON is slow under the sanitizers, and one kernel's is much like another's.
  if (!inspection.kernels.empty()) dump(describe_as_json(inspection.kernels.back(), true));
  compare_versions(inspection.kernels, inspection.kernels);
  compare_variables(inspection.variables, inspection.variables);
  const SizeReport sizes = measure_sizes(binary, inspection);
  uint64_t in_parts = 0;
  for (const SizePart& part : sizes.parts) in_parts += part.bytes.stored;
  require(sizes.total == in_parts + sizes.overhead + sizes.other, "sizes add up");
  if (binary.catalog().format == FileFormat::Ptx)
    check_both_ways(binary.content_of(*binary.images().front()));
  // These come last, since they throw for much that the others take.
  CompatReport(binary, {.gpus = {"sm_90", "gfx90a"}}).is_refusal();
  for (const Image* image : binary.images()) {
    const Blob content = image->kind == ImageKind::Cubin ? binary.content_of(*image) : Blob();
    if (content.size() != 0) read_cubin_variables(ByteReader(content.bytes(), "input"));
  }
}

}  // namespace kernspect::fuzz
