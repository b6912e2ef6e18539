#include "base/enum_names.hpp"
#include "base/text.hpp"
#include "cli/common.hpp"

namespace kernspect::cli {

ExitCode sidecar_command(const Options& options) {
  constexpr EnumNames<RefreshResult::Action, 3> kActions = {{"created", "updated", "unchanged"}};
  if (options.file == "-")
    throw Error(ErrorCode::InvalidArgument, {},
                "a sidecar lies beside a file, so FILE cannot be standard input");
  const Binary binary = open_binary(options, options.file);
  const RefreshResult result = binary.refresh_sidecar();

  Json document = start_document("sidecar_update");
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
