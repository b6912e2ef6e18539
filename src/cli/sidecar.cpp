#include "base/enum_names.hpp"
#include "base/text.hpp"
#include "cli/common.hpp"
#include "loader/source_file.hpp"

namespace kernspect::cli {

ExitCode sidecar_command(const Options& options) {
  constexpr EnumNames<RefreshResult::Action, 3> kActions = {{"created", "updated", "unchanged"}};
  if (options.file == "-")
    throw Error(ErrorCode::InvalidArgument, {},
                "a sidecar lies beside a file, so FILE cannot be standard input");
  const Binary binary = open_binary(options, options.file);
  std::optional<Binary> typed;
  if (!options.other_file.empty()) typed = open_for_types(options.other_file, binary);
  const RefreshResult result = binary.refresh_sidecar(typed ? &*typed : nullptr);
  for (const Diagnostic& warning : result.warnings) print_diagnostic(warning);

  Json document = start_document("sidecar_update", result.warnings);
  document["path"] = result.path;
  document["action"] = kActions.name(result.action);
  document["changes"] = result.changes;
  document["backup"] = result.backup.empty() ? Json() : Json(result.backup);
  report_statistics(options, binary.statistics(), document);
  if (options.json) {
    print_json(document);
    return kSuccess;
  }
  print_line(fmt::format("{}: {}", printable(result.path), kActions.name(result.action)));
  for (const std::string& change : result.changes) print_line("  " + printable(change));
  if (!result.backup.empty())
    print_line(fmt::format("  the old file is kept as {}", printable(result.backup)));
  return kSuccess;
}

}  // namespace kernspect::cli
