// Takes undefined bits along with the arguments and results of a call, as interpret/call.cpp takes the
// values.
#include "exec/check/init/undefined_values.hpp"

namespace kernspect::exec {

std::vector<std::vector<Taint>> UndefinedValues::collect(const std::vector<Location>& from,
                                                         uint32_t lane) const {
  const uint64_t frame = block_.registers.read(block_.program.frame, lane);
  std::vector<std::vector<Taint>> values;
  for (const Location& location : from) {
    std::vector<Taint>& bytes = values.emplace_back(location.size);
    for (uint64_t i = 0; i < location.size; ++i) {
      if (location.slots.empty()) {
        bytes[i] = memory_.local_place(lane, frame + location.frame_offset + i).read(1);
      } else {
        const uint64_t part = location.size / location.slots.size();
        const Taint held = registers_.read(location.slots[i / part], lane);
        bytes[i] = {held.bits >> i % part * 8 & UINT8_MAX, held.cause};
      }
    }
  }
  return values;
}

// Gives the locations in `to` the undefined bits that `journey` brings. All their other bits become defined,
// as the results of the driver's functions are.
void UndefinedValues::deliver(const std::vector<Location>& to, const Journey& journey) {
  const uint32_t lane = journey.lane;
  const uint64_t frame = block_.registers.read(block_.program.frame, lane);
  for (size_t index = 0; index < to.size(); ++index) {
    const Location& location = to[index];
    for (const Slot slot : location.slots) registers_.write(slot, lane, {});
    if (location.slots.empty())
      memory_.local_place(lane, frame + location.frame_offset).define(location.size);
    for (uint64_t i = 0; i < location.size; ++i) {
      const bool is_brought = index < journey.values.size() && i < journey.values[index].size();
      const Taint byte = is_brought ? journey.values[index][i] : Taint{};
      if (location.slots.empty()) {
        memory_.local_place(lane, frame + location.frame_offset + i).write(1, byte);
      } else if (!byte.cause.empty()) {
        const uint64_t part = location.size / location.slots.size();
        Taint held = registers_.read(location.slots[i / part], lane);
        held.add(byte.bits << i % part * 8, byte.cause);
        registers_.write(location.slots[i / part], lane, held);
      }
    }
  }
}

void UndefinedValues::before_call(const Op& op, const Mask& lanes) {
  const Program& program = block_.program;
  const bool calls = opcode_of(op) == Opcode::Call;
  if (calls && program.calls[op.detail].missing_callee.empty())
    use(op.in.back(), op, lanes, "the target of a call depends on it");
  journeys_.clear();
  lanes.for_each([&](uint32_t lane) {
    Journey& journey = journeys_.emplace_back(
        Journey{.lane = lane, .stack_top = block_.registers.read(program.stack_top, lane)});
    if (op.transfer == Transfer::Return) {
      journey.site = &program.calls[block_.call_stacks[lane].back()];
      journey.values = collect(program.routines.at(op.detail).returns, lane);
    }
    if (!calls) return;
    journey.site = &program.calls[op.detail];
    const auto callee = journey.site->missing_callee.empty()
                            ? program.by_address.find(block_.registers.read(op.in.back(), lane))
                            : program.by_address.end();
    if (callee == program.by_address.end()) return;
    journey.callee = callee->second;
    journey.values = collect(journey.site->arguments, lane);
    for (const Slot slot : journey.site->caller->saved) saved_[lane].push_back(registers_.read(slot, lane));
  });
}

void UndefinedValues::restore(std::span<const Slot> slots, uint32_t lane) {
  for (size_t i = slots.size(); i-- > 0;) {
    std::vector<Taint>& stack = saved_[lane];
    registers_.write(slots[i], lane, stack.back());
    stack.pop_back();
  }
}

void UndefinedValues::after_call(const Op& op) {
  for (const Journey& journey : journeys_) {
    const uint32_t lane = journey.lane;
    const uint64_t top = block_.registers.read(block_.program.stack_top, lane);
    if (top > journey.stack_top) memory_.renew_local(lane, journey.stack_top, top - journey.stack_top);
    if (journey.callee != nullptr) {
      deliver(journey.callee->parameters, journey);
    } else if (journey.site == nullptr) {
      for (const Slot slot : op.out) registers_.write(slot, lane, {});
    } else {
      if (op.transfer == Transfer::Return) restore(journey.site->caller->saved, lane);
      deliver(journey.site->results, journey);
    }
  }
}

}  // namespace kernspect::exec
