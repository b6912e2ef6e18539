#include "report/diff.hpp"

#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/common.hpp"
#include "report/saved_inspection.hpp"

namespace kernspect::cli {
namespace {

// A side that is only partly read would make kernels seem added or removed, so it is an error.
std::vector<Kernel> read_side(const Options& options, const std::string& path, Json& document) {
  if (path != "-" && !is_folder(path)) {
    if (const Blob content = read_file(path); looks_like_json(content)) {
      std::vector<Kernel> kernels = parse_saved_inspection(content, path);
      const Config& config = options.config;
      std::erase_if(kernels, [&config](const Kernel& kernel) {
        return (config.kind && kernel.kind != *config.kind) ||
               (config.arch && !matches_filter(kernel.layout_target, *config.arch));
      });
      return kernels;
    }
  }
  const Binary binary = open_binary(options, path);
  Inspection inspection = binary.inspect({});
  if (const Diagnostic* error = first_error(inspection.diagnostics)) throw Error(*error);
  report_statistics(options, binary, document);
  return std::move(inspection.kernels);
}

Json describe_as_json(const Change& change) {
  return {{"kernel", change.kernel},
          {"change", change.kind},
          {"breaking", change.is_breaking},
          {"message", change.message},
          {"parameter", or_null(change.parameter)},
          {"builds", change.builds}};
}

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
  Json document = start_document("diff");
  const std::vector<Kernel> old = read_side(options, options.file, document);
  const std::vector<Change> changes = compare_versions(old, read_side(options, options.other_file, document));
  const auto breaking = static_cast<size_t>(std::ranges::count_if(changes, &Change::is_breaking));
  document["breaking"] = breaking > 0;
  if (options.json) {
    write_with_list(
        document, "changes", changes.size(), [&](size_t i) { return describe_as_json(changes[i]); }, print);
  } else {
    print_changes(changes, breaking);
  }
  return breaking > 0 ? kRefused : kSuccess;
}

}  // namespace kernspect::cli
