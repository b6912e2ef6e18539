// What a stream queues and a graph stores. A command is plain data that has been checked, and never changes.
#pragma once

#include <variant>

#include "dropin/core/call_site.hpp"
#include "dropin/core/library.hpp"

namespace kernspect::dropin {

struct Event;
struct Graph;
struct Plan;

struct NoCommand {};

struct LaunchCommand {
  FunctionPtr function;
  std::shared_ptr<Library> library;
  std::shared_ptr<Instance> instance;
  LaunchShape shape;
  PackedArguments arguments;
};

// Where a box of bytes lies. The box itself is given as bytes in a row, rows in a slice, and slices.
struct Box {
  Address address = 0;
  uint64_t row_pitch = 0;
  uint64_t slice_pitch = 0;
  bool is_pageable = false;  // It is the host's own memory, which we cannot check.

  // Returns how many bytes lie from the box's first to its last, or UINT64_MAX if that overflows.
  uint64_t span(const Extent3& size) const;
};

struct CopyCommand {
  Box to;
  Box from;
  Extent3 size = {0, 1, 1};
  std::shared_ptr<const void> staging = {};   // that `from` lies in
  CopyKind kind = CopyKind::Default;          // as the program gave it
  std::shared_ptr<const CallSite> site = {};  // for the check of races, as for a set and a free
};

struct SetCommand {
  Box to;
  Extent3 size = {0, 1, 1};
  uint32_t value = 0;
  uint32_t element_size = 1;
  std::shared_ptr<const CallSite> site = {};
};

// Calls the program. Exactly one of `function` and `callback` is set.
struct HostCommand {
  HostFunction function = nullptr;
  void* data = nullptr;
  StreamCallback callback = nullptr;
  Handle stream = nullptr;
};

struct RecordCommand {
  std::shared_ptr<Event> event;
};

struct WaitCommand {
  std::shared_ptr<Event> event;
};

struct AllocateCommand {
  Address address = 0;
  uint64_t size = 0;
};

struct FreeCommand {
  Address address = 0;
  std::shared_ptr<const CallSite> site = {};
};

// Writes a word, or waits until one compares so with `value`.
struct WordCommand {
  enum class Action : uint8_t { AwaitAtLeast, AwaitEqual, AwaitAnd, AwaitNor, Write };

  Action action = Action::Write;
  Address address = 0;
  uint64_t value = 0;
  uint32_t size = 0;
  std::shared_ptr<const void> outside = {};  // holds the word, if it is not in the device's memory
};

// What the kernels of a graph set, and its conditional nodes read.
struct Condition {
  std::optional<uint32_t> at_launch;
  std::atomic<uint32_t> value = 0;
};

// A child graph, or with a condition a conditional node. It has `graphs` while the program may edit them, and
// `plans` once it has been instantiated.
struct NestedCommand {
  std::shared_ptr<Condition> condition = {};
  ConditionalType type = ConditionalType::If;
  std::vector<std::shared_ptr<Graph>> graphs = {};
  std::vector<std::shared_ptr<const Plan>> plans = {};
  std::vector<Handle> handles = {};  // of the graphs
};

using Command = std::variant<NoCommand, LaunchCommand, CopyCommand, SetCommand, HostCommand, RecordCommand,
                             WaitCommand, AllocateCommand, FreeCommand, WordCommand, NestedCommand>;
using CommandPtr = std::shared_ptr<const Command>;

inline CommandPtr share(Command command) {
  return std::make_shared<const Command>(std::move(command));
}

}  // namespace kernspect::dropin
