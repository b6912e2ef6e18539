// The instructions by which a kernel builds a tensor map, and hands it to the tensor copies.
#include "model/tensor_map.hpp"

#include <cstring>

#include "exec/interpret/bulk/bulk.hpp"

namespace kernspect::exec {
namespace {

// Checks an access to a map in shared or global memory, and returns its bytes and its range.
std::pair<uint8_t*, Range> reach_map(Block& block, uint64_t address, Access access, uint32_t lane) {
  if (address > UINT32_MAX && window_around(address) != kSharedWindow) {
    return {
        block.memory.resolve({Space::Global, access}, address, kTensorMapBytes, kTensorMapAlignment, lane),
        global_range(address, kTensorMapBytes)};
  }
  const SharedPlace place = block.reach_shared(address, kTensorMapBytes, kTensorMapAlignment, access, lane);
  return {place.host, range_at(place, kTensorMapBytes)};
}

void set_field(TensorMap& map, Modifier field, size_t axis, uint64_t value) {
  const auto word = static_cast<uint32_t>(value);
  const auto byte = static_cast<uint8_t>(std::min<uint32_t>(word, UINT8_MAX));
  switch (field) {
    case Modifier::GlobalAddress: map.address = value; break;
    case Modifier::Rank: map.last_axis = byte; break;
    case Modifier::BoxDim: map.box.at(axis) = word; break;
    case Modifier::GlobalDim: map.sizes.at(axis) = word; break;
    case Modifier::ElementStride: map.steps.at(axis) = word; break;
    case Modifier::Elemtype: map.element = static_cast<TensorElement>(byte); break;
    case Modifier::InterleaveLayout: map.interleave = byte; break;
    case Modifier::SwizzleMode: map.swizzle = static_cast<SwizzleWidth>(byte); break;
    case Modifier::SwizzleAtomicity: map.atom = static_cast<SwizzleAtom>(byte); break;
    case Modifier::FillMode: map.fills_with_nan = byte; break;
    default:
      // The ISA allows a fifth stride, which no axis has.
      if (axis < map.strides.size()) map.strides[axis] = value;
  }
}

void bind_replace(Binder& in) {
  using enum Modifier;
  const std::initializer_list<Modifier> fields = {
      GlobalAddress,    Rank,        BoxDim,           GlobalDim, GlobalStride, ElementStride, Elemtype,
      InterleaveLayout, SwizzleMode, SwizzleAtomicity, FillMode};
  in.take(Tile);
  const size_t last = in.operand_count() - 1;
  const auto axis = static_cast<size_t>(last == 2 ? in.operand(1).value : 0);
  in.use_each_lane(
      [=, field = std::data(fields)[in.require_one(fields)]](const Op& op, Block& block, uint32_t lane) {
        const auto [host, range] = reach_map(block, value_of(op, block, 0, lane), Access::Write, lane);
        TensorMap map;
        std::memcpy(&map, host, sizeof map);
        set_field(map, field, axis, value_of(op, block, last, lane));
        std::memcpy(host, &map, sizeof map);
        if (block.observer) block.observer->access_in_bulk({.op = &op, .lane = lane, .writes = {range}});
      });
}

void publish_map(const Op& op, Block& block, uint32_t warp) {
  const uint32_t lane = warp * kWarpSize;
  const auto [from, read] = reach_map(block, value_of(op, block, 1, lane), Access::Read, lane);
  const auto [to, written] = reach_map(block, value_of(op, block, 0, lane), Access::Write, lane);
  std::memmove(to, from, kTensorMapBytes);
  if (block.observer) block.observer->access_in_bulk({&op, lane, {read}, {written}});
}

}  // namespace

void bind_tensor_map(Binder& in) {
  if (in.instruction.opcode == Opcode::TensormapReplace) return bind_replace(in);
  in.take(Modifier::TensormapGeneric);
  in.take(ptx::ModifierGroup::Order);
  use_for_warp(in, publish_map);
}

}  // namespace kernspect::exec
