// Calls and the stack. Every function has rows of its own, so a call only moves its arguments and
// pushes where to return. A function that may be entered again also pushes its registers.
#include "base/text.hpp"
#include "exec/interpret/binder.hpp"
#include "model/layout.hpp"

namespace kernspect::exec {
namespace {

constexpr size_t kMostStackWords = size_t{1} << 16;

// Carries one lane's values from one frame to another, whose registers may be the same rows.
class Courier {
 public:
  explicit Courier(Block& block) : block_(block) {}

  void collect(const std::vector<Location>& from, uint32_t lane) {
    values_.resize(from.size());
    for (size_t i = 0; i < from.size(); ++i) {
      const Location& location = from[i];
      std::string& value = values_[i];
      value.clear();
      if (location.slots.empty())
        value.append(reinterpret_cast<const char*>(in_frame(location, lane)), location.size);
      for (const Slot slot : location.slots) {
        const uint64_t held = block_.registers.read(slot, lane);
        value.append(reinterpret_cast<const char*>(&held), location.size / location.slots.size());
      }
    }
  }

  void deliver(const std::vector<Location>& to, uint32_t lane) {
    for (size_t i = 0; i < std::min(to.size(), values_.size()); ++i) {
      const Location& location = to[i];
      if (location.slots.empty())
        std::copy_n(values_[i].data(), std::min<size_t>(location.size, values_[i].size()),
                    in_frame(location, lane));
      for (size_t part = 0; part < location.slots.size(); ++part) {
        block_.registers.write(location.slots[part], lane,
                               word(i, part * location.size / location.slots.size()));
      }
    }
  }

  uint64_t word(size_t index, size_t offset = 0) const {
    uint64_t value = 0;
    if (offset < values_[index].size())
      values_[index].copy(reinterpret_cast<char*>(&value), sizeof value, offset);
    return value;
  }

  std::span<const std::string> values() const { return values_; }

  void hold(uint64_t value) {
    values_.assign(1, std::string(reinterpret_cast<const char*>(&value), sizeof value));
  }

 private:
  uint8_t* in_frame(const Location& location, uint32_t lane) const {
    return block_.memory.local(lane) + block_.registers.read(block_.program.frame, lane) +
           location.frame_offset;
  }

  Block& block_;
  std::vector<std::string> values_;
};

// Sends lanes on, those with the same target together.
class Departures {
 public:
  void add(uint32_t lane, uint32_t target) {
    lanes_[target].warps[lane / kWarpSize] |= 1U << lane % kWarpSize;
  }

  void send(Block& block) const {
    for (const auto& [target, lanes] : lanes_) block.scheduler.jump(lanes, target);
  }

 private:
  std::map<uint32_t, Mask> lanes_;
};

// Returns where the new bytes start.
uint64_t grow_stack(Block& block, uint32_t lane, uint64_t size, uint64_t alignment) {
  const Program& program = block.program;
  const uint64_t start = align_up(block.registers.read(program.stack_top, lane), alignment);
  if (size > program.local_size || start + size > program.local_size) {
    throw Fault{FindingKind::OutOfBounds, lane,
                fmt::format("stack overflow: the thread needs more than its {} of local memory",
                            human_size(program.local_size))};
  }
  block.registers.write(program.stack_top, lane, start + size);
  return start;
}

void push_frame(Block& block, uint32_t lane, size_t site, const Routine& callee) {
  const Program& program = block.program;
  std::vector<uint64_t>& stack = block.call_stacks[lane];
  if (stack.size() > kMostStackWords)
    throw Fault{FindingKind::OutOfBounds, lane,
                fmt::format("stack overflow: calls to '{}' are nested too deeply", printable(callee.name))};
  for (const Slot slot : program.calls[site].caller->saved) stack.push_back(block.registers.read(slot, lane));
  stack.push_back(block.registers.read(program.frame, lane));
  stack.push_back(block.registers.read(program.stack_top, lane));
  stack.push_back(site);
  block.registers.write(program.frame, lane,
                        grow_stack(block, lane, callee.frame_size, callee.frame_alignment));
}

const CallSite& pop_frame(Block& block, uint32_t lane) {
  std::vector<uint64_t>& stack = block.call_stacks[lane];
  const auto pop = [&stack] {
    const uint64_t value = stack.back();
    stack.pop_back();
    return value;
  };
  const CallSite& site = block.program.calls[pop()];
  block.registers.write(block.program.stack_top, lane, pop());
  block.registers.write(block.program.frame, lane, pop());
  for (size_t i = site.caller->saved.size(); i-- > 0;)
    block.registers.write(site.caller->saved[i], lane, pop());
  return site;
}

const Routine& find_callee(const Block& block, uint64_t address, const CallSite& site, uint32_t lane) {
  const Program& program = block.program;
  const auto found = program.by_address.find(address);
  if (found == program.by_address.end()) {
    throw Fault{FindingKind::BadAccess, lane,
                fmt::format("call through {}, which is no function that this kernel can reach",
                            address == 0 ? "a null pointer" : fmt::format("{:#x}", address))};
  }
  const Routine& callee = *found->second;
  if (callee.parameters.size() != site.arguments.size()) {
    throw Fault{FindingKind::BadAccess, lane,
                fmt::format("call to '{}' with {}, but it takes {}", printable(callee.name),
                            count_of(site.arguments.size(), "argument"), callee.parameters.size())};
  }
  return callee;
}

void call(const Op& op, Block& block) {
  const CallSite& site = block.program.calls[op.detail];
  Courier courier(block);
  Departures departures;
  block.for_each_active([&](uint32_t lane) {
    const Routine& callee = find_callee(block, block.registers.read(op.in.back(), lane), site, lane);
    courier.collect(site.arguments, lane);
    push_frame(block, lane, op.detail, callee);
    courier.deliver(callee.parameters, lane);
    departures.add(lane, callee.entry);
  });
  departures.send(block);
}

void call_builtin(Block& block, const CallSite& site, Builtin builtin) {
  Courier courier(block);
  std::vector<uint64_t> arguments(site.arguments.size());
  block.for_each_active([&](uint32_t lane) {
    courier.collect(site.arguments, lane);
    for (size_t i = 0; i < arguments.size(); ++i) arguments[i] = courier.word(i);
    courier.hold(builtin(block, lane, arguments));
    courier.deliver(site.results, lane);
  });
}

class CallingLane : public CallingThread {
 public:
  CallingLane(Block& block, uint32_t lane) : block_(block), lane_(lane) {}

