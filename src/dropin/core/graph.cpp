#include "dropin/core/graph.hpp"

#include <algorithm>
#include <queue>
#include <unordered_set>

namespace kernspect::dropin {
namespace {

// Such a node runs with no help from the host.
bool suits_conditional_node(const Plan& plan) {
  return std::ranges::all_of(plan.steps, [](const Plan::Step& step) {
    const NodeType type = type_of(*step.command);
    if (type == NodeType::Graph)
      return suits_conditional_node(*std::get<NestedCommand>(*step.command).plans.front());
    return type == NodeType::Kernel || type == NodeType::Memcpy || type == NodeType::Memset ||
           type == NodeType::Empty || type == NodeType::Conditional;
  });
}

}  // namespace

CommandPtr with_plans(const CommandPtr& command) {
  const auto* nested = std::get_if<NestedCommand>(command.get());
  if (nested == nullptr) return command;
  NestedCommand planned{nested->condition, nested->type};
  for (const std::shared_ptr<Graph>& graph : nested->graphs) {
    planned.plans.push_back(std::make_shared<const Plan>(make_plan(*graph)));
    require(!nested->condition || suits_conditional_node(*planned.plans.back()));
  }
  return share(std::move(planned));
}

UpdateResult compare_commands(const Command& before, const Command& now) {
  if (type_of(before) != type_of(now)) return UpdateResult::NodeTypeChanged;
  const auto* nested = std::get_if<NestedCommand>(&before);
  if (nested == nullptr) return UpdateResult::Success;
  const auto& next = std::get<NestedCommand>(now);
  if (nested->type != next.type || nested->plans.size() != next.plans.size())
    return UpdateResult::ParametersChanged;
  for (size_t i = 0; i < next.plans.size(); ++i) {
    const UpdateResult result = compare_for_update(*nested->plans[i], *next.plans[i]).result;
    if (result != UpdateResult::Success) return result;
  }
  return UpdateResult::Success;
}

NodeType type_of(const Command& command) {
  // A word's node is the driver's batch of memory operations, which has no type in the runtime.
  constexpr auto kBatch = static_cast<NodeType>(12);
  using enum NodeType;
  constexpr std::array<NodeType, std::variant_size_v<Command>> kTypes = {
      Empty, Kernel, Memcpy, Memset, Host, EventRecord, WaitEvent, MemAlloc, MemFree, kBatch, Graph};
  const auto* nested = std::get_if<NestedCommand>(&command);
  return nested != nullptr && nested->condition ? Conditional : kTypes[command.index()];
}

void connect(Node& from, Node& to) {
  // One node may have thousands of edges, but both ends of an edge seldom do.
  const bool exists = from.dependents.size() < to.dependencies.size()
                          ? std::ranges::count(from.dependents, &to) != 0
                          : std::ranges::count(to.dependencies, &from) != 0;
  require(from.graph == to.graph && &from != &to && !exists);
  from.dependents.push_back(&to);
  to.dependencies.push_back(&from);
}

void disconnect(Node& from, Node& to) {
  require(std::erase(from.dependents, &to) != 0);
  std::erase(to.dependencies, &from);
}

// Of the nodes that may come next, the one that was added first does. So two graphs that were built alike
// have plans that match step for step.
Plan make_plan(const Graph& graph) {
  std::unordered_map<const Node*, uint32_t> numbers;
  std::vector<size_t> lacking;
  std::priority_queue<uint32_t, std::vector<uint32_t>, std::greater<>> ready;
  for (const std::shared_ptr<Node>& node : graph.nodes) {
    const uint32_t number = numbers[node.get()] = static_cast<uint32_t>(lacking.size());
    lacking.push_back(node->dependencies.size());
    if (node->dependencies.empty()) ready.push(number);
  }
  Plan plan{.conditions = graph.conditions};
  std::vector<uint32_t> positions(graph.nodes.size());
  while (!ready.empty()) {
    const Node& node = *graph.nodes[ready.top()];
    positions[ready.top()] = static_cast<uint32_t>(plan.steps.size());
    ready.pop();
    Plan::Step& step = plan.steps.emplace_back(Plan::Step{with_plans(node.command), {}, node.handle});
    if (const auto* nested = std::get_if<NestedCommand>(step.command.get())) {
      for (const auto& inner : nested->plans)
        std::ranges::copy(inner->conditions, std::back_inserter(plan.conditions));
    }
    for (const Node* earlier : node.dependencies) step.after.push_back(positions[numbers[earlier]]);
    for (const Node* later : node.dependents) {
      if (--lacking[numbers[later]] == 0) ready.push(numbers[later]);
    }
  }
  require(plan.steps.size() == graph.nodes.size());
  return plan;
}

UpdateInfo compare_for_update(const Plan& plan, const Plan& next) {
  if (plan.steps.size() != next.steps.size()) return {UpdateResult::TopologyChanged};
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    const Plan::Step& step = next.steps[i];
    const UpdateResult result = plan.steps[i].after != step.after
                                    ? UpdateResult::TopologyChanged
                                    : compare_commands(*plan.steps[i].command, *step.command);
    if (result != UpdateResult::Success) return {result, step.node};
  }
  return {UpdateResult::Success};
}

bool all_lead_to(std::span<Node* const> nodes, std::span<Node* const> ends) {
  std::unordered_set<const Node*> reached(ends.begin(), ends.end());
  std::vector<const Node*> pending(ends.begin(), ends.end());
  while (!pending.empty()) {
    const Node* node = pending.back();
    pending.pop_back();
    for (const Node* earlier : node->dependencies) {
      if (reached.insert(earlier).second) pending.push_back(earlier);
    }
  }
  return std::ranges::all_of(nodes, [&reached](const Node* node) { return reached.contains(node); });
}

}  // namespace kernspect::dropin
