// Commands with edges between them. A Graph is what a program edits. A Plan is what it instantiates: a copy
// in an order in which each step comes after those that it depends on.
#pragma once

#include <unordered_map>

#include "dropin/core/command.hpp"

namespace kernspect::dropin {

struct Node {
  Handle handle = nullptr;
  Graph* graph = nullptr;
  CommandPtr command;
  std::vector<Node*> dependencies = {};
  std::vector<Node*> dependents = {};
  Handle original = nullptr;                  // in the graph that this one's was cloned from
  std::vector<void*> argument_pointers = {};  // as they were last shown to the program
};

struct Graph {
  Handle handle = nullptr;
  std::vector<std::shared_ptr<Node>> nodes = {};  // in the order in which they were added
  std::vector<std::shared_ptr<Condition>> conditions = {};
  bool is_owned = false;  // by a node or by a capture, so the program may not destroy it
};

struct Plan {
  struct Step {
    CommandPtr command;
    std::vector<uint32_t> after;
    Handle node = nullptr;
    bool is_enabled = true;
  };

  std::vector<Step> steps;
  std::vector<std::shared_ptr<Condition>> conditions;
};

NodeType type_of(const Command& command);

// Refuses an edge that exists already, or one to another graph.
void connect(Node& from, Node& to);
void disconnect(Node& from, Node& to);

// Refuses a graph with a cycle.
Plan make_plan(const Graph& graph);

// Returns the command as a plan holds it, with a plan in place of each graph within it.
CommandPtr with_plans(const CommandPtr& command);

// These say why a plan, or one of its steps, cannot take the commands of another. They give Success if it
// can.
UpdateResult compare_commands(const Command& before, const Command& now);
UpdateInfo compare_for_update(const Plan& plan, const Plan& next);

// Returns true if each of `nodes` is among `ends`, or leads to one of them.
bool all_lead_to(std::span<Node* const> nodes, std::span<Node* const> ends);

}  // namespace kernspect::dropin
