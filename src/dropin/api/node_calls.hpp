// Adding nodes to a graph, reading them, and changing them there or in a graph that has been instantiated.
// The tables in dropin/abi say which of CUDA's functions each of these is.
#pragma once

#include "dropin/abi/types.hpp"

namespace kernspect::dropin::api {

void add_kernel_node(Handle* node, Handle graph, const Handle* after, size_t count,
                     const KernelNodeParameters* parameters);
void change_kernel_node(Handle node, const KernelNodeParameters* parameters);
void change_kernel_step(Handle exec, Handle node, const KernelNodeParameters* parameters);
void add_driver_kernel_node(Handle* node, Handle graph, const Handle* after, size_t count,
                            const DriverKernelNodeParameters* parameters);
void change_driver_kernel_node(Handle node, const DriverKernelNodeParameters* parameters);
void change_driver_kernel_step(Handle exec, Handle node, const DriverKernelNodeParameters* parameters);
void add_copy_node(Handle* node, Handle graph, const Handle* after, size_t count,
                   const RuntimeCopy3D* parameters);
void change_copy_node(Handle node, const RuntimeCopy3D* parameters);
void change_copy_step(Handle exec, Handle node, const RuntimeCopy3D* parameters);
void add_driver_copy_node(Handle* node, Handle graph, const Handle* after, size_t count,
                          const DriverCopy3D* parameters, Handle);
void change_driver_copy_step(Handle exec, Handle node, const DriverCopy3D* parameters, Handle);
void change_driver_copy_node(Handle node, const DriverCopy3D* parameters);
void add_flat_copy_node(Handle* node, Handle graph, const Handle* after, size_t count, Address to,
                        Address from, size_t size, CopyKind kind);
void change_flat_copy_node(Handle node, Address to, Address from, size_t size, CopyKind kind);
void change_flat_copy_step(Handle exec, Handle node, Address to, Address from, size_t size, CopyKind kind);
void add_copy_to_symbol_node(Handle* node, Handle graph, const Handle* after, size_t count,
                             const void* symbol, Address from, size_t size, size_t offset, CopyKind kind);
void change_copy_to_symbol_node(Handle node, const void* symbol, Address from, size_t size, size_t offset,
                                CopyKind kind);
void change_copy_to_symbol_step(Handle exec, Handle node, const void* symbol, Address from, size_t size,
                                size_t offset, CopyKind kind);
void add_copy_from_symbol_node(Handle* node, Handle graph, const Handle* after, size_t count, Address to,
                               const void* symbol, size_t size, size_t offset, CopyKind kind);
void change_copy_from_symbol_node(Handle node, Address to, const void* symbol, size_t size, size_t offset,
                                  CopyKind kind);
void change_copy_from_symbol_step(Handle exec, Handle node, Address to, const void* symbol, size_t size,
                                  size_t offset, CopyKind kind);
void add_set_node(Handle* node, Handle graph, const Handle* after, size_t count,
                  const SetNodeParameters* parameters);
void change_set_node(Handle node, const SetNodeParameters* parameters);
void change_set_step(Handle exec, Handle node, const SetNodeParameters* parameters);
void add_driver_set_node(Handle* node, Handle graph, const Handle* after, size_t count,
                         const SetNodeParameters* parameters, Handle);
void change_driver_set_step(Handle exec, Handle node, const SetNodeParameters* parameters, Handle);
void add_host_node(Handle* node, Handle graph, const Handle* after, size_t count,
                   const HostNodeParameters* parameters);
void change_host_node(Handle node, const HostNodeParameters* parameters);
void change_host_step(Handle exec, Handle node, const HostNodeParameters* parameters);
void add_record_node(Handle* node, Handle graph, const Handle* after, size_t count, Handle event);
void change_record_node(Handle node, Handle event);
void change_record_step(Handle exec, Handle node, Handle event);
void add_wait_node(Handle* node, Handle graph, const Handle* after, size_t count, Handle event);
void change_wait_node(Handle node, Handle event);
void change_wait_step(Handle exec, Handle node, Handle event);
void add_child_node(Handle* node, Handle graph, const Handle* after, size_t count, Handle child);
void change_child_step(Handle exec, Handle node, Handle child);
void add_empty_node(Handle* node, Handle graph, const Handle* after, size_t count);
void add_allocation_node(Handle* node, Handle graph, const Handle* after, size_t count,
                         AllocationNodeParameters* parameters);
void add_free_node(Handle* node, Handle graph, const Handle* after, size_t count, Address address);
void add_any_node(Handle* node, Handle graph, const Handle* after, size_t count, NodeParameters* parameters);
void change_any_node(Handle node, NodeParameters* parameters);
void change_any_step(Handle exec, Handle node, NodeParameters* parameters);
void add_any_node_with_edges(Handle* node, Handle graph, const Handle* after, const EdgeData* edges,
                             size_t count, NodeParameters* parameters);
void get_kernel_node(Handle node, KernelNodeParameters* parameters);
void get_driver_kernel_node(Handle node, DriverKernelNodeParameters* parameters);
void get_copy_node(Handle node, RuntimeCopy3D* parameters);
void get_set_node(Handle node, SetNodeParameters* parameters);
void get_host_node(Handle node, HostNodeParameters* parameters);
void get_record_node(Handle node, Handle* event);
void get_wait_node(Handle node, Handle* event);
void get_child_node(Handle node, Handle* graph);
void get_allocation_node(Handle node, AllocationNodeParameters* parameters);
void get_free_node(Handle node, void* address);

}  // namespace kernspect::dropin::api
