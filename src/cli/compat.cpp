#include "report/compat.hpp"

#include "base/text.hpp"
#include "cli/common.hpp"
#include "report/documents.hpp"

namespace kernspect::cli {
namespace {

using Align = Table::Align;

void print_group(const CompatGroup& group) {
  constexpr std::array<std::string_view, 4> kWords = {"native", "JIT", "no image", "unknown"};
  constexpr std::array kStyles = {Style::Green, Style::Yellow, Style::Red, Style::Yellow};
  const auto index = static_cast<size_t>(group.support);
  const std::string where = group.fatbins.empty() ? "" : " in " + count_of(group.fatbins.size(), "fatbin");
  print_line(fmt::format("  {}  {}{}: {}", styled(fmt::format("{:8}", kWords[index]), kStyles[index]),
                         count_of(group.kernels.size(), "kernel"), where, group.reason));
  if (!group.fix.empty() && !group.kernels.empty()) print_line("            fix: " + printable(group.fix));
  if (group.support != Support::None) return;
  constexpr size_t kMostNamed = 5;
  for (size_t i = 0; i < std::min(group.kernels.size(), kMostNamed); ++i)
    print_line("            - " + fit_to_terminal(printable(group.kernels[i]->display_name()), 14));
  if (group.kernels.size() > kMostNamed)
    print_line(
        fmt::format("            - and {} more, which --json lists", group.kernels.size() - kMostNamed));
}

void print_details(const Compatibility& result) {
  const size_t lacking = result.kernel_count(Support::None);
  const bool is_sure = result.fatbin_count(Support::Unknown) == 0;
  const std::string verdict =
      lacking == 0
          ? (is_sure ? "every kernel has an image" : "no kernel is known to lack an image")
          : fmt::format("{} {} no image", count_of(lacking, "kernel"), lacking == 1 ? "has" : "have");
  print_line(styled(fmt::format("{}: {}", printable(result.gpu.name), verdict), Style::Bold));
  for (const CompatGroup& group : result.groups) print_group(group);
  const size_t others = result.kernel_count(Support::Native) + result.kernel_count(Support::Jit) +
                        result.kernel_count(Support::Unknown);
  if (lacking > 0 && others > 0)
    print_line("  A library may keep kernels for other GPUs only, and never launch them here.");
  if (result.covered_elsewhere > 0)
    print_line(
        fmt::format("  {} of those with no image also run from another fatbin.", result.covered_elsewhere));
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
    cells.push_back(products_with(result.gpu.gpu.value_or(Gpu{}).number));
    table.add(std::move(cells));
  }
  table.print();
  print_line("These count kernels. --gpu gives the reasons and the fixes.");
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
    std::ranges::for_each(report.results, print_details);
  } else {
    print_matrix(report.results);
  }
  return report.is_refusal() ? kRefused : code;
}

}  // namespace kernspect::cli
