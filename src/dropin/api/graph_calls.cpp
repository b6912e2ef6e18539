#include "dropin/api/graph_calls.hpp"

#include <algorithm>

#include "dropin/api/node_forms.hpp"
#include "dropin/core/graphs.hpp"
#include "dropin/core/streams.hpp"

namespace kernspect::dropin::api {
namespace {

// Copies the handles of `nodes` into the program's list, or only counts them if it gives no list. A list that
// is too long is filled up with nulls.
void list_nodes(std::span<Node* const> nodes, Handle* list, EdgeData* edges, size_t* count) {
  const size_t room = list != nullptr ? given(count) : 0;
  for (size_t i = 0; i < room; ++i) list[i] = i < nodes.size() ? nodes[i]->handle : nullptr;
  if (edges != nullptr) std::fill_n(edges, room, EdgeData{});
  given(count) = list != nullptr ? std::min(room, nodes.size()) : nodes.size();
}

std::vector<Node*> all_nodes(Handle graph) {
  std::vector<Node*> nodes;
  for (const std::shared_ptr<Node>& node : gpu().graphs.get(graph)->nodes) nodes.push_back(node.get());
  return nodes;
}

void for_each_edge(Handle graph_handle, const Handle* from, const Handle* to, size_t count,
                   void (*act)(Node&, Node&)) {
  const std::shared_ptr<Graph> graph = gpu().graphs.get(graph_handle);
  const std::vector<Node*> sources = nodes_for(from, count);
  const std::vector<Node*> targets = nodes_for(to, count);
  for (size_t i = 0; i < count; ++i) {
    require(sources[i]->graph == graph.get());
    act(*sources[i], *targets[i]);
  }
}

}  // namespace

void create_empty_graph(Handle* graph, unsigned flags) {
  require(graph != nullptr && flags == 0);
  *graph = create_graph()->handle;
}

void destroy_whole_graph(Handle handle) {
  const std::shared_ptr<Graph> graph = gpu().graphs.get(handle);
  require(!graph->is_owned);
  destroy_graph(*graph);
}

void clone_whole_graph(Handle* clone, Handle original) {
  require(clone != nullptr);
  *clone = clone_graph(*gpu().graphs.get(original))->handle;
}

void find_in_clone(Handle* twin, Handle original, Handle clone) {
  const std::vector<Node*> nodes = all_nodes(clone);
  const auto found = std::ranges::find(nodes, gpu().nodes.get(original)->handle, &Node::original);
  require(found != nodes.end());
  given(twin) = (*found)->handle;
}

void destroy_one_node(Handle node) {
  destroy_node(*gpu().nodes.get(node));
}

void get_node_type(Handle node, NodeType* type) {
  given(type) = type_of(*gpu().nodes.get(node)->command);
}

void get_nodes(Handle graph, Handle* nodes, size_t* count) {
  list_nodes(all_nodes(graph), nodes, nullptr, count);
}

void get_root_nodes(Handle graph, Handle* nodes, size_t* count) {
  std::vector<Node*> roots = all_nodes(graph);
  std::erase_if(roots, [](const Node* node) { return !node->dependencies.empty(); });
  list_nodes(roots, nodes, nullptr, count);
}

void get_edges_with_data(Handle graph, Handle* from, Handle* to, EdgeData* edges, size_t* count) {
  std::vector<Node*> sources;
  std::vector<Node*> targets;
  for (Node* node : all_nodes(graph)) {
    std::ranges::copy(node->dependencies, std::back_inserter(sources));
    targets.resize(sources.size(), node);
  }
  require((from == nullptr) == (to == nullptr) && count != nullptr);
  size_t room = from != nullptr ? *count : 0;
  list_nodes(sources, from, edges, &room);
  list_nodes(targets, to, nullptr, count);
}

void get_edges(Handle graph, Handle* from, Handle* to, size_t* count) {
  get_edges_with_data(graph, from, to, nullptr, count);
}

void get_dependencies_with_data(Handle node, Handle* nodes, EdgeData* edges, size_t* count) {
  list_nodes(gpu().nodes.get(node)->dependencies, nodes, edges, count);
}

void get_dependencies(Handle node, Handle* nodes, size_t* count) {
  get_dependencies_with_data(node, nodes, nullptr, count);
}

void get_dependents_with_data(Handle node, Handle* nodes, EdgeData* edges, size_t* count) {
  list_nodes(gpu().nodes.get(node)->dependents, nodes, edges, count);
}

void get_dependents(Handle node, Handle* nodes, size_t* count) {
  get_dependents_with_data(node, nodes, nullptr, count);
}

void add_edges(Handle graph, const Handle* from, const Handle* to, size_t count) {
  for_each_edge(graph, from, to, count, connect);
}

void add_edges_with_data(Handle graph, const Handle* from, const Handle* to, const EdgeData* edges,
                         size_t count) {
  require_plain_edges(edges, count);
  add_edges(graph, from, to, count);
}

void remove_edges(Handle graph, const Handle* from, const Handle* to, size_t count) {
  for_each_edge(graph, from, to, count, disconnect);
}

void remove_edges_with_data(Handle graph, const Handle* from, const Handle* to, const EdgeData* edges,
                            size_t count) {
  require_plain_edges(edges, count);
  remove_edges(graph, from, to, count);
}

void create_condition(uint64_t* handle, Handle graph_handle, unsigned at_launch, unsigned flags) {
  constexpr unsigned kAssignsDefault = 1;
  const std::shared_ptr<Graph> graph = gpu().graphs.get(graph_handle);
  require(handle != nullptr && flags <= kAssignsDefault);
  const std::shared_ptr<Condition>& condition = graph->conditions.emplace_back(std::make_shared<Condition>());
  if (flags == kAssignsDefault) condition->at_launch = at_launch;
  *handle = gpu().conditions.add(condition);
}

void create_condition_in_context(uint64_t* handle, Handle graph, Handle context, unsigned at_launch,
                                 unsigned flags) {
  gpu().contexts.get(context);
  create_condition(handle, graph, at_launch, flags);
}

void instantiate(Handle* result, Handle graph, uint64_t flags) {
  working_context();
  require(result != nullptr && flags < 16);
  const auto exec =
      std::make_shared<GraphExec>(GraphExec{nullptr, make_plan(*gpu().graphs.get(graph)), {}, flags});
  for (const Plan::Step& step : exec->plan.steps)
    exec->steps_by_node.emplace(step.node, static_cast<uint32_t>(exec->steps_by_node.size()));
  *result = gpu().graph_execs.add(exec);
}

void instantiate_with_log(Handle* result, Handle graph, Handle* error_node, char* log, size_t room) {
  store_if_wanted(error_node, nullptr);
  if (room != 0) store_if_wanted(log, '\0');
  instantiate(result, graph, 0);
}

void instantiate_with_parameters(Handle* result, Handle graph, InstantiateParameters* parameters) {
  constexpr int32_t kFailed = 1;
  given(parameters).error_node = nullptr;
  parameters->result = kFailed;
  instantiate(result, graph, parameters->flags);
  parameters->result = 0;
}

void destroy_exec(Handle exec) {
  gpu().graph_execs.remove(gpu().graph_execs.get(exec)->handle);
}

void get_exec_flags(Handle exec, uint64_t* flags) {
  constexpr uint64_t kUploads = 2;
  given(flags) = gpu().graph_execs.get(exec)->flags & ~kUploads;
}

void update_exec(Handle handle, Handle graph, UpdateInfo* info) {
  Plan& plan = gpu().graph_execs.get(handle)->plan;
  const Plan next = make_plan(*gpu().graphs.get(graph));
  given(info) = compare_for_update(plan, next);
  require(info->result == UpdateResult::Success, Status::ErrorGraphExecUpdateFailure);
  for (size_t i = 0; i < next.steps.size(); ++i) plan.steps[i].command = next.steps[i].command;
  plan.conditions = next.conditions;
}

void set_step_enabled(Handle exec, Handle node, unsigned is_enabled) {
  Plan::Step& step = step_for(exec, node);
  require(type_of(*step.command) <= NodeType::Memset);
  step.is_enabled = is_enabled != 0;
}

void get_step_enabled(Handle exec, Handle node, unsigned* is_enabled) {
  given(is_enabled) = step_for(exec, node).is_enabled ? 1 : 0;
}

// There is nowhere to upload a graph to.
void upload_graph(Handle exec, Handle stream) {
  stream_for(stream);
  gpu().graph_execs.get(exec);
}

void launch_exec(Handle exec, Handle stream) {
  launch_graph(*gpu().graph_execs.get(exec), stream_for(stream));
}

}  // namespace kernspect::dropin::api
