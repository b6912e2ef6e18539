#include "exec/check/rules/array_bounds.hpp"

#include "base/text.hpp"
#include "exec/check/access/naming.hpp"

namespace kernspect::exec {
namespace {

uint32_t lanes_within(const Block& block, const Batch& batch, const Array& array) {
  if (!array.is_in_frame || array.size < batch.size) return batch.lanes_within(array.start, array.size);
  uint32_t inside = 0;
  for (uint32_t bit = 0; bit < kWarpSize; ++bit) {
    const uint64_t start = start_of(block, array, batch.warp * kWarpSize + bit);
    inside |= (batch.addresses[bit] - start <= array.size - batch.size ? 1U : 0U) << bit;
  }
  return inside;
}

// Returns true if `space` has several arrays. With one or none, the bounds of the whole space say all that
// there is to say.
bool has_several(const Program& program, Space space) {
  return std::ranges::count(program.arrays, space, &Array::space) > (space == Space::Local ? 2 : 1);
}

Finding describe_overrun(LaunchState& state, const Block& block, const Batch& batch, const Array& array,
                         uint32_t lane) {
  const AccessSite& site = state.sites[batch.site];
  const uint64_t address = batch.addresses[lane % kWarpSize];
  const auto offset = static_cast<int64_t>(address - start_of(block, array, lane));
  std::string message =
      fmt::format("{} of {} at {}, {} of {}", name_access(site), count_of(batch.size, "byte"), offset,
                  offset < 0 ? "before the start" : "past the end", name_array(array));
  if (array.size != Array::kToTheEnd) message += fmt::format(" ({})", count_of(array.size, "byte"));
  if (batch.area == Area::Shared)
    message += "; that is " + name_location(block, {site.op}, batch.area, nullptr, lane, address);
  return {.message = std::move(message), .places = {state.log.place(*site.op, block.number(), lane)}};
}

}  // namespace

void check_array_bounds(LaunchState& state, const Block& block, const Batch& batch) {
  if (batch.area != Area::Shared && batch.area != Area::Local) return;
  const Op& op = *state.sites[batch.site].op;
  const Space space = batch.area == Area::Shared ? Space::Shared : Space::Local;
  const Array* meant = nullptr;
  uint32_t outside = batch.lanes;
  for (const uint32_t index : op.arrays) {
    const Array& array = block.program.arrays[index];
    if (array.space != space) continue;
    outside &= ~lanes_within(block, batch, array);
    meant = &array;
  }
  if (meant == nullptr) {
    const bool passes_argument = op.source->space() == Space::Param;
    const bool is_noted = (state.log.caveats() & bit_of(Caveat::ArrayInDoubt)) != 0;
    if (!passes_argument && !is_noted && has_several(block.program, space))
      state.log.note(Caveat::ArrayInDoubt);
    return;
  }
  for_each_bit(outside, [&](uint32_t bit) {
    const uint32_t lane = batch.warp * kWarpSize + bit;
    const bool will_fault = space == Space::Local && batch.addresses[bit] + batch.size >
                                                         block.registers.read(block.program.stack_top, lane);
    if (!will_fault)
      state.log.add(Rule::ArrayBounds, op, op,
                    [&] { return describe_overrun(state, block, batch, *meant, lane); });
  });
}

}  // namespace kernspect::exec
