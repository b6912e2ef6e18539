// Graphs as a program holds them, by handles, and their launches.
// Requires, for all of these: the call lock is held.
#pragma once

#include "dropin/core/gpu.hpp"

namespace kernspect::dropin {

std::shared_ptr<Graph> create_graph();

// Destroys a graph, with its nodes and the graphs within them.
void destroy_graph(Graph& graph);

// Refuses a graph with memory or conditional nodes, which belong to one graph alone.
std::shared_ptr<Graph> clone_graph(const Graph& graph);

// Returns the command of a node that runs a clone of `graph`.
NestedCommand child_command(const Graph& graph);

Node& add_node(Graph& graph, CommandPtr command, std::span<Node* const> dependencies);
void destroy_node(Node& node);

std::vector<Node*> nodes_for(const Handle* handles, size_t count);

// Returns the step of an instantiated graph that was made from `node`.
Plan::Step& step_for(Handle exec, Handle node);

void launch_graph(GraphExec& exec, const StreamPtr& stream);

}  // namespace kernspect::dropin
