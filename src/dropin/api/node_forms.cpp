#include "dropin/api/node_forms.hpp"

#include "dropin/api/copy_forms.hpp"
#include "dropin/core/call.hpp"
#include "dropin/core/checks.hpp"
#include "dropin/core/contexts.hpp"
#include "dropin/core/graphs.hpp"
#include "dropin/core/launch.hpp"

namespace kernspect::dropin::api {
namespace {

Command conditional_command(ConditionalNodeParameters& parameters) {
  constexpr uint32_t kMostCases = 1 << 16;
  constexpr std::array<uint32_t, 3> kMostBodies = {2, 1, kMostCases};
  NestedCommand nested{gpu().conditions.find(parameters.condition), parameters.type};
  const auto type = static_cast<size_t>(parameters.type);
  require(nested.condition && type < kMostBodies.size() && parameters.size >= 1 &&
          parameters.size <= kMostBodies[type]);
  for (uint32_t i = 0; i < parameters.size; ++i) {
    const std::shared_ptr<Graph>& body = nested.graphs.emplace_back(create_graph());
    body->is_owned = true;
    nested.handles.push_back(body->handle);
  }
  // The list keeps its place in memory as the command is moved into its node.
  parameters.bodies = nested.handles.data();
  return nested;
}

Command child_command_of(const NodeParameters::Child& child) {
  const std::shared_ptr<Graph> graph = gpu().graphs.get(child.graph);
  if (child.is_moved == 0) return child_command(*graph);
  require(!std::exchange(graph->is_owned, true));
  return NestedCommand{.graphs = {graph}, .handles = {graph->handle}};
}

}  // namespace

Command command_of(const KernelNodeParameters& parameters) {
  Context& context = working_context();
  return make_launch(function_for(parameters.function), context,
                     {to_dims(parameters.grid), to_dims(parameters.block), parameters.shared},
                     parameters.arguments, parameters.extra);
}

Command command_of(const DriverKernelNodeParameters& parameters) {
  KernelNodeParameters common = parameters.common;
  if (common.function == nullptr) common.function = parameters.kernel;
  return command_of(common);
}

Command command_of(const RuntimeCopy3D& parameters) {
  return copy_of(parameters);
}

Command command_of(const DriverCopy3D& parameters) {
  return copy_of(parameters);
}

Command command_of(const SetNodeParameters& parameters) {
  return set_of(parameters);
}

Command command_of(const HostNodeParameters& parameters) {
  require(parameters.function != nullptr);
  return HostCommand{parameters.function, parameters.data};
}

Command command_of(AllocationNodeParameters& parameters) {
  require(parameters.size != 0 && parameters.pool.handle_types == 0 &&
          parameters.pool.location.type == kDeviceLocation);
  require_device(parameters.pool.location.id);
  parameters.address = gpu().memory.allocate(
      {.size = parameters.size, .kind = MemoryKind::OfGraph, .usage = gpu().graph_usage});
  return AllocateCommand{parameters.address, parameters.size};
}

Command free_command(Address address) {
  gpu().memory.begin_free(address, {MemoryKind::OfGraph});
  return FreeCommand{address, site_for_races()};
}

// The driver's form differs only for a kernel and a copy.
Command command_of(NodeParameters& parameters) {
  const bool is_of_runtime = current_call().is_of_runtime();
  switch (parameters.type) {
    case NodeType::Kernel:
      return is_of_runtime ? command_of(parameters.kernel) : command_of(parameters.driver_kernel);
    case NodeType::Memcpy:
      return is_of_runtime ? command_of(parameters.copy.parameters)
                           : command_of(parameters.driver_copy.parameters);
    case NodeType::Memset: return command_of(parameters.set);
    case NodeType::Host: return command_of(parameters.host);
    case NodeType::Graph: return child_command_of(parameters.child);
    case NodeType::Empty: return NoCommand{};
    case NodeType::WaitEvent: return WaitCommand{gpu().events.get(parameters.event)};
    case NodeType::EventRecord: return RecordCommand{gpu().events.get(parameters.event)};
    case NodeType::MemAlloc: return command_of(parameters.allocation);
    case NodeType::MemFree: return free_command(parameters.freed);
    case NodeType::Conditional: return conditional_command(parameters.conditional);
  }
  refuse_unsupported(fmt::format("a graph's node of type {}", static_cast<int>(parameters.type)));
}

void require_plain_edges(const EdgeData* edges, size_t count) {
  for (const EdgeData& edge : std::span(edges, edges != nullptr ? count : 0)) {
    if (edge != EdgeData{}) refuse_unsupported("an edge from or to a port of a graph's node");
  }
}

}  // namespace kernspect::dropin::api
