#include "report/diff.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "loader/selection.hpp"
#include "model/amd_target.hpp"
#include "model/cpp_name.hpp"

namespace kernspect {
namespace {

using Version = std::map<std::string_view, Builds>;  // by symbol

std::string build_name(const Kernel& kernel) {
  return fmt::format("{} {}", to_string(kernel.target), to_string(kernel.kind));
}

void compare_dims(std::string_view what, const std::optional<Dim3>& old, const std::optional<Dim3>& now,
                  bool is_stricter, std::vector<Change>& changes) {
  const auto text = [](const std::optional<Dim3>& dims) { return dims ? to_string(*dims) : "none"; };
  if (old != now)
    changes.push_back({"launch_limit_changed", is_stricter,
                       fmt::format("{} changed from {} to {}", what, text(old), text(now))});
}

template <class T>
void compare_amounts(std::string_view kind, std::string_view what, const std::optional<T>& old,
                     const std::optional<T>& now, std::vector<Change>& changes) {
  if (old && now && old != now)
    changes.push_back({kind, false, fmt::format("{} went from {} to {}", what, *old, *now)});
}

void compare_limits(const Kernel& old, const Kernel& now, std::vector<Change>& changes) {
  const uint64_t allowed = old.req_threads.value_or(old.max_threads.value_or(Dim3{1024})).volume();
  compare_dims("the thread limit", old.max_threads, now.max_threads,
               now.max_threads && now.max_threads->volume() < allowed, changes);
  compare_dims("the required block", old.req_threads, now.req_threads, now.req_threads.has_value(), changes);
  compare_dims("the cluster", old.cluster_dims, now.cluster_dims, true, changes);
  if (old.blocks_are_clusters && now.blocks_are_clusters &&
      old.blocks_are_clusters != now.blocks_are_clusters) {
    changes.push_back(
        {"launch_limit_changed", true,
         fmt::format("its grid now counts {}", *now.blocks_are_clusters ? "clusters" : "blocks")});
  }
  if (old.uses_dynamic_shared == false && now.uses_dynamic_shared == true) {
    changes.push_back({"launch_limit_changed", true, "it now uses dynamic shared memory"});
  }
  if (now.max_cluster_rank && now.max_cluster_rank < old.max_cluster_rank.value_or(UINT32_MAX)) {
    changes.push_back({"launch_limit_changed", true,
                       fmt::format("a cluster may now have at most {} blocks", *now.max_cluster_rank)});
  }
}

bool serves(const Builds& builds, uint32_t gpu) {
  return std::ranges::any_of(builds,
                             [gpu](const Kernel* build) { return runs_on(build->kind, build->target, gpu); });
}

// Returns one build for each kind and target.
Builds distinct(const Builds& builds) {
  std::map<std::pair<Target, ImageKind>, const Kernel*> firsts;
  for (const Kernel* build : builds) firsts.try_emplace({build->target, build->kind}, build);
  Builds result;
  for (const auto& [key, build] : firsts) result.push_back(build);
  return result;
}

std::string without_spaces(std::string rule) {
  std::erase(rule, ' ');
  return rule;
}

std::string describe_map(const Parameter& parameter) {
  return parameter.tensor_map ? to_string(parameter.tensor_map->box) : "";
}

// A launch takes from the sidecar what its caller leaves out, so a change there changes what that launch
// does. What the new version lacks is a change only if it has a sidecar at all.
void compare_rule(std::string_view what, const std::string& old, const std::string& now, bool has_sidecar,
                  std::vector<Change>& changes) {
  if (old.empty() || without_spaces(old) == without_spaces(now) || (now.empty() && !has_sidecar)) return;
  changes.push_back({"launch_rule_changed", true,
                     fmt::format("{} changed from {} to {}", what, old, now.empty() ? "none" : now)});
}

void compare_rules(const Kernel& old, const Kernel& now, std::vector<Change>& changes) {
  if (!old.has_sidecar && !now.has_sidecar) return;
  const auto text = [](const std::optional<Dim3>& dims) { return dims ? to_string(*dims) : ""; };
  compare_rule("the grid rule", join(old.grid_rule, ", "), join(now.grid_rule, ", "), now.has_sidecar,
               changes);
  compare_rule("the block", text(old.block), text(now.block), now.has_sidecar, changes);
  for (size_t i = 0; i < old.parameters.size() && old.parameters.size() == now.parameters.size(); ++i) {
    const size_t before = changes.size();
    const Parameter& parameter = old.parameters[i];
    compare_rule(fmt::format("the shape rule of '{}'", name_of(parameter)), parameter.shape_rule,
                 now.parameters[i].shape_rule, now.has_sidecar, changes);
    compare_rule(fmt::format("the stride rule of '{}'", name_of(parameter)),
                 join(parameter.stride_rule, ", "), join(now.parameters[i].stride_rule, ", "),
                 now.has_sidecar, changes);
    compare_rule(fmt::format("the tensor map of '{}'", name_of(parameter)), describe_map(parameter),
                 describe_map(now.parameters[i]), now.has_sidecar, changes);
    for (Change& change : std::span(changes).subspan(before)) change.parameter = parameter.index;
  }
  if (!old.has_sidecar || !now.has_sidecar) return;
  for (const std::string& condition : now.launch_conditions) {
    if (std::ranges::count(old.launch_conditions, without_spaces(condition), without_spaces) == 0)
      changes.push_back({"launch_limit_changed", true, fmt::format("it now requires {}", condition)});
  }
  compare_rule("the blocks of a program", to_string(old.blocks_per_program.value_or(Dim3{})),
               to_string(now.blocks_per_program.value_or(Dim3{})), true, changes);
  if (now.is_cooperative && !old.is_cooperative)
    changes.push_back({"launch_limit_changed", true, "it now needs a cooperative launch"});
}

bool is_same_but_for_hashes(const Kernel& old, const Kernel& now) {
  return without_hashes(old.name) == without_hashes(now.name) ||
         (old.demangled == now.demangled && old.demangled.find("(anonymous namespace)") != std::string::npos);
}

void compare_architectures(const Builds& old, const Builds& now, std::vector<Change>& changes) {
  if (const std::vector<std::string> added = builds_only_in(now, old); !added.empty()) {
    changes.push_back({"architecture_added", false, "it is now also built as " + join(added, ", ")});
  }
  const std::vector<std::string> removed = builds_only_in(old, now);
  if (removed.empty()) return;
  const std::vector<std::string> lost = lost_gpus(old, now);
  changes.push_back({"architecture_removed", !lost.empty(),
                     fmt::format("it is no longer built as {}{}", join(removed, ", "),
                                 lost.empty() ? "" : ", so it does not run on " + join(lost, ", "))});
}

// Adds the changes that were `found` in `build`. One that several builds share is listed once.
void merge(std::vector<Change> found, const Kernel& build, std::vector<Change>& changes) {
  for (Change& change : found) {
    auto known = std::ranges::find(changes, change.message, &Change::message);
    if (known == changes.end()) known = changes.insert(changes.end(), std::move(change));
    if (std::ranges::count(known->builds, build_name(build)) == 0) known->builds.push_back(build_name(build));
  }
}

// PTX says the most about parameters.
const Kernel& best_described(const Builds& builds) {
  return **std::ranges::max_element(builds, {},
                                    [](const Kernel* build) { return build->kind == ImageKind::Ptx; });
}

std::vector<Change> compare_kernel(const Builds& old, Builds now) {
  std::vector<Change> changes;
  if (old[0]->name != now[0]->name && !is_same_but_for_hashes(*old[0], *now[0])) {
    changes.push_back(
        {"kernel_renamed", true,
         fmt::format("its symbol is now {}, which is {}", now[0]->name, now[0]->display_name())});
  }
  compare_architectures(old, now, changes);
  const size_t unpaired = now.size();
  const Kernel& fallback = best_described(now);
  for (const Kernel* before : old) {
    const auto same = std::ranges::find_if(now, [before](const Kernel* build) {
      return build->kind == before->kind && build->target == before->target;
    });
    if (same == now.end()) continue;
    merge(compare_builds(*before, **same), *before, changes);
    now.erase(same);
  }
  if (now.size() == unpaired) {
    std::vector<Change> found = compare_parameters(best_described(old), fallback);
    compare_limits(best_described(old), fallback, found);
    compare_rules(best_described(old), fallback, found);
    merge(std::move(found), fallback, changes);
  }
  return changes;
}

Version by_symbol(const Builds& kernels) {
  Version version;
  for (const Kernel* kernel : kernels) version[kernel->name].push_back(kernel);
  return version;
}

// How much of a symbol two versions of a kernel must share, from the most to the least.
enum class Likeness : uint8_t { AllButHashes, WholeName, QualifiedName, Template };

std::string name_for(const std::string& symbol, Likeness likeness) {
  if (likeness == Likeness::AllButHashes) return without_hashes(symbol);
  const std::optional<CppName> cpp = demangle(symbol);
  if (!cpp) return symbol;
  if (likeness == Likeness::WholeName) return cpp->full;
  return likeness == Likeness::QualifiedName ? cpp->qualified
                                             : std::string(cpp->without_template_arguments());
}

// Pairs a symbol that vanished with one that appeared, when they alone have one name.
void pair_renamed(const Version& old, const Version& now, Likeness likeness,
                  std::map<std::string_view, std::string_view>& successors) {
  std::set<std::string_view> taken;
  for (const auto& [from, to] : successors) taken.insert(to);
  std::map<std::string, std::array<std::vector<std::string_view>, 2>> candidates;
  const auto add = [&](std::string_view symbol, size_t side) {
    candidates[name_for(std::string(symbol), likeness)][side].push_back(symbol);
  };
  for (const auto& [symbol, builds] : old) {
    if (!successors.contains(symbol)) add(symbol, 0);
  }
  for (const auto& [symbol, builds] : now) {
    if (!taken.contains(symbol)) add(symbol, 1);
  }
  for (const auto& [name, sides] : candidates) {
    if (sides[0].size() == 1 && sides[1].size() == 1) successors[sides[0][0]] = sides[1][0];
  }
}

}  // namespace

std::vector<std::string> builds_only_in(const Builds& these, const Builds& others) {
  std::set<std::string> known;
  for (const Kernel* build : distinct(others)) known.insert(build_name(*build));
  std::vector<std::string> names;
  for (const Kernel* build : distinct(these)) {
    if (!known.contains(build_name(*build))) names.push_back(build_name(*build));
  }
  return names;
}

std::vector<std::string> lost_gpus(const Builds& all_old, const Builds& all_now) {
  const Builds old = distinct(all_old);
  const Builds now = distinct(all_now);
  std::set<uint32_t> gpus;
  for (const Architecture& architecture : known_architectures()) gpus.insert(architecture.number);
  for (const Kernel* build : old) gpus.insert(build->target.number);
  std::vector<std::string> lost;
  for (const uint32_t gpu : gpus) {
    if (serves(old, gpu) && !serves(now, gpu)) lost.push_back(to_string(Target{gpu}));
  }
  for (const Kernel* build : old) {
    const Target& target = build->target;
    const auto takes_over = [&target](const Kernel* other) {
      return target.is_amd() && other->target.is_amd()
                 ? match_amd_target(other->target.name, target.name) == AmdMatch::Yes
                 : other->target == target;
    };
    if (!target.is_nvidia() && std::ranges::none_of(now, takes_over) &&
        std::ranges::count(lost, target.name) == 0)
      lost.push_back(target.name);
  }
  return lost;
}

std::vector<Change> compare_builds(const Kernel& old, const Kernel& now) {
  std::vector<Change> changes = compare_parameters(old, now);
  compare_limits(old, now, changes);
  compare_rules(old, now, changes);
  compare_amounts("registers_changed", "registers", old.registers, now.registers, changes);
  compare_amounts("shared_memory_changed", "static shared memory", old.shared_memory_static,
                  now.shared_memory_static, changes);
  compare_amounts("shared_memory_changed", "dynamic shared memory", old.shared_memory_dynamic,
                  now.shared_memory_dynamic, changes);
  compare_amounts("stack_changed", "stack and local memory", old.local_memory, now.local_memory, changes);
  compare_amounts("size_changed", "code size", old.code_size, now.code_size, changes);
  return changes;
}

std::vector<Change> compare_kernels(const Builds& old, const Builds& now) {
  const Version before = by_symbol(old);
  Version after = by_symbol(now);
  std::map<std::string_view, std::string_view> successors;
  for (const auto& [symbol, builds] : before) {
    if (after.contains(symbol)) successors[symbol] = symbol;
  }
  for (const Likeness likeness :
       {Likeness::AllButHashes, Likeness::WholeName, Likeness::QualifiedName, Likeness::Template})
    pair_renamed(before, after, likeness, successors);

  std::vector<Change> changes;
  for (const auto& [symbol, builds] : before) {
    const auto successor = successors.find(symbol);
    std::vector<Change> found = {{"kernel_removed", true, "the kernel was removed"}};
    if (successor != successors.end())
      found = compare_kernel(builds, std::move(after.extract(successor->second).mapped()));
    for (Change& change : found) change.kernel = symbol;
    std::ranges::move(found, std::back_inserter(changes));
  }
  for (const auto& [symbol, builds] : after)
    changes.push_back(
        {.kind = "kernel_added", .message = "the kernel was added", .kernel = std::string(symbol)});
  return changes;
}

}  // namespace kernspect
