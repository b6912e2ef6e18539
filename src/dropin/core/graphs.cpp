#include "dropin/core/graphs.hpp"

#include <algorithm>
#include <unordered_set>

#include "dropin/core/capture.hpp"
#include "dropin/core/execute.hpp"
#include "dropin/core/streams.hpp"

namespace kernspect::dropin {
namespace {

constexpr uint64_t kAutoFreeOnLaunch = 1;

void destroy_graphs_within(const Node& node) {
  if (const auto* nested = std::get_if<NestedCommand>(node.command.get())) {
    for (const std::shared_ptr<Graph>& inner : nested->graphs) destroy_graph(*inner);
  }
}

// Events and streams of a capture hold its nodes.
void require_not_capturing(const Graph& graph) {
  for (const std::shared_ptr<Capture>& capture : gpu().captures)
    require(capture->graph.get() != &graph, Status::ErrorIllegalState);
}

// Returns what must be done at the start of each launch, or null if there is nothing.
std::function<void()> preparation_for(const GraphExec& exec) {
  std::vector<Address> leftovers;
  for (const Plan::Step& step : exec.plan.steps) {
    const auto* allocation = std::get_if<AllocateCommand>(step.command.get());
    if (allocation != nullptr && (exec.flags & kAutoFreeOnLaunch) != 0)
      leftovers.push_back(allocation->address);
  }
  if (leftovers.empty() && exec.plan.conditions.empty()) return nullptr;
  return [&memory = gpu().memory, conditions = exec.plan.conditions, leftovers] {
    for (const std::shared_ptr<Condition>& condition : conditions) {
      if (condition->at_launch) condition->value = *condition->at_launch;
    }
    for (const Address address : leftovers) {
      if (memory.is_alive(address)) memory.end_free(address);
    }
  };
}

}  // namespace

std::shared_ptr<Graph> create_graph() {
  auto graph = std::make_shared<Graph>();
  gpu().graphs.add(graph);
  return graph;
}

void destroy_graph(Graph& graph) {
  require_not_capturing(graph);
  for (const std::shared_ptr<Node>& node : graph.nodes) {
    destroy_graphs_within(*node);
    gpu().nodes.remove(node->handle);
  }
  gpu().graphs.remove(graph.handle);
}

NestedCommand child_command(const Graph& graph) {
  const std::shared_ptr<Graph> clone = clone_graph(graph);
  clone->is_owned = true;
  return {.graphs = {clone}, .handles = {clone->handle}};
}

std::shared_ptr<Graph> clone_graph(const Graph& graph) {
  for (const std::shared_ptr<Node>& node : graph.nodes) {
    const NodeType type = type_of(*node->command);
    require(type != NodeType::MemAlloc && type != NodeType::MemFree && type != NodeType::Conditional,
            Status::ErrorNotSupported);
  }
  std::shared_ptr<Graph> clone = create_graph();
  std::unordered_map<const Node*, Node*> twins;
  for (const std::shared_ptr<Node>& node : graph.nodes) {
    const auto* nested = std::get_if<NestedCommand>(node->command.get());
    Node& twin = add_node(
        *clone, nested != nullptr ? share(child_command(*nested->graphs.front())) : node->command, {});
    twin.original = node->handle;
    twins[node.get()] = &twin;
  }
  for (const std::shared_ptr<Node>& node : graph.nodes) {
    for (const Node* earlier : node->dependencies) connect(*twins[earlier], *twins[node.get()]);
  }
  return clone;
}

Node& add_node(Graph& graph, CommandPtr command, std::span<Node* const> dependencies) {
  std::unordered_set<const Node*> seen;
  for (const Node* earlier : dependencies) require(earlier->graph == &graph && seen.insert(earlier).second);
  const std::shared_ptr<Node>& node =
      graph.nodes.emplace_back(std::make_shared<Node>(Node{nullptr, &graph, std::move(command)}));
  gpu().nodes.add(node);
  for (Node* earlier : dependencies) connect(*earlier, *node);
  return *node;
}

void destroy_node(Node& node) {
  require_not_capturing(*node.graph);
  destroy_graphs_within(node);
  while (!node.dependencies.empty()) disconnect(*node.dependencies.back(), node);
  while (!node.dependents.empty()) disconnect(node, *node.dependents.back());
  std::erase_if(node.graph->nodes,
                [&node](const std::shared_ptr<Node>& each) { return each.get() == &node; });
  gpu().nodes.remove(node.handle);
}

std::vector<Node*> nodes_for(const Handle* handles, size_t count) {
  require(handles != nullptr || count == 0);
  std::vector<Node*> nodes;
  for (Handle handle : std::span(handles, count)) nodes.push_back(gpu().nodes.get(handle).get());
  return nodes;
}

Plan::Step& step_for(Handle exec_handle, Handle node) {
  const std::shared_ptr<GraphExec> exec = gpu().graph_execs.get(exec_handle);
  const auto found = exec->steps_by_node.find(node);
  require(found != exec->steps_by_node.end());
  return exec->plan.steps[found->second];
}

void launch_graph(GraphExec& exec, const StreamPtr& stream) {
  forbid_in_capture(*stream);
  std::vector<TaskPtr> after = predecessors_in(*stream);
  after.push_back(exec.last_launch);
  const TaskPtr first = gpu().scheduler.submit(preparation_for(exec), after);
  exec.last_launch = submit_plan(*stream->context, exec.plan, first);
  advance(*stream, exec.last_launch);
}

}  // namespace kernspect::dropin
