#include "exec/interpret/bind.hpp"

#include <cfenv>

#include "exec/interpret/binder.hpp"

namespace kernspect::exec {
namespace {

int host_rounding(Rounding rounding) {
  if (rounding == Rounding::TowardZero) return FE_TOWARDZERO;
  return rounding == Rounding::Down ? FE_DOWNWARD : FE_UPWARD;
}

void run_lanes(const Op& op, Block& block, const LaneFunction& compute) {
  const Registers& registers = block.registers;
  const size_t count = op.in.size();
  block.for_each_active([&](uint32_t lane) {
    Lane values;
    if (count > 0) values.a = registers.read(op.in[0], lane);
    if (count > 1) values.b = registers.read(op.in[1], lane);
    if (count > 2) values.c = registers.read(op.in[2], lane);
    if (count > 3) values.d = registers.read(op.in[3], lane);
    registers.write(op.out[0], lane, compute(values));
    if (op.out.size() > 1) registers.write(op.out[1], lane, values.second);
  });
}

void refuse(const Op& op, Block& block) {
  throw Fault{std::nullopt, block.active().first(), block.program.refusals[op.detail],
              ErrorCode::UnsupportedInstruction};
}

void bind_family(Binder& in) {
  switch (family_of(in.instruction)) {
    case Family::Integer: return bind_integer(in);
    case Family::Float: return bind_float(in);
    case Family::Conversion: return bind_conversion(in);
    case Family::Comparison: return bind_comparison(in);
    case Family::Video: return bind_video(in);
    case Family::Move: return bind_move(in);
    case Family::Memory: return bind_memory(in);
    case Family::Atomic: return bind_atomic(in);
    case Family::Mbarrier: return bind_mbarrier(in);
    case Family::Control: return bind_control(in);
    case Family::Call: return bind_call(in);
    case Family::Warp: return bind_warp(in);
    case Family::Barrier: return bind_barrier(in);
    case Family::Matrix: return bind_matrix(in);
    case Family::WarpGroup: return bind_warp_group(in);
    case Family::TensorMemory: return bind_tensor_memory(in);
    case Family::Bulk: return bind_bulk(in);
    case Family::Cluster: return bind_cluster(in);
    case Family::Texture: return bind_texture(in);
    default: throw Unsupported{};
  }
}

Action bind(const Program& program, const Op& op) {
  switch (op.transfer) {
    case Transfer::Jump: return {run_jump};
    case Transfer::Exit: return {run_exit};
    case Transfer::Return: return {run_return};
    case Transfer::Refusal: return {refuse};
    default: break;
  }
  if (family_of(*op.source) == Family::Hint) return {[](const Op&, Block&) {}};
  Binder in(program, op);
  bind_family(in);
  in.finish();
  return std::move(in.action);
}

}  // namespace

void Binder::use_lanes(LaneFunction compute, Rounding rounding) {
  if (op.out.empty() || op.out.size() > 2 || op.in.size() > 4) throw Unsupported{"it has too many operands"};
  action.run = [compute = std::move(compute), rounding](const Op& self, Block& block) {
    if (rounding != Rounding::NearestEven) std::fesetround(host_rounding(rounding));
    run_lanes(self, block, compute);
    if (rounding != Rounding::NearestEven) std::fesetround(FE_TONEAREST);
  };
}

void Binder::use_meeting(Finish finish) {
  action.run = [](const Op& self, Block& block) { block.waits.arrive_at_collective(self, block.active()); };
  action.finish = std::move(finish);
}

void Binder::use_gate(Pass pass) {
  action.run = [](const Op& self, Block& block) { block.waits.arrive_at_gate(self); };
  action.pass = std::move(pass);
}

Fault lacks_lanes(const Op& op, uint32_t warp, uint32_t lanes) {
  return {FindingKind::Sync, warp * kWarpSize + std::countr_zero(lanes),
          fmt::format("'{}' needs all 32 threads of a warp, but only {} are running", op.source->text,
                      std::popcount(lanes))};
}

Fault refusal_at_run(const Op& op, uint32_t lane, std::string_view reason) {
  return {std::nullopt, lane,
          fmt::format("the CPU device does not support '{}': {}", op.source->text, reason),
          ErrorCode::UnsupportedInstruction};
}

void require_supported(const Program& program, const Op& op) {
  bind(program, op);
}

Actions bind_program(const Program& program) {
  const auto bind_all = [&program](const std::vector<Op>& ops) {
    std::vector<Action> actions;
    actions.reserve(ops.size());
    for (const Op& op : ops) actions.push_back(bind(program, op));
    return actions;
  };
  return {bind_all(program.ops), bind_all(program.prologue), bind_all(program.index_ops)};
}

}  // namespace kernspect::exec
