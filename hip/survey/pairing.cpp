// Names cannot pair the two sides: k<size_t> is k<unsigned long> on the host and k<unsigned> on RV32,
// where it may be one instance with another of the host's. What both sides share is the source. So
// whatever is not an instance of a template is paired by where it is defined. From there both sides are
// walked in step: where two paired definitions mention a template at the same place, the instances
// that they name are paired too. That follows a launch through any number of host templates.
#include "hip/survey/pairing.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "vortex/plan.hpp"

namespace kernspect::hip {
namespace {

using Index = std::map<std::string_view, std::vector<uint32_t>>;

Index by_label(const Definition& definition) {
  Index index;
  for (const Reference& reference : definition.references) index[reference.label].push_back(reference.target);
  return index;
}

Index roots_by_origin(const Survey& survey) {
  Index index;
  for (uint32_t i = 0; i < survey.definitions.size(); ++i) {
    if (!survey.definitions[i].is_instance) index[survey.definitions[i].origin].push_back(i);
  }
  return index;
}

class Pairer {
 public:
  Pairer(const Survey& host, const Survey& device)
      : host_(host.definitions),
        device_(device.definitions),
        partners_(host_.size()),
        is_lost_(host_.size()) {
    const Index device_roots = roots_by_origin(device);
    for (const auto& [origin, roots] : roots_by_origin(host)) {
      const auto same = device_roots.find(origin);
      if (same != device_roots.end() && same->second.size() == 1 && roots.size() == 1) {
        pair(roots[0], same->second[0]);
      } else {
        for (const uint32_t root : roots) lose(root);
      }
    }
    while (!waiting_.empty()) follow_next();
  }

  // The device's definitions that `index` may stand for.
  std::set<uint32_t> candidates(uint32_t index) const {
    std::set<uint32_t> found = partners_[index];
    const Definition& definition = host_[index];
    const size_t namesakes = std::ranges::count(host_, definition.spelling, &Definition::spelling);
    const bool goes_by_name = found.empty() && namesakes == 1;
    for (uint32_t i = 0; i < device_.size(); ++i) {
      if (goes_by_name && device_[i].spelling == definition.spelling) found.insert(i);
    }
    // A launch that could not be followed may be the one that a leftover instance is for.
    for (uint32_t i = 0; i < device_.size() && is_lost_[index] && !partners_[index].empty(); ++i) {
      if (definition.is_instance && device_[i].origin == definition.origin && is_left_over(i))
        found.insert(i);
    }
    return found;
  }

 private:
  void pair(uint32_t host, uint32_t device) {
    if (partners_[host].insert(device).second) waiting_.emplace_back(host, device);
  }

  // Marks all that is reached from a mention which only the host has.
  void lose(uint32_t index) {
    if (is_lost_[index]) return;
    is_lost_[index] = true;
    for (const Reference& reference : host_[index].references) lose(reference.target);
  }

  // One place mentions several instances when a pack is expanded there, in the pack's order on both sides.
  void follow_next() {
    const auto [host, device] = waiting_.back();
    waiting_.pop_back();
    const Index theirs = by_label(device_[device]);
    for (const auto& [label, targets] : by_label(host_[host])) {
      const auto same = theirs.find(label);
      const bool is_shared = same != theirs.end() && same->second.size() == targets.size();
      for (size_t i = 0; i < targets.size(); ++i)
        is_shared ? pair(targets[i], same->second[i]) : lose(targets[i]);
    }
  }

  bool is_left_over(uint32_t device) const {
    const auto has_it = [device](const std::set<uint32_t>& partners) { return partners.contains(device); };
    return std::ranges::none_of(partners_, has_it) &&
           std::ranges::count(host_, device_[device].spelling, &Definition::spelling) == 0;
  }

  const std::vector<Definition>& host_;
  const std::vector<Definition>& device_;
  std::vector<std::set<uint32_t>> partners_;
  std::vector<bool> is_lost_;
  std::vector<std::pair<uint32_t, uint32_t>> waiting_;
};

std::string explain_mismatch(const Definition& host, const std::set<uint32_t>& candidates,
                             const Survey& device) {
  if (candidates.empty()) {
    return fmt::format(
        "'{}' has no counterpart on the device. It may be hidden there by #if, or be chosen by the size of a "
        "type; "
        "name it with fixed-width types such as uint64_t, in code that both sides compile",
        host.spelling);
  }
  std::vector<std::string> names;
  for (const uint32_t index : candidates)
    names.push_back(fmt::format("'{}'", device.definitions[index].spelling));
  return fmt::format(
      "'{}' is ambiguous: it is one on the host, but on the device its uses mean {}. Spell its template "
      "arguments in one way, such as int64_t everywhere in place of long",
      host.spelling, join(names, " and "));
}

}  // namespace

std::vector<Binding> pair_surveys(const Survey& host, const Survey& device, Diagnostics& problems) {
  const Pairer pairer(host, device);
  std::vector<Binding> bindings;
  for (uint32_t i = 0; i < host.definitions.size(); ++i) {
    const Definition& definition = host.definitions[i];
    if (definition.symbol.empty()) continue;
    const std::set<uint32_t> candidates = pairer.candidates(i);
    if (candidates.size() == 1) {
      bindings.push_back({definition.symbol, device.definitions[*candidates.begin()].symbol});
    } else if (std::ranges::count(host.kernels, definition.symbol, &Kernel::name) > 0) {
      // An unpaired variable matters only if the host asks for it, which then fails.
      problems.push_back({.code = ErrorCode::AmbiguousKernel,
                          .place = definition.place,
                          .message = explain_mismatch(definition, candidates, device)});
    }
  }
  return bindings;
}

Diagnostics check_crossing(const Kernel& kernel, std::span<const Place> places) {
  Diagnostics problems;
  for (const Parameter& parameter : kernel.parameters) {
    const auto add = [&](const std::string& problem) {
      problems.push_back({Severity::Error, ErrorCode::ValidationFailed, places[parameter.index],
                          fmt::format("in kernel '{}', {}", kernel.display_name(), problem)});
    };
    try {
      plan_moves(*parameter.host_layout, *parameter.layout, name_of(parameter));
      std::ranges::for_each(
          find_differing_buffers(*parameter.host_layout, *parameter.layout, name_of(parameter)), add);
    } catch (const Error& error) {
      add(error.diagnostic().message);
    }
  }
  return problems;
}

}  // namespace kernspect::hip
