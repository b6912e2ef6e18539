#include "ptx/module.hpp"

#include <algorithm>
#include <set>

namespace kernspect::ptx {

const Symbol* Module::find(std::string_view symbol) const {
  const auto found = symbols.find(symbol);
  return found == symbols.end() ? nullptr : &found->second;
}

std::vector<uint32_t> Module::kernels() const {
  std::vector<uint32_t> indices;
  for (uint32_t i = 0; i < functions.size(); ++i) {
    if (functions[i].is_kernel && functions[i].body) indices.push_back(i);
  }
  std::ranges::sort(indices, {}, [this](uint32_t i) { return functions[i].position.offset; });
  return indices;
}

std::vector<uint32_t> Module::reachable_from(uint32_t function) const {
  std::set<uint32_t> seen = {function};
  std::vector<uint32_t> pending = {function};
  const auto visit = [&](uint32_t callee) {
    // Naming another kernel launches it, and does not call it.
    if (!functions[callee].is_kernel && seen.insert(callee).second) pending.push_back(callee);
  };
  bool has_indirect_targets = false;
  while (!pending.empty()) {
    const Function& caller = functions[pending.back()];
    pending.pop_back();
    std::ranges::for_each(caller.used_functions, visit);
    if (!caller.calls_indirectly || std::exchange(has_indirect_targets, true)) continue;
    std::ranges::for_each(address_taken_functions, visit);
  }
  return {seen.begin(), seen.end()};
}

uint64_t Module::footprint() const {
  constexpr uint64_t kBytesPerSymbol = 64;
  uint64_t bytes = sizeof(Module) + text.size() + kBytesPerSymbol * symbols.size() +
                   sizeof(Function) * functions.capacity() + sizeof(Variable) * variables.capacity();
  for (const Variable& variable : variables) bytes += variable.initial_bytes.size();
  for (const Function& function : functions) bytes += sizeof(Variable) * function.parameters.capacity();
  return bytes;
}

Diagnostic Module::diagnose(Position position, std::string message, ErrorCode code, Severity severity) const {
  // A line too long to show is left out.
  constexpr size_t kLongestShown = 4096;
  const std::string_view all = text.text();
  const size_t offset = std::min<size_t>(position.offset, all.size());
  const size_t start = lines.line_start(all, offset);
  std::string_view line = all.substr(start, kLongestShown + 1);
  line = line.substr(0, std::min(line.find('\r'), line.find('\n')));
  return {.severity = severity,
          .code = code,
          .place = {name, position.line, static_cast<uint32_t>(offset - start + 1)},
          .message = std::move(message),
          .source_line = std::string(line.size() > kLongestShown ? "" : line)};
}

}  // namespace kernspect::ptx
