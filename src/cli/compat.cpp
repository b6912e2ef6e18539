#include "report/compat.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cli/common.hpp"
#include "model/amd_target.hpp"
#include "report/documents.hpp"

namespace kernspect::cli {
namespace {

using Align = Table::Align;

constexpr std::array<std::string_view, 4> kWords = {"native", "JIT", "no image", "unknown"};
constexpr size_t kMostRows = 24;

std::string word_for(Support support) {
  constexpr std::array kStyles = {Style::Green, Style::Yellow, Style::Red, Style::Yellow};
  const auto index = static_cast<size_t>(support);
  return styled(fmt::format("{:8}", kWords[index]), kStyles[index]);
}

void print_group(const CompatGroup& group, size_t most_named) {
  // nvcc's link step adds a fatbin with no kernels, and it is no loss that this has no image.
  if (group.support == Support::None && group.kernels.empty() && !group.fatbins.empty()) return;
  const std::string where = group.fatbins.empty() ? "" : " in " + count_of(group.fatbins.size(), "fatbin");
  const bool is_counted = !group.kernels.empty() || !group.fatbins.empty();
  const std::string count =
      is_counted ? fmt::format("{}{}: ", count_of(group.kernels.size(), "kernel"), where) : "";
  print_line(fmt::format("  {}  {}{}", word_for(group.support), count, printable(group.reason)));
  if (!group.fix.empty() && !group.kernels.empty()) print_line("            fix: " + printable(group.fix));
  if (group.support != Support::None) return;
  for (size_t i = 0; i < std::min(group.kernels.size(), most_named); ++i)
    print_line("            - " + fit_to_terminal(printable(group.kernels[i]->display_name()), 14));
  if (group.kernels.size() > most_named)
    print_line(
        fmt::format("            - and {} more, which --json lists", group.kernels.size() - most_named));
}

void print_file(const FileCompatibility& file, size_t most_named) {
  for (const CompatGroup& group : file.groups) print_group(group, most_named);
  const size_t others = file.kernel_count(Support::Native) + file.kernel_count(Support::Jit) +
                        file.kernel_count(Support::Unknown);
  if (file.answer() == Support::None && others > 0)
    print_line("  A library may keep kernels for other GPUs only, and never launch them here.");
  if (file.covered_elsewhere > 0)
    print_line(
        fmt::format("  {} of those with no image also run from another fatbin.", file.covered_elsewhere));
}

// Returns the group with the most kernels among those that decide the file's answer.
const CompatGroup* main_group(const FileCompatibility& file) {
  const CompatGroup* main = nullptr;
  for (const CompatGroup& group : file.groups) {
    if (group.support == file.answer() && (main == nullptr || group.kernels.size() > main->kernels.size()))
      main = &group;
  }
  return main;
}

void print_files(const Compatibility& result, bool shows_all) {
  std::vector<const FileCompatibility*> files;
  for (const FileCompatibility& file : result.files) files.push_back(&file);
  // Where not all fit, those that need attention come first.
  const size_t hidden = shows_all ? 0 : files.size() - std::min(files.size(), kMostRows);
  if (hidden > 0)
    std::ranges::stable_partition(files, [](const auto* file) { return file->answer() >= Support::None; });
  files.resize(files.size() - hidden);
  Table table({{"FILE", Align::Left, Style::Cyan}, {"ANSWER"}, {"KERNELS", Align::Right}, {"WHY"}}, 2);
  std::vector<std::string> fixes;
  for (const FileCompatibility* file : files) {
    size_t total = 0;
    for (const Support support : kSupports) total += file->kernel_count(support);
    const size_t own = file->kernel_count(file->answer());
    const CompatGroup* main = main_group(*file);
    table.add({file->file->name, std::string(kWords[static_cast<size_t>(file->answer())]),
               own == total ? std::to_string(total) : fmt::format("{} of {}", own, total),
               main != nullptr ? main->reason : "it has no kernels"});
    const bool needs_fix = file->answer() >= Support::None && main != nullptr && !main->fix.empty();
    if (needs_fix && std::ranges::count(fixes, main->fix) == 0) fixes.push_back(main->fix);
  }
  table.print();
  if (hidden > 0) print_line(fmt::format("  and {}, which --all lists", count_of(hidden, "more file")));
  for (const std::string& fix : fixes) print_line("  fix: " + printable(fix));
}

std::string verdict_of(const Compatibility& result) {
  const size_t lacking = result.kernel_count(Support::None);
  if (lacking == 0)
    return result.file_count(Support::Unknown) == 0 ? "every kernel has an image"
                                                    : "unknown, though no kernel is known to lack an image";
  const std::string verdict =
      fmt::format("{} {} no image", count_of(lacking, "kernel"), lacking == 1 ? "has" : "have");
  if (result.files.size() == 1) return verdict;
  return fmt::format("{}, in {} of {} files", verdict, result.file_count(Support::None), result.files.size());
}

void print_details(const Compatibility& result, bool shows_all) {
  print_line(styled(fmt::format("{}: {}", printable(result.gpu.name), verdict_of(result)), Style::Bold));
  constexpr size_t kMostInFull = 3;
  if (result.files.size() <= kMostInFull) {
    for (const FileCompatibility& each : result.files) {
      if (each.file->is_in_package) print_line("  " + styled(printable(each.file->name), Style::Cyan));
      print_file(each, result.files.size() == 1 ? 5 : 2);
    }
  } else {
    print_files(result, shows_all);
  }
  if (!result.left_out.empty())
    print_line(
        fmt::format("  Left out: {} for another maker's GPUs.", count_of(result.left_out.size(), "file")));
  if (!result.caveat.empty()) print_line("  Note: " + result.caveat + ".");
}

void print_matrix(const std::vector<Compatibility>& results) {
  Table table({{"GPU", Align::Left, Style::Cyan},
               {"NATIVE", Align::Right},
               {"JIT", Align::Right},
               {"NO IMAGE", Align::Right},
               {"UNKNOWN", Align::Right},
               {"FOR EXAMPLE"}});
  for (const Compatibility& result : results) {
    std::vector<std::string> cells = {result.gpu.name};
    for (const Support support : kSupports) cells.push_back(std::to_string(result.kernel_count(support)));
    if (cells.back() == "0" && result.file_count(Support::Unknown) > 0) cells.back() = "some";
    cells.push_back(products_with(result.gpu));
    table.add(std::move(cells));
  }
  table.print();
  print_line("These count kernels. --gpu gives the reasons and the fixes.");
}

// The GPUs on which one file has one answer. A run of NVIDIA's GPUs is written as a range.
class GpuList {
 public:
  void add(const NamedGpu& gpu, size_t position) {
    const bool extends = gpu.gpu && !ranges_.empty() && position == last_ + 1;
    if (!extends) ranges_.emplace_back(gpu.name, gpu.name);
    ranges_.back().second = gpu.name;
    last_ = position;
  }

