#include "exec/compile/loops.hpp"

namespace kernspect::jit {
namespace {

// Each vector may run this many operations in loops. That takes a few milliseconds, so leaving and coming
// back costs next to nothing.
constexpr uint32_t kBudget = 1 << 20;
constexpr uint32_t kCostOfInterpreting = 32;  // one operation
constexpr uint32_t kCostOfPolling = 32;       // as a factor, since a loop that polls may be waiting
constexpr uint32_t kIdleTrips = 3;

bool reaches(const Plan& plan, const Region& region, uint32_t from, uint32_t wanted) {
  std::set<uint32_t> seen;
  for (std::vector<uint32_t> pending = {from}; !pending.empty();) {
    const uint32_t at = pending.back();
    pending.pop_back();
    if (at == wanted) return true;
    if (!region.starts_block(at) || !seen.insert(at).second) continue;
    for (const uint32_t next : plan.flow.block_of(at).successors)
      pending.push_back(plan.flow.blocks()[next].ops.first);
  }
  return false;
}

// Returns an i1 that is true if the last few trips along this way have each polled the same places.
std::string is_idle(Code& code, const std::string& polled) {
  const std::array variables = {code.variable("i64"), code.variable("i64"), code.variable("i32")};
  const auto exchange = [&code](const std::string& variable, const std::string& value) {
    std::string old = code.value("load i64, ptr {}", variable);
    code.statement("store i64 {}, ptr {}", value, variable);
    return old;
  };
  const std::string total = code.value("load i64, ptr {}", polled);
  const std::string trip = code.value("sub i64 {}, {}", total, exchange(variables[0], total));
  const std::string has_polled = code.value("icmp ne i64 {}, 0", trip);
  const std::string is_same =
      code.both(has_polled, code.value("icmp eq i64 {}, {}", trip, exchange(variables[1], trip)));
  const std::string more = code.value("add i32 {}, 1", code.value("load i32, ptr {}", variables[2]));
  const std::string idle_trips = code.value("select i1 {}, i32 {}, i32 0", is_same, more);
  code.statement("store i32 {}, ptr {}", idle_trips, variables[2]);
  return code.value("icmp uge i32 {}, {}", idle_trips, kIdleTrips);
}

}  // namespace

std::vector<Span> find_loops(const Plan& plan, const Region& region) {
  std::vector<Span> loops;
  for (const Span block : region.blocks) {
    for (const uint32_t target : plan.program.ops[block.end - 1].targets) {
      if (target < block.end && region.starts_block(target) && reaches(plan, region, target, block.first))
        loops.push_back({target, block.end});
    }
  }
  return loops;
}

Trip measure_trip(const Plan& plan, const Region& region, Span loop) {
  Trip trip;
  for (const Span block : region.blocks) {
    for (uint32_t at = block.first; at < block.end && loop.holds(at); ++at) {
      const exec::Op& op = plan.program.ops[at];
      trip.cost += plan.is_lowered[at] || op.transfer != exec::Transfer::Next ? 1 : kCostOfInterpreting;
      trip.polls |= op.polls;
    }
  }
  if (trip.polls) trip.cost *= kCostOfPolling;
  return trip;
}

std::string must_yield(Code& code, Trip trip, const std::string& spent, const std::string& polled) {
  const std::string total = code.value("add i32 {}, {}", code.value("load i32, ptr {}", spent), trip.cost);
  code.statement("store i32 {}, ptr {}", total, spent);
  const std::string is_gone = code.value("icmp ugt i32 {}, {}", total, kBudget);
  return trip.polls ? code.value("or i1 {}, {}", is_gone, is_idle(code, polled)) : is_gone;
}

}  // namespace kernspect::jit
