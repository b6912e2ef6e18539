// Whole graphs: their edges, and instantiating, updating and launching them.
// The tables in dropin/abi say which of CUDA's functions each of these is.
#pragma once

#include "dropin/abi/types.hpp"

namespace kernspect::dropin::api {

void create_empty_graph(Handle* graph, unsigned flags);
void destroy_whole_graph(Handle handle);
void clone_whole_graph(Handle* clone, Handle original);
void find_in_clone(Handle* twin, Handle original, Handle clone);
void destroy_one_node(Handle node);
void get_node_type(Handle node, NodeType* type);
void get_nodes(Handle graph, Handle* nodes, size_t* count);
void get_root_nodes(Handle graph, Handle* nodes, size_t* count);
void get_edges_with_data(Handle graph, Handle* from, Handle* to, EdgeData* edges, size_t* count);
void get_edges(Handle graph, Handle* from, Handle* to, size_t* count);
void get_dependencies_with_data(Handle node, Handle* nodes, EdgeData* edges, size_t* count);
void get_dependencies(Handle node, Handle* nodes, size_t* count);
void get_dependents_with_data(Handle node, Handle* nodes, EdgeData* edges, size_t* count);
void get_dependents(Handle node, Handle* nodes, size_t* count);
void add_edges(Handle graph, const Handle* from, const Handle* to, size_t count);
void add_edges_with_data(Handle graph, const Handle* from, const Handle* to, const EdgeData* edges,
                         size_t count);
void remove_edges(Handle graph, const Handle* from, const Handle* to, size_t count);
void remove_edges_with_data(Handle graph, const Handle* from, const Handle* to, const EdgeData* edges,
                            size_t count);
void create_condition(uint64_t* handle, Handle graph_handle, unsigned at_launch, unsigned flags);
void create_condition_in_context(uint64_t* handle, Handle graph, Handle context, unsigned at_launch,
                                 unsigned flags);
void instantiate(Handle* result, Handle graph, uint64_t flags);
void instantiate_with_log(Handle* result, Handle graph, Handle* error_node, char* log, size_t room);
void instantiate_with_parameters(Handle* result, Handle graph, InstantiateParameters* parameters);
void destroy_exec(Handle exec);
void get_exec_flags(Handle exec, uint64_t* flags);
void update_exec(Handle handle, Handle graph, UpdateInfo* info);
void set_step_enabled(Handle exec, Handle node, unsigned is_enabled);
void get_step_enabled(Handle exec, Handle node, unsigned* is_enabled);
void upload_graph(Handle exec, Handle stream);
void launch_exec(Handle exec, Handle stream);

}  // namespace kernspect::dropin::api