  std::string text() const {
    std::vector<std::string> parts;
    for (const auto& [first, last] : ranges_)
      parts.push_back(first == last ? first : fmt::format("{}-{}", first, last.substr(last.find('_') + 1)));
    return join_targets(parts);
  }

 private:
  std::vector<std::pair<std::string, std::string>> ranges_;
  size_t last_ = 0;
};

void print_matrix_of_files(const std::vector<Compatibility>& results, bool shows_all) {
  std::map<std::string, std::array<GpuList, kSupports.size()>> files;
  for (size_t i = 0; i < results.size(); ++i) {
    for (const FileCompatibility& file : results[i].files)
      files[file.file->name][static_cast<size_t>(file.answer())].add(results[i].gpu, i);
  }
  Table table({{"FILE", Align::Left, Style::Cyan}, {"JIT"}, {"UNKNOWN"}, {"NATIVE"}});
  size_t count = 0;
  for (const auto& [name, lists] : files) {
    const auto text = [&lists](Support support) { return lists[static_cast<size_t>(support)].text(); };
    if (++count <= kMostRows || shows_all)
      table.add({name, text(Support::Jit), text(Support::Unknown), text(Support::Native)});
  }
  table.print();
  if (count > kMostRows && !shows_all)
    print_line(fmt::format("and {}, which --all lists", count_of(count - kMostRows, "more file")));
  print_line(
      "On other GPUs some of a file's kernels have no image. --gpu gives the reasons, and --file chooses "
      "files.");
}

}  // namespace

ExitCode compat_command(const Options& options) {
  const Binary binary = open_binary(options, options.file);
  const CompatReport report(binary, {options.kernel, options.gpus, options.driver});
  const ExitCode code = report_diagnostics(report.listing);
  Json document = start_document("compatibility", report.listing.diagnostics);
  report_statistics(options, binary.statistics(), document);
  if (options.json) {
    write_document(document, report, print);
  } else if (report.names_gpus) {
    for (const Compatibility& result : report.results) print_details(result, options.shows_all);
  } else if (report.has_many_files) {
    print_matrix_of_files(report.results, options.shows_all);
  } else {
    print_matrix(report.results);
  }
  return report.is_refusal() ? kRefused : code;
}

}  // namespace kernspect::cli
