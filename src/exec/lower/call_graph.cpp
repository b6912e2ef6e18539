// One depth-first walk gives both the order and the cycles, by Tarjan's method for strongly connected
// components. Each function notes the earliest function that it can reach among those whose cycle is still
// open. If that is itself, then it and all that were found after it, and are still open, form one cycle.
//
// A call through a pointer goes to one extra node, which leads to every function whose address is taken. So
// the number of edges grows with the module, and not with its square.
#include "exec/lower/call_graph.hpp"

#include <algorithm>
#include <map>

namespace kernspect::exec {
namespace {

constexpr uint32_t kAnyPointer = UINT32_MAX;

class CallWalk {
 public:
  explicit CallWalk(const ptx::Module& module) : module_(module) {}

  std::vector<OrderedFunction> from(uint32_t kernel) {
    enter(kernel);
    while (!path_.empty()) {
      Node& caller = nodes_.at(path_.back());
      if (caller.callees.empty()) {
        leave();
        continue;
      }
      const uint32_t callee = caller.callees.back();
      caller.callees.pop_back();
      const auto known = nodes_.find(callee);
      if (known == nodes_.end()) {
        enter(callee);
      } else if (known->second.is_open) {
        known->second.is_recursive = true;
        caller.earliest = std::min(caller.earliest, known->second.number);
      }
    }
    std::vector<OrderedFunction> order;
    for (const uint32_t index : finished_) {
      if (index != kAnyPointer) order.push_back({index, nodes_.at(index).is_recursive});
    }
    return order;
  }

 private:
  struct Node {
    size_t number = 0;  // in the order of discovery
    size_t earliest = 0;
    std::vector<uint32_t> callees;  // that are still to be visited
    bool is_open = true;
    bool is_recursive = false;
  };

  std::vector<uint32_t> callees_of(uint32_t caller) const {
    std::vector<uint32_t> callees =
        caller == kAnyPointer ? module_.address_taken_functions : module_.functions[caller].used_functions;
    // Naming another kernel launches it, and does not call it.
    std::erase_if(callees, [this](uint32_t callee) { return module_.functions[callee].is_kernel; });
    if (caller != kAnyPointer && module_.functions[caller].calls_indirectly) callees.push_back(kAnyPointer);
    return callees;
  }

  void enter(uint32_t function) {
    const size_t number = nodes_.size();
    nodes_[function] = {number, number, callees_of(function)};
    path_.push_back(function);
    open_.push_back(function);
  }

  void leave() {
    const uint32_t function = path_.back();
    path_.pop_back();
    finished_.push_back(function);
    Node& node = nodes_.at(function);
    if (node.earliest < node.number) {
      node.is_recursive = true;
      Node& caller = nodes_.at(path_.back());
      caller.earliest = std::min(caller.earliest, node.earliest);
      return;
    }
    for (; node.is_open; open_.pop_back()) nodes_.at(open_.back()).is_open = false;
  }

  const ptx::Module& module_;
  std::map<uint32_t, Node> nodes_;
  std::vector<uint32_t> path_;
  std::vector<uint32_t> open_;
  std::vector<uint32_t> finished_;
};

}  // namespace

std::vector<OrderedFunction> order_by_calls(const ptx::Module& module, uint32_t kernel) {
  return CallWalk(module).from(kernel);
}

}  // namespace kernspect::exec
