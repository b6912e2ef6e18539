// Parameters lie in constant bank 0, behind data that the driver keeps there. ptxas aligns each
// one within the bank, not within the argument block, so offsets depend on where the block starts,
// and that varies with the architecture. Every start is a multiple of 16: up to that alignment the
// layout is C's everywhere.
#include "model/layout.hpp"

namespace kernspect {
namespace {

// Up to this alignment, a parameter's offset is the same on every architecture.
constexpr uint32_t kPortableAlignment = 16;

// Returns where the argument block starts within its bank, or nothing if we do not know. The figures are
// those of ptxas 12.9 below sm_75, and of 13.0 from there on.
std::optional<uint32_t> block_start(const Target& target, bool is_large) {
  if (find_architecture(target.number) == nullptr || target.number < 50) return std::nullopt;
  if (target.number < 70) return 0;  // the block is at 0x140, but these align within the block
  if (target.number < 90) return is_large ? 0x1a80 : 0x160;
  return target.number == 90 ? 0x210 : 0x380;
}

// Places the parameters in a block that begins at `start`. With no `start`, offsets are unknown from the
// first over-aligned parameter on.
void place_from(std::optional<uint32_t> start, Kernel& kernel) {
  const uint64_t base = start.value_or(0);
  uint64_t end = 0;
  bool is_known = true;
  for (Parameter& parameter : kernel.parameters) {
    if (parameter.size == 0) continue;  // A texture has no place in the block.
    if (!start && *parameter.value_alignment > kPortableAlignment) is_known = false;
    const uint64_t offset = align_up(base + end, *parameter.value_alignment) - base;
    parameter.offset = is_known ? std::optional<uint32_t>(offset) : std::nullopt;
    end = offset + parameter.size;
  }
  kernel.param_bytes = is_known ? std::optional<uint32_t>(end) : std::nullopt;
}

}  // namespace

void lay_out_parameters(Kernel& kernel) {
  // ptxas measures the block by C's rules when it decides whether the block is large.
  place_from(0, kernel);
  const bool is_large = kernel.param_bytes > kSmallParamBytes;
  place_from(block_start(kernel.layout_target, is_large), kernel);
}

}  // namespace kernspect
