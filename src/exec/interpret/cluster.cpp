// The instructions by which the blocks of a cluster find and wait for each other.
#include "exec/interpret/binder.hpp"

namespace kernspect::exec {
namespace {

// bulk/bulk.cpp writes the answer: the three axes of a block's index, and then whether there is one.
void bind_query(Binder& in) {
  const size_t query =
      in.require_one({Modifier::GetFirstCtaidX, Modifier::GetFirstCtaidY, Modifier::GetFirstCtaidZ,
                      Modifier::IsCanceled, Modifier::GetFirstCtaid});
  in.use_each_lane([first = query % 4](const Op& op, Block& block, uint32_t lane) {
    const std::array halves = {value_of(op, block, 1, lane, 0), value_of(op, block, 1, lane, 1)};
    for (size_t i = 0; i < op.out.size(); ++i)
      block.registers.write(op.out[i], lane, halves[(first + i) / 2] >> (first + i) % 2 * 32 & UINT32_MAX);
  });
}

Mask pass_cluster_barrier(const Op&, Block& block, const Mask& lanes) {
  const Mask passing = block.cluster.pass(block.rank, lanes);
  if (block.observer && !passing.empty()) block.observer->pass_cluster_barrier(passing);
  return passing;
}

}  // namespace

void bind_cluster(Binder& in) {
  in.take(ptx::ModifierGroup::Order);
  in.take(Modifier::Aligned);
  switch (in.instruction.opcode) {
    case Opcode::ClusterArrive:
      in.action.run = [](const Op&, Block& block) { block.cluster.arrive(block.rank, block.active()); };
      return;
    case Opcode::ClusterWait: return in.use_gate(pass_cluster_barrier);
    case Opcode::Mapa: return in.use_lanes([](Lane& x) { return in_rank(x.a, static_cast<uint8_t>(x.b)); });
    case Opcode::Getctarank: return in.use_lanes([](Lane& x) { return rank_in(x.a); });
    default: return bind_query(in);
  }
}

}  // namespace kernspect::exec
