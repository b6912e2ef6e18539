#include "exec/check/init/undefined_values.hpp"

#include "exec/check/access/naming.hpp"
#include "exec/check/init/propagation.hpp"

namespace kernspect::exec {
namespace {

// Calls `visit(slot, shift, offset, size)` for each register of a batch: `size` bytes from `offset` in the
// batch belong to the register from bit `shift` on.
template <class Visit>
void for_each_part(const Batch& batch, const Visit& visit) {
  for (uint32_t offset = 0; offset < batch.size;) {
    const uint32_t position = batch.skipped + offset;
    const uint32_t size = std::min(batch.size - offset, batch.part_size - position % batch.part_size);
    visit(batch.values[position / batch.part_size], position % batch.part_size * 8, offset, size);
    offset += size;
  }
}

}  // namespace

void UndefinedValues::start_block() {
  registers_.define_all();
  memory_.start_block();
  saved_.clear();
}

Finding UndefinedValues::describe(Cause cause, const Op& op, uint32_t lane, std::string_view how) const {
  const Op& first = block_.program.ops[cause.op()];
  const bool is_shuffled = first.source->opcode == Opcode::Shfl;
  Finding finding{.places = {state_.log.place(first, block_.number(), cause.lane(),
                                              is_shuffled ? "shuffle" : "first read"),
                             state_.log.place(op, block_.number(), lane, "use")}};
  if (is_shuffled) {
    finding.message =
        fmt::format("a shuffle reads a lane that has exited or is not in its mask, and {}", how);
    finding.advice =
        "keep every lane alive and give the idle ones a neutral value, or drop what comes from an absent "
        "lane";
    return finding;
  }
  const Source& source = sources_.at(&first)[cause.lane()];
  const AccessSite& site = state_.sites[state_.sites.first_of(first)];
  finding.message = fmt::format(
      "{} is read before anything has written it, and {}",
      name_location(block_, site, source.area, source.allocation.get(), cause.lane(), source.address), how);
  finding.advice = source.area == Area::Global
                       ? "new device memory holds whatever was there before; set or fill all of it first"
                       : "this memory does not start as zeros on a GPU; write every element that is read";
  finding.detail.allocation = source.allocation ? source.allocation->start : 0;
  return finding;
}

void UndefinedValues::report(Cause cause, const Op& op, uint32_t lane, std::string_view how) {
  if (cause.empty()) return;
  const Op& first = block_.program.ops[cause.op()];
  const Rule rule = first.source->opcode == Opcode::Shfl ? Rule::AbsentLane : Rule::Undefined;
  state_.log.add(rule, first, first, [&] { return describe(cause, op, lane, how); });
}

// Reports each of `lanes` that has undefined bits in `slot`. The value then counts as defined, so that one
// mistake is not met again at every later use.
void UndefinedValues::use(Slot slot, const Op& op, const Mask& lanes, std::string_view how) {
  for_each_bit(registers_.warps_of(slot), [&](uint32_t warp) {
    for_each_bit(lanes.warps[warp], [&](uint32_t bit) {
      const uint32_t lane = warp * kWarpSize + bit;
      if (const Taint taint = registers_.read(slot, lane); taint.bits != 0)
        report(taint.cause, op, lane, how);
    });
    registers_.define(slot, warp, lanes.warps[warp]);
  });
}

void UndefinedValues::check_guard(const Op& op, const Mask& running) {
  if (op.guard) use(*op.guard, op, running, "a branch depends on it");
}

void UndefinedValues::compute(const Op& op, const Mask& lanes) {
  if (registers_.is_clean()) return;
  // Undefined bits are not followed through tensor cores, tensor memory or textures.
  if (!op.operand_starts.empty() && op.source->info().effect != ptx::Effect::Pure) {
    for (const Slot slot : op.out)
      for_each_bit(registers_.warps_of(slot),
                   [&](uint32_t warp) { registers_.define(slot, warp, lanes.warps[warp]); });
    return;
  }
  const bool only_steers = op.barrier || op.out.empty();
  if (only_steers) {
    for (const Slot slot : op.in) use(slot, op, lanes, "a branch depends on it");
  }
  if (op.out.empty()) return;
  for (uint32_t warp = 0; warp < block_.warps; ++warp) {
    if (lanes.warps[warp] != 0) propagate_in_lanes(block_, registers_, op, warp, lanes.warps[warp]);
  }
}

void UndefinedValues::meet(uint32_t warp, std::span<const Party> parties) {
  const Op& op = *parties.front().op;
  if (op.source->info().family == Family::Warp) {
    propagate_in_exchange(block_, registers_, warp, parties, state_.options.sync);
  } else if (op.source->info().family != Family::Matrix) {
    compute(op, Mask::of_warp(warp, kWholeWarp));
  } else if (!registers_.is_clean()) {
    propagate_in_matrices(registers_, op, warp);
  }
}

void UndefinedValues::access(const Op& op, const Mask& lanes, std::span<const Batch> batches) {
  const AccessSite& site = state_.sites[state_.sites.first_of(op)];
  const bool is_atomic = op.source->info().family == Family::Atomic;
  if (!registers_.is_clean()) {
    // The lanes of an `ldmatrix` beyond its last row may hold any address.
    if (!op.collective) use(op.in[0], op, lanes, "an address depends on it");
    if (op.from) use(op.from->base, op, lanes, "an address depends on it");
    for (const Slot slot : is_atomic ? std::span<const Slot>() : op.out)
      for_each_bit(registers_.warps_of(slot),
                   [&](uint32_t warp) { registers_.define(slot, warp, lanes.warps[warp]); });
  }
  for (const Batch& batch : batches) {
    if (op.from) {
      if (batch.area == Area::Shared) copy(batches, batch);
    } else if (batch.values.empty()) {
      memory_.define(batch, batch.lanes);
    } else if (is_atomic) {
      update(batch);
    } else if (site.writes()) {
      store(batch);
    } else {
      load(batch);
    }
  }
}

Taint UndefinedValues::read(const Batch& batch, uint32_t lane, uint32_t offset, uint32_t size) {
  Taint taint = (memory_.place_of(batch, lane) + offset).read(size);
  if (taint.bits == 0 || (!taint.cause.empty() && batch.rank == block_.rank)) return taint;
  const Op& op = *state_.sites[batch.site].op;
  std::vector<Source>& sources = sources_[&op];
  sources.resize(size_t{block_.warps} * kWarpSize);
  sources[lane] = {batch.area, batch.addresses[lane % kWarpSize] + offset + std::countr_zero(taint.bits) / 8,
                   batch.area == Area::Global ? *batch.allocation : nullptr};
  return {taint.bits, Cause(static_cast<size_t>(&op - block_.program.ops.data()), lane)};
}

void UndefinedValues::write(const Batch& batch, uint32_t lane, uint32_t offset, uint32_t size, Taint taint) {
  taint = taint.within(low_bits(8 * size));
  if (taint.bits != 0 && taint.cause.is_computed() && batch.area == Area::Global) {
    report(taint.cause, *state_.sites[batch.site].op, lane, "a result that depends on it is stored");
    taint = {};
  }
  // A cause means something only to the block that has it.
  if (batch.rank != block_.rank) taint.cause = {};
  (memory_.place_of(batch, lane) + offset).write(size, taint);
}

void UndefinedValues::write_range(const Batch& target, const Batch* source) {
  target.for_each([&](uint32_t lane, uint64_t) {
    const UndefinedMemory::Place to = memory_.place_of(target, lane);
    to.define(target.size);
    if (source == nullptr || source->lanes == 0 || source->size != target.size) return;
    const UndefinedMemory::Place from = memory_.place_of(*source, lane);
    for (uint32_t offset = 0; offset < target.size && from.defined != nullptr; ++offset) {
      if (from.defined[from.offset + offset] != UINT8_MAX)
        write(target, lane, offset, 1, read(*source, lane, offset, 1));
    }
  });
}

void UndefinedValues::load(const Batch& batch) {
  const Instruction& instruction = *state_.sites[batch.site].op->source;
  const bool extends_sign = instruction.info().family == Family::Memory && is_signed(instruction.type());
  for_each_bit(memory_.find_undefined(batch), [&](uint32_t bit) {
    const uint32_t lane = batch.warp * kWarpSize + bit;
    for_each_part(batch, [&](Slot slot, uint32_t shift, uint32_t offset, uint32_t size) {
      const Taint part = read(batch, lane, offset, size);
      Taint held = registers_.read(slot, lane);
      held.add((extends_sign ? static_cast<uint64_t>(sign_extend(part.bits, 8 * size)) : part.bits) << shift,
               part.cause);
      registers_.write(slot, lane, held);
    });
  });
}

void UndefinedValues::store(const Batch& batch) {
  if (!registers_.any_may_be_undefined(batch.values, batch.warp)) return memory_.define(batch, batch.lanes);
  batch.for_each([&](uint32_t lane, uint64_t) {
    for_each_part(batch, [&](Slot slot, uint32_t shift, uint32_t offset, uint32_t size) {
      const Taint held = registers_.read(slot, lane);
      write(batch, lane, offset, size, {held.bits >> shift, held.cause});
    });
  });
}

// Follows an atomic. An exchange only moves values. `and` and `or` define the bits that they force, and a
// compare-and-swap is often only the way to write a part of a word. All others compute.
void UndefinedValues::update(const Batch& batch) {
  const Op& op = *state_.sites[batch.site].op;
  const Instruction& instruction = *op.source;
  if (memory_.find_undefined(batch) == 0 && !registers_.any_may_be_undefined(batch.values, batch.warp)) {
    for (const Slot slot : op.out) registers_.define(slot, batch.warp, batch.lanes);
    return;
  }
  batch.for_each([&](uint32_t lane, uint64_t) {
    for_each_part(batch, [&](Slot slot, uint32_t, uint32_t offset, uint32_t size) {
      const Taint old = read(batch, lane, offset, size);
      const uint64_t operand = block_.registers.read(slot, lane);
      Taint result = registers_.read(slot, lane).within(low_bits(8 * size));
      if (instruction.has(Modifier::And) || instruction.has(Modifier::Or)) {
        result.add(old.bits & (instruction.has(Modifier::And) ? operand : ~operand), old.cause);
      } else if (instruction.has(Modifier::Cas) && old.bits != low_bits(8 * size)) {
        result = {};
      } else if (!instruction.has(Modifier::Exch)) {
        result.add(old.bits, old.cause);
        result = result.spread();
      }
      write(batch, lane, offset, size, result);
      if (const size_t index = offset / size; index < op.out.size())
        registers_.write(op.out[index], lane, old);
    });
  });
}

void UndefinedValues::copy(std::span<const Batch> batches, const Batch& target) {
  memory_.define(target, target.lanes);
  for (const Batch& source : batches.subspan(static_cast<size_t>(&target - batches.data()))) {
    if (source.warp != target.warp) break;
    if (source.site == target.site) continue;
    for_each_bit(memory_.find_undefined(source) & target.lanes, [&](uint32_t bit) {
      const uint32_t lane = target.warp * kWarpSize + bit;
      for (uint32_t offset = 0; offset < source.size; ++offset)
        write(target, lane, offset, 1, read(source, lane, offset, 1));
    });
  }
}

}  // namespace kernspect::exec
