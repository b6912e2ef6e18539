// A few changes are printed kernel by kernel. A release of a library has thousands, most of which repeat one
// piece of news, so there a summary of its files comes first, and changes of one kind share a line.
#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "cli/common.hpp"
#include "model/amd_target.hpp"
#include "model/cpp_name.hpp"
#include "report/documents.hpp"

namespace kernspect::cli {
namespace {

constexpr size_t kMostUnfolded = 24;
constexpr size_t kMostFiles = 24;

std::string severity_of(bool is_breaking) {
  return is_breaking ? styled("breaking", Style::Red) : "    info";
}

void print_each(const std::vector<Change>& changes) {
  for (size_t i = 0; i < changes.size(); ++i) {
    const Change& change = changes[i];
    if (i == 0 || change.kernel != changes[i - 1].kernel || change.file != changes[i - 1].file) {
      const std::string file = change.file.empty() ? "" : change.file + ": ";
      print_line(styled(fit_to_terminal(printable(file + subject_of(change)), 0), Style::Bold));
    }
    const std::string builds =
        change.builds.empty() ? "" : styled(fmt::format(" [{}]", join(change.builds, ", ")), Style::Dim);
    print_line(fmt::format("  {}  {}{}", severity_of(change.is_breaking), printable(change.message), builds));
  }
}

// Joins builds into a list, in which a cubin goes by its target alone.
std::string list_builds(std::vector<std::string> builds) {
  for (std::string& build : builds) {
    if (!build.ends_with(" ptx")) build.resize(build.find(' '));
  }
  return join(builds, ", ");
}

// Returns the name of a generation that packagers drop as a whole, or "" for any other.
std::string_view generation_of(uint32_t number) {
  switch (number / 10) {
    case 3: return "Kepler";
    case 5: return "Maxwell";
    case 6: return "Pascal";
    case 7: return number == 75 ? "Turing" : "Volta";
    case 9: return "Hopper";
    default: return "";
  }
}

// Returns text such as "Maxwell (sm_50, sm_52), Pascal (sm_60)".
std::string list_gpus(const std::vector<std::string>& gpus) {
  std::vector<std::pair<std::string_view, std::vector<std::string>>> groups;
  for (const std::string& gpu : gpus) {
    const std::string_view generation = generation_of(parse_target(gpu).value_or(Target{}).number);
    if (groups.empty() || groups.back().first != generation) groups.push_back({generation, {}});
    groups.back().second.push_back(gpu);
  }
  std::vector<std::string> parts;
  for (const auto& [generation, names] : groups)
    parts.push_back(generation.empty() ? join_targets(names)
                                       : fmt::format("{} ({})", generation, join(names, ", ")));
  return join(parts, ", ");
}

std::string describe(const FileChange& file) {
  if (file.status() == "added") return count_of(file.new_kernels, "kernel");
  if (file.status() == "removed") return count_of(file.old_kernels, "kernel");
  std::vector<std::string> parts;
  if (file.old_name != file.new_name) parts.push_back("was " + file.old_name);
  if (file.old_kernels != file.new_kernels)
    parts.push_back(fmt::format("{} to {}", file.old_kernels, count_of(file.new_kernels, "kernel")));
  if (!file.removed_builds.empty()) parts.push_back("dropped " + list_builds(file.removed_builds));
  if (!file.added_builds.empty()) parts.push_back("added " + list_builds(file.added_builds));
  if (!file.lost_gpus.empty()) parts.push_back("no longer runs on " + list_gpus(file.lost_gpus));
  return parts.empty() ? count_of(file.changes, "change") : join(parts, "; ");
}

void print_files(const Diff& diff, bool shows_all) {
  Table table({{"STATUS"}, {"FILE", Table::Align::Left, Style::Cyan}, {"SUMMARY"}});
  size_t shown = 0;
  for (const FileChange& file : diff.files) {
    if (file.status() == "same" || (++shown > kMostFiles && !shows_all)) continue;
    table.add(
        {std::string(file.status()), file.new_name.empty() ? file.old_name : file.new_name, describe(file)});
  }
  if (shown == 0) return;
  table.print();
  if (shown > kMostFiles && !shows_all)
    print_line(fmt::format("and {}", count_of(shown - kMostFiles, "more file")));
  print_line("");
}

// The changes of one kind that either all break a caller or all do not.
struct Fold {
  std::set<std::pair<std::string_view, std::string_view>> kernels;  // each with its file
  std::set<std::string_view> files;
  std::map<std::string_view, std::pair<size_t, const Change*>> messages;  // each with its count and first use
};

void print_fold(std::string_view kind, bool is_breaking, const Fold& fold) {
  const auto commonest =
      std::ranges::max_element(fold.messages, {}, [](const auto& each) { return each.second.first; });
  const Change& example = *commonest->second.second;
  const std::optional<CppName> cpp = demangle(example.kernel);
  print_line(fmt::format("{}  {}: {}{}", severity_of(is_breaking), kind,
                         count_of(fold.kernels.size(), example.is_of_variable ? "variable" : "kernel"),
                         fold.files.size() > 1 ? " in " + count_of(fold.files.size(), "file") : ""));
  if (!is_breaking) return;
  print_line("          such as " +
             fit_to_terminal(
                 printable(fmt::format("{}: {}", cpp ? cpp->base() : example.kernel, example.message)), 18));
}

// Prints a line for each kind of change. It leaves out the kernels of a file that came or went as a whole,
// which are in the summary already.
void print_folded(const Diff& diff) {
  std::set<std::string_view> whole;
  for (const FileChange& file : diff.files) {
    if (file.old_name.empty() != file.new_name.empty())
      whole.insert(file.old_name.empty() ? file.new_name : file.old_name);
  }
  std::map<std::tuple<bool, bool, std::string_view>, Fold> folds;
  for (const Change& change : diff.changes) {
    if (whole.contains(change.file)) continue;
    Fold& fold = folds[{!change.is_breaking, change.is_of_variable, change.kind}];
    fold.kernels.emplace(change.file, change.kernel);
    fold.files.insert(change.file);
    ++fold.messages.try_emplace(change.message, 0, &change).first->second.first;
  }
  for (const auto& [key, fold] : folds) print_fold(std::get<2>(key), !std::get<0>(key), fold);
}

void print_diff(const Diff& diff, size_t breaking, bool shows_all) {
  const bool folds = diff.changes.size() > kMostUnfolded && !shows_all;
  const bool has_files = !diff.files.empty() && diff.files[0].old_name + diff.files[0].new_name != "";
  if (has_files || diff.changes.size() > kMostUnfolded) print_files(diff, shows_all);
  if (folds) {
    print_folded(diff);
  } else {
    print_each(diff.changes);
  }
  if (diff.changes.empty()) return print_line("no differences");
  print_line(fmt::format("{}, {} breaking{}", count_of(diff.changes.size(), "change"), breaking,
                         folds ? "; --all lists each" : ""));
}

}  // namespace

ExitCode diff_command(const Options& options) {
  const auto statistics = std::make_shared<StatisticsCounter>();
  const Diff diff = compare_files(options.file, options.other_file, config_for(options), statistics);
  for (const Diagnostic& warning : diff.warnings) print_diagnostic(warning);
  Json document = start_document("diff", diff.warnings);
  report_statistics(options, statistics->total(), document);
  const auto breaking = static_cast<size_t>(std::ranges::count_if(diff.changes, &Change::is_breaking));
  if (options.json) {
    write_document(document, diff, print);
  } else {
    print_diff(diff, breaking, options.shows_all);
  }
  return breaking > 0 ? kRefused : kSuccess;
}

}  // namespace kernspect::cli
