// Any file with GPU code, through all that the reading commands do with it.
#include "report/compat.hpp"
#include "report/diff.hpp"
#include "report/inspection_json.hpp"
#include "report/size.hpp"
#include "targets.hpp"

namespace kernspect::fuzz {
namespace {

void check_layout(const Kernel& kernel) {
  uint64_t end = 0;
  for (const Parameter& parameter : kernel.parameters) {
    if (!parameter.offset) return;
    require(*parameter.offset >= end, "parameters do not overlap");
    end = uint64_t{*parameter.offset} + parameter.size;
  }
  require(end <= kernel.param_bytes.value_or(UINT32_MAX), "parameters lie within param_bytes");
}

}  // namespace

void read_binary(const Blob& input) {
  const Binary binary = Binary::from_memory(input, "input", {.threads = 1});
  for (const Image* image : binary.images()) dump(describe_as_json(*image));
  const Inspection inspection = binary.inspect({});
  for (const Kernel& kernel : inspection.kernels) {
    check_layout(kernel);
    signature_of(kernel);
  }
  // JSON is slow under the sanitizers, and one kernel's is much like another's.
  if (!inspection.kernels.empty()) dump(describe_as_json(inspection.kernels.back(), true));
  for (const char* gpu : {"sm_90", "gfx90a"}) check_compatibility(binary, inspection, false, parse_gpu(gpu));
  compare_versions(inspection.kernels, inspection.kernels);
  const SizeReport sizes = measure_sizes(binary, inspection);
  uint64_t in_parts = 0;
  for (const SizePart& part : sizes.parts) in_parts += part.bytes.stored;
  require(sizes.total == in_parts + sizes.overhead + sizes.other, "sizes add up");
}

}  // namespace kernspect::fuzz
