#include "base/text.hpp"
#include "cli/common.hpp"
#include "report/documents.hpp"

namespace kernspect::cli {
namespace {

void print_changes(const std::vector<Change>& changes, size_t breaking) {
  for (size_t i = 0; i < changes.size(); ++i) {
    const Change& change = changes[i];
    if (i == 0 || change.kernel != changes[i - 1].kernel) {
      const std::optional<CppName> cpp = demangle(change.kernel);
      print_line(styled(fit_to_terminal(printable(cpp ? cpp->full : change.kernel), 0), Style::Bold));
    }
    const std::string builds =
        change.builds.empty() ? "" : styled(fmt::format(" [{}]", join(change.builds, ", ")), Style::Dim);
    print_line(fmt::format("  {}  {}{}", change.is_breaking ? styled("breaking", Style::Red) : "    info",
                           printable(change.message), builds));
  }
  print_line(changes.empty() ? "no differences"
                             : fmt::format("{}, {} breaking", count_of(changes.size(), "change"), breaking));
}

}  // namespace

ExitCode diff_command(const Options& options) {
  const auto statistics = std::make_shared<StatisticsCounter>();
  const std::vector<Change> changes =
      compare_files(options.file, options.other_file, config_for(options), statistics);
  Json document = start_document("diff");
  report_statistics(options, statistics->total(), document);
  const auto breaking = static_cast<size_t>(std::ranges::count_if(changes, &Change::is_breaking));
  if (options.json) {
    write_document(document, changes, print);
  } else {
    print_changes(changes, breaking);
  }
  return breaking > 0 ? kRefused : kSuccess;
}

}  // namespace kernspect::cli
