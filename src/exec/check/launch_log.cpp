#include "exec/check/launch_log.hpp"

#include <numeric>

#include "exec/state/places.hpp"

namespace kernspect::exec {
namespace {

FindingKind kind_of_rule(Rule rule) {
  switch (rule) {
    case Rule::Race:
    case Rule::UnfencedFlag:
    case Rule::ProxyFence:
    case Rule::EqualStores: return FindingKind::Race;
    case Rule::Undefined: return FindingKind::Uninitialized;
    case Rule::ExitedBlock: return FindingKind::UseAfterFree;
    case Rule::ArrayBounds: return FindingKind::OutOfBounds;
    default: return FindingKind::Sync;
  }
}

bool only_warns(Rule rule) {
  return rule == Rule::EqualStores || rule == Rule::UnfencedFlag || rule == Rule::VolatileWarp ||
         rule == Rule::DifferentBarriers;
}

}  // namespace

uint32_t LaunchLog::number_line(const Op& op) {
  const auto next = static_cast<uint32_t>(line_numbers_.size() + 1);
  return line_numbers_.try_emplace(key_of_line(place_in_code(launch_, op)), next).first->second;
}

LaunchLog::Entry& LaunchLog::entry_for(const Key& key) {
  const auto [position, is_new] = positions_.try_emplace(key, entries_.size());
  if (is_new) entries_.push_back({key});
  return entries_[position->second];
}

ThreadPlace LaunchLog::place(const Op& op, uint64_t block, uint32_t lane, std::string action) const {
  ThreadPlace place = place_in_grid(launch_, op, block, lane);
  place.action = std::move(action);
  return place;
}

// With no source lines, one unrolled statement is many lines of PTX. So races that share one count as one.
void LaunchLog::merge_races_without_source() {
  std::vector<uint32_t> leaders(line_numbers_.size() + 1);
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&leaders](uint32_t line) {
    while (leaders[line] != line) line = leaders[line] = leaders[leaders[line]];
    return line;
  };
  const auto lacks_source = [](const Entry& entry) {
    return kind_of_rule(std::get<Rule>(entry.key)) == FindingKind::Race &&
           entry.finding.places.front().line == 0;
  };
  for (const Entry& entry : entries_) {
    if (lacks_source(entry)) leaders[leader_of(std::get<1>(entry.key))] = leader_of(std::get<2>(entry.key));
  }
  std::map<std::pair<Rule, uint32_t>, Entry*> firsts;
  for (Entry& entry : entries_) {
    if (!lacks_source(entry)) continue;
    const auto [first, is_new] =
        firsts.try_emplace({std::get<Rule>(entry.key), leader_of(std::get<1>(entry.key))}, &entry);
    if (!is_new) first->second->count += std::exchange(entry.count, 0);
  }
}

// A read that races with its write may run first, and then finds memory that is not written yet.
std::vector<Incident> LaunchLog::take() {
  std::set<uint32_t> racing_lines;
  for (const Entry& entry : entries_) {
    const auto [rule, one, other] = entry.key;
    if (rule == Rule::Race) racing_lines.insert({one, other});
    if (kind_of_rule(rule) == FindingKind::Race || rule == Rule::VolatileWarp) note(Caveat::OneSchedule);
  }
  merge_races_without_source();
  std::vector<Incident> incidents;
  for (Entry& entry : entries_) {
    const auto [rule, one, other] = entry.key;
    if (entry.count == 0 || (rule == Rule::Undefined && racing_lines.contains(one))) continue;
    if (kind_of_rule(rule) == FindingKind::Race && only_warns(rule) &&
        positions_.contains({Rule::Race, one, other}))
      continue;
    entry.finding.kind = kind_of_rule(rule);
    entry.finding.kernel = launch_.kernel.name;
    entry.finding.count = entry.count;
    incidents.push_back({std::move(entry.finding), ErrorCode::KernelFault,
                         only_warns(rule) ? Severity::Warning : Severity::Error});
  }
  return incidents;
}

}  // namespace kernspect::exec