  std::pair<uint64_t, uint32_t> identity() const override { return {block_.number(), lane_}; }

  uint8_t* reach(uint64_t address, uint64_t size, bool writes) override {
    const Site site{.access = writes ? Access::Write : Access::Read};
    uint8_t* bytes = block_.memory.resolve(site, address, size, 1, lane_);
    if (writes && block_.observer) block_.observer->write_for(lane_, address, size);
    return bytes;
  }

  [[noreturn]] void fail(std::optional<FindingKind> kind, std::string message) override {
    throw Fault{kind, lane_, std::move(message),
                kind ? ErrorCode::KernelFault : ErrorCode::UnsupportedInstruction};
  }

 private:
  Block& block_;
  uint32_t lane_;
};

void call_device_runtime(const Op& op, Block& block) {
  const CallSite& site = block.program.calls[op.detail];
  DeviceRuntime* runtime = block.launch.control.device_runtime;
  Courier courier(block);
  block.for_each_active([&](uint32_t lane) {
    CallingLane caller(block, lane);
    if (runtime == nullptr) {
      caller.fail(std::nullopt, fmt::format("'{}' belongs to CUDA's runtime, so it can be called only in a "
                                            "whole program, under `kernspect exec`",
                                            printable(site.missing_callee)));
    }
    courier.collect(site.arguments, lane);
    courier.hold(runtime->call(site.missing_callee, courier.values(), caller));
    courier.deliver(site.results, lane);
  });
}

void bind_function_call(Binder& in) {
  in.take(Modifier::Uni);
  const CallSite& site = in.program.calls[in.op.detail];
  in.action.run = call;
  if (site.missing_callee.empty()) return;
  if (is_of_device_runtime(site.missing_callee)) {
    in.action.run = call_device_runtime;
    return;
  }
  const Builtin builtin = find_builtin(site.missing_callee, site.arguments.size());
  if (builtin == nullptr)
    throw Unsupported{fmt::format("'{}' is not defined in this module", site.missing_callee)};
  in.action.run = [builtin](const Op& op, Block& block) {
    call_builtin(block, block.program.calls[op.detail], builtin);
  };
}

void bind_alloca(Binder& in) {
  constexpr uint64_t kDefaultAlignment = 8;
  const uint64_t alignment = in.operand_count() > 2 ? in.operand(2).constant().bits : kDefaultAlignment;
  if (!std::has_single_bit(alignment) || alignment > UINT32_MAX)
    throw Unsupported{"its alignment must be a power of two"};
  in.action.run = [alignment](const Op& op, Block& block) {
    block.for_each_active([&](uint32_t lane) {
      block.registers.write(op.out[0], lane,
                            grow_stack(block, lane, block.registers.read(op.in[0], lane), alignment));
    });
  };
}

void restore_stack(const Op& op, Block& block) {
  block.for_each_active([&](uint32_t lane) {
    const uint64_t top = block.registers.read(op.in[0], lane);
    if (top > block.program.local_size)
      throw Fault{FindingKind::BadAccess, lane, fmt::format("{:#x} is not a saved stack pointer", top)};
    block.registers.write(block.program.stack_top, lane, top);
  });
}

}  // namespace

void run_return(const Op& op, Block& block) {
  const std::vector<Location>& returns = block.program.routines.at(op.detail).returns;
  Courier courier(block);
  Departures departures;
  block.for_each_active([&](uint32_t lane) {
    courier.collect(returns, lane);
    const CallSite& site = pop_frame(block, lane);
    courier.deliver(site.results, lane);
    departures.add(lane, site.resume);
  });
  departures.send(block);
}

void bind_call(Binder& in) {
  switch (in.instruction.opcode) {
    case Opcode::Call: return bind_function_call(in);
    case Opcode::Alloca: return bind_alloca(in);
    case Opcode::Stackrestore: in.action.run = restore_stack; return;
    default: in.use_lanes([](Lane& x) { return x.a; });
  }
}

}  // namespace kernspect::exec
