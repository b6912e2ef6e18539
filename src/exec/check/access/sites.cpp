#include "exec/check/access/sites.hpp"

#include <algorithm>

namespace kernspect::exec {
namespace {

bool is_volatile(const Instruction& instruction) {
  return instruction.has(Modifier::Volatile) || instruction.has(Modifier::Cv) ||
         instruction.has(Modifier::Mmio);
}

// Before sm_70 there was no `.relaxed`, and code such as CUB's reached its flags by going past the first
// cache.
bool is_relaxed_the_old_way(const Instruction& instruction) {
  return instruction.has(Modifier::Cg) || instruction.has(Modifier::Wt);
}

AccessSite ordered_site(const Op& op, Access access, bool is_old) {
  const Instruction& instruction = *op.source;
  const bool is_strong = access == Access::Modify || Form(instruction).take(ptx::ModifierGroup::Order) ||
                         (is_old && is_relaxed_the_old_way(instruction));
  const bool has_both = instruction.has(Modifier::AcqRel);
  return {.op = &op,
          .access = access,
          .element_size = bytes_of(instruction.type()),
          .is_strong = is_strong || op.is_first_guess,
          .scope = op.is_first_guess && !is_strong ? Scope::System : scope_of(instruction),
          .is_volatile = is_volatile(instruction),
          .acquires = has_both || instruction.has(Modifier::Acquire),
          .releases = has_both || instruction.has(Modifier::Release),
          .observes = is_strong && !op.out.empty()};
}

bool is_of_mbarrier(const AccessSite& site) {
  return site.op->source->info().family == Family::Mbarrier;
}

// Whatever its scope says, an mbarrier orders the cluster that has it.
AccessSite barrier_site(const Op& op, Access access) {
  const bool is_strong = access != Access::Write;
  return {.op = &op,
          .access = access,
          .element_size = sizeof(uint64_t),
          .is_strong = is_strong,
          .observes = is_strong};
}

}  // namespace

Scope scope_of(const Instruction& instruction) {
  if (instruction.has(Modifier::Sys) || is_volatile(instruction)) return Scope::System;
  return instruction.has(Modifier::Cta) ? Scope::Block : Scope::Gpu;
}

bool is_memory_fence(const Op& op) {
  return (opcode_of(op) == Opcode::Fence || opcode_of(op) == Opcode::Membar) &&
         !op.source->has(Modifier::Proxy);
}

Sites::Sites(const Program& program, bool is_from_triton) : ops_(program.ops.data()) {
  if (is_from_triton) inner_order_ = InnerOrder::WithinWarps;
  first_.reserve(program.ops.size());
  for (const Op& op : program.ops) {
    const auto first = static_cast<uint32_t>(all_.size());
    add(op, program.predates_memory_model);
    first_.push_back(all_.size() == first ? kNone : first);
  }
  find_order(program);
}

void Sites::add(const Op& op, bool is_old) {
  using enum Opcode;
  const uint32_t element_size = op.source != nullptr ? std::max(bytes_of(op.source->type()), 1U) : 1;
  switch (opcode_of(op).value_or(Unknown)) {
    case Ld:
    case Ldu: return all_.push_back(ordered_site(op, Access::Read, is_old));
    case St: return all_.push_back(ordered_site(op, Access::Write, is_old));
    case Atom:
    case Red: return all_.push_back(ordered_site(op, Access::Modify, is_old));
    case MbarrierInit:
    case MbarrierInval: return all_.push_back(barrier_site(op, Access::Write));
    case MbarrierArrive:
    case MbarrierArriveDrop:
    case MbarrierExpectTx:
    case MbarrierCompleteTx:
    case CpAsyncArrive: return all_.push_back(barrier_site(op, Access::Modify));
    case MbarrierTestWait:
    case MbarrierTryWait: return all_.push_back(barrier_site(op, Access::Read));
    case Ldmatrix:
    case WmmaLoadA:
    case WmmaLoadB:
    case WmmaLoadC: return all_.push_back({&op, Access::Read, element_size});
    case Stmatrix:
    case WmmaStore: return all_.push_back({&op, Access::Write, element_size});
    case CpAsync:
      for (const bool is_pending : {true, false}) {
        for (const Access access : {Access::Write, Access::Read})
          all_.push_back(
              {.op = &op, .access = access, .element_size = sizeof(uint32_t), .is_pending = is_pending});
      }
      return;
    case Unknown: return;
    default: return add_bulk(op);
  }
}

void Sites::add_bulk(const Op& op) {
  using enum Opcode;
  const Family family = op.source->info().family;
  if (family != Family::Bulk && family != Family::WarpGroup && family != Family::TensorMemory) return;
  const auto is_one_of = [&op](std::initializer_list<Opcode> some) {
    return std::ranges::count(some, op.source->opcode) != 0;
  };
  const bool has_proxy = is_one_of(
      {CpBulk, CpBulkTensor, CpReduce, CpReduceTensor, WgmmaMma, Tcgen05Mma, Tcgen05Cp, Tcgen05Shift});
  AccessSite site{.op = &op,
                  .element_size = 1,
                  .is_bulk = true,
                  .is_async = has_proxy || is_one_of({StAsync, RedAsync, ClusterTryCancel}),
                  .proxy = has_proxy ? Proxy::Async : Proxy::Generic};
  all_.push_back(site);
  site.is_strong = is_one_of({CpReduce, CpReduceTensor, RedAsync});
  site.access = site.is_strong ? Access::Modify : Access::Write;
  if (site.is_strong) site.element_size = std::max(bytes_of(op.source->type()), 1U);
  all_.push_back(site);
  all_.push_back({.op = &op, .element_size = 1, .is_bulk = true, .proxy = Proxy::TensorMap});
}

void Sites::find_order(const Program& program) {
  std::optional<Scope> widest;  // with which anything acquires
  const auto note = [&widest](Scope scope) { widest = std::max(widest.value_or(scope), scope); };
  for (const Op& op : program.ops) {
    const bool syncs_warp = opcode_of(op) == Opcode::BarWarp || moves_matrix(op);
    const bool is_counted = op.barrier && op.barrier->threads;
    has_counted_barriers_ |= is_counted;
    if (syncs_warp) inner_order_ = std::max(inner_order_, InnerOrder::WithinWarps);
    if (is_counted || opcode_of(op) == Opcode::MbarrierInit) inner_order_ = InnerOrder::Any;
    if (is_memory_fence(op)) note(scope_of(*op.source));
    has_fences_ |= opcode_of(op) == Opcode::Fence || opcode_of(op) == Opcode::Membar;
  }
  for (const AccessSite& site : all_) {
    if (site.acquires) note(site.scope);
    if (site.is_bulk) inner_order_ = std::max(inner_order_, InnerOrder::WithinWarps);
    if (site.is_async) do_barriers_settle_shared_ = false;
    polls_shared_ |= site.observes && !is_of_mbarrier(site) && site.op->space != Space::Global;
  }
  // A kernel that only releases may still do so for another kernel, but orders none of its own threads.
  can_acquire_ = widest && std::ranges::any_of(all_, [](const AccessSite& site) {
                   return site.is_strong && site.access != Access::Write && !is_of_mbarrier(site) &&
                          (site.observes || site.op->source->opcode == Opcode::Atom);
                 });
  can_order_blocks_ = can_acquire_ && widest != Scope::Block;
  if (program.has_clusters) do_barriers_settle_shared_ = false;
  if (can_acquire_ || !do_barriers_settle_shared_) inner_order_ = InnerOrder::Any;
}

}  // namespace kernspect::exec
