#include "report/diff_files.hpp"

#include <algorithm>
#include <set>

#include "base/file.hpp"

namespace kernspect {
namespace {

using Files = std::map<std::string, Builds>;

struct FilePair {
  std::string old_name;
  std::string new_name;
  Builds old;
  Builds now;
};

Files by_file(const std::vector<Kernel>& kernels, bool are_apart) {
  Files files;
  for (const Kernel& kernel : kernels) files[are_apart ? kernel.file : ""].push_back(&kernel);
  return files;
}

// Returns the part of a file's name that stays the same from one release to the next. That is `_C` in
// `pkg/_C.cpython-311-x86_64-linux-gnu.so`, and `libfoo` in `libfoo.so.12` or `libfoo-1a2b3c4d.so`.
std::string lasting_name(const std::string& path) {
  const std::string name = file_name(path);
  return name.substr(0, name.find_first_of(".-", 1));
}

// Pairs the files that are alone on both sides in having some key, and removes them from there.
void pair_by(const std::function<std::string(const std::string&)>& key, Files& old, Files& now,
             std::vector<FilePair>& pairs) {
  std::map<std::string, std::array<std::vector<std::string>, 2>> candidates;
  for (const auto& [name, builds] : old) candidates[key(name)][0].push_back(name);
  for (const auto& [name, builds] : now) candidates[key(name)][1].push_back(name);
  for (const auto& [common, sides] : candidates) {
    if (sides[0].size() != 1 || sides[1].size() != 1) continue;
    pairs.push_back({sides[0][0], sides[1][0], std::move(old.extract(sides[0][0]).mapped()),
                     std::move(now.extract(sides[1][0]).mapped())});
  }
}

std::vector<FilePair> pair_files(Files old, Files now) {
  const bool is_one_file = old.size() == 1 && now.size() == 1;
  std::vector<FilePair> pairs;
  pair_by([is_one_file](const std::string& path) { return is_one_file ? "" : path; }, old, now, pairs);
  pair_by(file_name, old, now, pairs);
  pair_by(lasting_name, old, now, pairs);
  for (auto& [name, builds] : old) pairs.push_back({name, "", std::move(builds), {}});
  for (auto& [name, builds] : now) pairs.push_back({"", name, {}, std::move(builds)});
  std::ranges::sort(pairs, {},
                    [](const FilePair& pair) { return pair.old.empty() ? pair.new_name : pair.old_name; });
  return pairs;
}

std::set<std::string_view> symbols_of(const Builds& builds) {
  std::set<std::string_view> symbols;
  for (const Kernel* kernel : builds) symbols.insert(kernel->name);
  return symbols;
}

// A kernel that left a file which is still there, and is new in exactly one other, has moved. It is compared
// with its new self, as if it had stayed.
void follow_moves(std::vector<FilePair>& pairs, std::vector<Change>& changes) {
  std::map<std::string_view, std::vector<size_t>> arrivals;
  std::vector<std::set<std::string_view>> leavers(pairs.size());
  for (size_t i = 0; i < pairs.size(); ++i) {
    leavers[i] = symbols_of(pairs[i].old);
    for (const std::string_view symbol : symbols_of(pairs[i].now)) {
      if (leavers[i].erase(symbol) == 0 && !pairs[i].old.empty()) arrivals[symbol].push_back(i);
    }
  }
  for (size_t i = 0; i < pairs.size(); ++i) {
    const auto moves = [&](const Kernel* kernel) {
      const auto found = arrivals.find(kernel->name);
      if (found == arrivals.end() || found->second.size() != 1 || found->second[0] == i) return false;
      if (!leavers[i].contains(kernel->name) || pairs[i].now.empty()) return false;
      FilePair& home = pairs[found->second[0]];
      home.old.push_back(kernel);
      if (changes.empty() || changes.back().kernel != kernel->name)
        changes.push_back({.kind = "kernel_moved",
                           .message = "it moved here from " + pairs[i].old_name,
                           .kernel = kernel->name,
                           .file = home.new_name});
      return true;
    };
    std::ranges::stable_sort(pairs[i].old, {}, &Kernel::name);
    std::erase_if(pairs[i].old, moves);
  }
}

}  // namespace

std::string_view FileChange::status() const {
  if (old_name.empty() != new_name.empty()) return old_name.empty() ? "added" : "removed";
  return changes == 0 && old_name == new_name ? "same" : "changed";
}

Diff compare_versions(const std::vector<Kernel>& old, const std::vector<Kernel>& now) {
  // Where one side is a single binary, or was saved before kernels named their files, all count as one file.
  const auto names_file = [](const Kernel& kernel) { return !kernel.file.empty(); };
  const bool are_apart = std::ranges::all_of(old, names_file) && std::ranges::all_of(now, names_file);
  std::vector<FilePair> pairs = pair_files(by_file(old, are_apart), by_file(now, are_apart));
  Diff diff;
  for (const FilePair& pair : pairs) {
    diff.files.push_back({.old_name = pair.old_name,
                          .new_name = pair.new_name,
                          .old_kernels = symbols_of(pair.old).size(),
                          .new_kernels = symbols_of(pair.now).size(),
                          .added_builds = builds_only_in(pair.now, pair.old),
                          .removed_builds = builds_only_in(pair.old, pair.now),
                          .lost_gpus = lost_gpus(pair.old, pair.now)});
  }
  std::vector<Change> moves;
  if (pairs.size() > 1) follow_moves(pairs, moves);
  std::ranges::stable_sort(moves, {}, &Change::file);
  for (size_t i = 0; i < pairs.size(); ++i) {
    const std::string& name = pairs[i].now.empty() ? pairs[i].old_name : pairs[i].new_name;
    std::vector<Change> found = compare_kernels(pairs[i].old, pairs[i].now);
    std::ranges::copy(std::ranges::equal_range(moves, name, {}, &Change::file), std::back_inserter(found));
    diff.files[i].changes = found.size();
    diff.files[i].breaking = static_cast<size_t>(std::ranges::count_if(found, &Change::is_breaking));
    for (Change& change : found) diff.changes.emplace_back(std::move(change)).file = name;
  }
  return diff;
}

void add_variable_changes(std::vector<ModuleVariable> old, std::vector<ModuleVariable> now, Diff& diff) {
  // With no kernel on either side, nothing has been paired yet.
  if (diff.files.empty()) diff.files.emplace_back();
  std::ranges::stable_sort(old, {}, &ModuleVariable::file);
  std::ranges::stable_sort(now, {}, &ModuleVariable::file);
  const auto of_file = [](const std::vector<ModuleVariable>& all, const std::string& name) {
    using Span = std::span<const ModuleVariable>;
    return name.empty() ? Span(all) : Span(std::ranges::equal_range(all, name, {}, &ModuleVariable::file));
  };
  for (FileChange& file : diff.files) {
    if (file.old_name.empty() != file.new_name.empty()) continue;
    for (Change& change : compare_variables(of_file(old, file.old_name), of_file(now, file.new_name))) {
      ++file.changes;
      file.breaking += change.is_breaking ? 1 : 0;
      diff.changes.emplace_back(std::move(change)).file = file.new_name;
    }
  }
}

}  // namespace kernspect
