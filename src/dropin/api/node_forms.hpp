// Turns each way in which a program describes a graph's node into a checked command. The same command then
// serves to add a node, to change one, and to change a graph that has been instantiated.
#pragma once

#include "dropin/core/graph.hpp"

namespace kernspect::dropin::api {

Command command_of(const KernelNodeParameters& parameters);
Command command_of(const DriverKernelNodeParameters& parameters);
Command command_of(const RuntimeCopy3D& parameters);
Command command_of(const DriverCopy3D& parameters);
Command command_of(const SetNodeParameters& parameters);
Command command_of(const HostNodeParameters& parameters);

// These two also give the program what the node has made: an address, or the graphs of a conditional node.
Command command_of(AllocationNodeParameters& parameters);
Command command_of(NodeParameters& parameters);

Command free_command(Address address);

// Every edge here waits for all of a node, which also satisfies one that need wait only for part of it.
// But that could not be told back truthfully, so such an edge is refused.
void require_plain_edges(const EdgeData* edges, size_t count);

}  // namespace kernspect::dropin::api
