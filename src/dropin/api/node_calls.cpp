#include "dropin/api/node_calls.hpp"

#include "dropin/api/copy_forms.hpp"
#include "dropin/api/node_forms.hpp"
#include "dropin/core/call.hpp"
#include "dropin/core/graphs.hpp"
#include "dropin/core/launch.hpp"

namespace kernspect::dropin::api {
namespace {

void add(Handle* node, Handle graph, const Handle* after, size_t count, Command command) {
  require(node != nullptr);
  *node = add_node(*gpu().graphs.get(graph), share(std::move(command)), nodes_for(after, count)).handle;
}

void replace(CommandPtr& old, CommandPtr command) {
  const NodeType type = type_of(*command);
  require(type_of(*old) == type && type != NodeType::MemAlloc && type != NodeType::MemFree &&
          type != NodeType::Conditional);
  old = std::move(command);
}

void change(Handle node, Command command) {
  require(!std::holds_alternative<NestedCommand>(command));
  replace(gpu().nodes.get(node)->command, share(std::move(command)));
}

// Launches that have been made already keep the old command.
void change(Handle exec, Handle node, Command command) {
  CommandPtr& old = step_for(exec, node).command;
  CommandPtr next = share(std::move(command));
  if (const auto* nested = std::get_if<NestedCommand>(next.get())) {
    const std::vector<std::shared_ptr<Graph>> graphs = nested->graphs;
    next = with_plans(next);
    for (const std::shared_ptr<Graph>& graph : graphs) destroy_graph(*graph);
    require(compare_commands(*old, *next) == UpdateResult::Success);
  }
  replace(old, std::move(next));
}

template <class Wanted>
const Wanted& command_in(Handle node) {
  return given(std::get_if<Wanted>(gpu().nodes.get(node)->command.get()));
}

}  // namespace

void add_kernel_node(Handle* node, Handle graph, const Handle* after, size_t count,
                     const KernelNodeParameters* parameters) {
  add(node, graph, after, count, command_of(given(parameters)));
}

void change_kernel_node(Handle node, const KernelNodeParameters* parameters) {
  change(node, command_of(given(parameters)));
}

void change_kernel_step(Handle exec, Handle node, const KernelNodeParameters* parameters) {
  change(exec, node, command_of(given(parameters)));
}

void add_driver_kernel_node(Handle* node, Handle graph, const Handle* after, size_t count,
                            const DriverKernelNodeParameters* parameters) {
  add(node, graph, after, count, command_of(given(parameters)));
}

void change_driver_kernel_node(Handle node, const DriverKernelNodeParameters* parameters) {
  change(node, command_of(given(parameters)));
}

void change_driver_kernel_step(Handle exec, Handle node, const DriverKernelNodeParameters* parameters) {
  change(exec, node, command_of(given(parameters)));
}

void add_copy_node(Handle* node, Handle graph, const Handle* after, size_t count,
                   const RuntimeCopy3D* parameters) {
  add(node, graph, after, count, command_of(given(parameters)));
}

void change_copy_node(Handle node, const RuntimeCopy3D* parameters) {
  change(node, command_of(given(parameters)));
}

void change_copy_step(Handle exec, Handle node, const RuntimeCopy3D* parameters) {
  change(exec, node, command_of(given(parameters)));
}

void add_driver_copy_node(Handle* node, Handle graph, const Handle* after, size_t count,
                          const DriverCopy3D* parameters, Handle) {
  add(node, graph, after, count, command_of(given(parameters)));
}

void change_driver_copy_step(Handle exec, Handle node, const DriverCopy3D* parameters, Handle) {
  change(exec, node, command_of(given(parameters)));
}

void change_driver_copy_node(Handle node, const DriverCopy3D* parameters) {
  change(node, command_of(given(parameters)));
}

void add_flat_copy_node(Handle* node, Handle graph, const Handle* after, size_t count, Address to,
                        Address from, size_t size, CopyKind kind) {
  require(size != 0);
  add(node, graph, after, count, flat_copy(to, from, size, kind));
}

void change_flat_copy_node(Handle node, Address to, Address from, size_t size, CopyKind kind) {
  change(node, flat_copy(to, from, size, kind));
}

void change_flat_copy_step(Handle exec, Handle node, Address to, Address from, size_t size, CopyKind kind) {
  change(exec, node, flat_copy(to, from, size, kind));
}

void add_copy_to_symbol_node(Handle* node, Handle graph, const Handle* after, size_t count,
                             const void* symbol, Address from, size_t size, size_t offset, CopyKind kind) {
  add(node, graph, after, count, copy_into_symbol(symbol, from, size, offset, kind));
}

void change_copy_to_symbol_node(Handle node, const void* symbol, Address from, size_t size, size_t offset,
                                CopyKind kind) {
  change(node, copy_into_symbol(symbol, from, size, offset, kind));
}

void change_copy_to_symbol_step(Handle exec, Handle node, const void* symbol, Address from, size_t size,
                                size_t offset, CopyKind kind) {
  change(exec, node, copy_into_symbol(symbol, from, size, offset, kind));
}

void add_copy_from_symbol_node(Handle* node, Handle graph, const Handle* after, size_t count, Address to,
                               const void* symbol, size_t size, size_t offset, CopyKind kind) {
  add(node, graph, after, count, copy_out_of_symbol(to, symbol, size, offset, kind));
}

void change_copy_from_symbol_node(Handle node, Address to, const void* symbol, size_t size, size_t offset,
                                  CopyKind kind) {
  change(node, copy_out_of_symbol(to, symbol, size, offset, kind));
}

void change_copy_from_symbol_step(Handle exec, Handle node, Address to, const void* symbol, size_t size,
                                  size_t offset, CopyKind kind) {
  change(exec, node, copy_out_of_symbol(to, symbol, size, offset, kind));
}

void add_set_node(Handle* node, Handle graph, const Handle* after, size_t count,
                  const SetNodeParameters* parameters) {
  add(node, graph, after, count, command_of(given(parameters)));
}

void change_set_node(Handle node, const SetNodeParameters* parameters) {
  change(node, command_of(given(parameters)));
}

void change_set_step(Handle exec, Handle node, const SetNodeParameters* parameters) {
  change(exec, node, command_of(given(parameters)));
}

void add_driver_set_node(Handle* node, Handle graph, const Handle* after, size_t count,
                         const SetNodeParameters* parameters, Handle) {
  add(node, graph, after, count, command_of(given(parameters)));
}

void change_driver_set_step(Handle exec, Handle node, const SetNodeParameters* parameters, Handle) {
  change(exec, node, command_of(given(parameters)));
}

void add_host_node(Handle* node, Handle graph, const Handle* after, size_t count,
                   const HostNodeParameters* parameters) {
  add(node, graph, after, count, command_of(given(parameters)));
}

void change_host_node(Handle node, const HostNodeParameters* parameters) {
  change(node, command_of(given(parameters)));
}

void change_host_step(Handle exec, Handle node, const HostNodeParameters* parameters) {
  change(exec, node, command_of(given(parameters)));
}

void add_record_node(Handle* node, Handle graph, const Handle* after, size_t count, Handle event) {
  add(node, graph, after, count, RecordCommand{gpu().events.get(event)});
}

void change_record_node(Handle node, Handle event) {
  change(node, RecordCommand{gpu().events.get(event)});
}

void change_record_step(Handle exec, Handle node, Handle event) {
  change(exec, node, RecordCommand{gpu().events.get(event)});
}

void add_wait_node(Handle* node, Handle graph, const Handle* after, size_t count, Handle event) {
  add(node, graph, after, count, WaitCommand{gpu().events.get(event)});
}

void change_wait_node(Handle node, Handle event) {
  change(node, WaitCommand{gpu().events.get(event)});
}

void change_wait_step(Handle exec, Handle node, Handle event) {
  change(exec, node, WaitCommand{gpu().events.get(event)});
}

void add_child_node(Handle* node, Handle graph, const Handle* after, size_t count, Handle child) {
  add(node, graph, after, count, child_command(*gpu().graphs.get(child)));
}

void change_child_step(Handle exec, Handle node, Handle child) {
  change(exec, node, child_command(*gpu().graphs.get(child)));
}

void add_empty_node(Handle* node, Handle graph, const Handle* after, size_t count) {
  add(node, graph, after, count, NoCommand{});
}

void add_allocation_node(Handle* node, Handle graph, const Handle* after, size_t count,
                         AllocationNodeParameters* parameters) {
  add(node, graph, after, count, command_of(given(parameters)));
}

void add_free_node(Handle* node, Handle graph, const Handle* after, size_t count, Address address) {
  add(node, graph, after, count, free_command(address));
}

void add_any_node(Handle* node, Handle graph, const Handle* after, size_t count, NodeParameters* parameters) {
  add(node, graph, after, count, command_of(given(parameters)));
}

void change_any_node(Handle node, NodeParameters* parameters) {
  change(node, command_of(given(parameters)));
}

void change_any_step(Handle exec, Handle node, NodeParameters* parameters) {
  change(exec, node, command_of(given(parameters)));
}

void add_any_node_with_edges(Handle* node, Handle graph, const Handle* after, const EdgeData* edges,
                             size_t count, NodeParameters* parameters) {
  require_plain_edges(edges, count);
  add_any_node(node, graph, after, count, parameters);
}

void get_kernel_node(Handle node, KernelNodeParameters* parameters) {
  const auto& launch = command_in<LaunchCommand>(node);
  std::vector<void*>& pointers = gpu().nodes.get(node)->argument_pointers;
  pointers.clear();
  for (const Parameter& parameter : launch.function->kernel.parameters)
    pointers.push_back(const_cast<uint8_t*>(launch.arguments.bytes.data()) + parameter.offset.value_or(0));
  const auto size_of = [](Dim3 dims) { return Size3{dims.x, dims.y, dims.z}; };
  const bool shows_stub = current_call().is_of_runtime() && launch.function->stub != nullptr;
  given(parameters) = {shows_stub ? const_cast<void*>(launch.function->stub) : handle_of(launch.function),
                       size_of(launch.shape.grid),
                       size_of(launch.shape.block),
                       static_cast<uint32_t>(launch.shape.dynamic_shared),
                       pointers.data(),
                       nullptr};
}

void get_driver_kernel_node(Handle node, DriverKernelNodeParameters* parameters) {
  given(parameters) = {};
  get_kernel_node(node, &parameters->common);
}

void get_copy_node(Handle node, RuntimeCopy3D* parameters) {
  const auto& copy = command_in<CopyCommand>(node);
  const auto pitched = [&copy](const Box& box) {
    const uint64_t pitch = std::max<uint64_t>({box.row_pitch, copy.size.x, 1});
    return PitchedPointer{box.address, pitch, copy.size.x,
                          std::max<uint64_t>(box.slice_pitch / pitch, copy.size.y)};
  };
  given(parameters) = {nullptr, {}, pitched(copy.from), nullptr, {}, pitched(copy.to), copy.size, copy.kind};
}

void get_set_node(Handle node, SetNodeParameters* parameters) {
  const auto& set = command_in<SetCommand>(node);
  given(parameters) = {
      set.to.address, set.to.row_pitch, set.value, set.element_size, set.size.x / set.element_size,
      set.size.y};
}

void get_host_node(Handle node, HostNodeParameters* parameters) {
  const auto& host = command_in<HostCommand>(node);
  given(parameters) = {host.function, host.data};
}

void get_record_node(Handle node, Handle* event) {
  given(event) = command_in<RecordCommand>(node).event->handle;
}

void get_wait_node(Handle node, Handle* event) {
  given(event) = command_in<WaitCommand>(node).event->handle;
}

void get_child_node(Handle node, Handle* graph) {
  const auto& nested = command_in<NestedCommand>(node);
  require(!nested.condition);
  given(graph) = nested.handles.front();
}

void get_allocation_node(Handle node, AllocationNodeParameters* parameters) {
  const auto& allocation = command_in<AllocateCommand>(node);
  given(parameters) = {{1, 0, {kDeviceLocation, 0}}, nullptr, 0, allocation.size, allocation.address};
}

void get_free_node(Handle node, void* address) {
  given(static_cast<Address*>(address)) = command_in<FreeCommand>(node).address;
}

}  // namespace kernspect::dropin::api
