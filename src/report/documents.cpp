#include "report/documents.hpp"

#include "base/file.hpp"
#include "report/saved_inspection.hpp"

namespace kernspect {
namespace {

Json describe_as_json(const Compatibility& result, bool with_names) {
  Json entry = {{"gpu", result.gpu.name}, {"compatible", result.kernel_count(Support::None) == 0}};
  for (const Support support : kSupports) {
    entry["fatbins"][std::string(to_string(support))] = result.fatbin_count(support);
    entry["kernels"][std::string(to_string(support))] = result.kernel_count(support);
  }
  entry["covered_elsewhere"] = result.covered_elsewhere;
  entry["caveat"] = result.caveat.empty() ? Json() : Json(result.caveat);
  entry["groups"] = Json::array();
  for (const CompatGroup& group : result.groups) {
    Json item = {{"support", to_string(group.support)},
                 {"reason", group.reason},
                 {"fix", group.fix.empty() ? Json() : Json(group.fix)},
                 {"fatbins", group.fatbins},
                 {"images", group.images},
                 {"kernel_count", group.kernels.size()}};
    if (with_names) item["kernels"] = Json::array();
    for (size_t i = 0; with_names && i < group.kernels.size(); ++i)
      item["kernels"].push_back(group.kernels[i]->name);
    entry["groups"].push_back(std::move(item));
  }
  return entry;
}

Json describe_as_json(const Change& change) {
  return {{"kernel", change.kernel},
          {"change", change.kind},
          {"breaking", change.is_breaking},
          {"message", change.message},
          {"parameter", or_null(change.parameter)},
          {"builds", change.builds}};
}

Json describe_as_json(const std::vector<SizeRow>& rows, bool with_savings) {
  Json list = Json::array();
  for (const SizeRow& row : rows) {
    list.push_back({{"name", row.name},
                    {"stored_size", row.bytes.stored},
                    {"size", row.bytes.size},
                    {"count", row.count}});
    if (with_savings) list.back()["savings"] = row.bytes.stored + row.overhead;
  }
  return list;
}

std::vector<Kernel> kernels_of(const Binary& binary) {
  Inspection inspection = binary.inspect({});
  if (const Diagnostic* error = first_error(inspection.diagnostics)) throw Error(*error);
  return std::move(inspection.kernels);
}

std::vector<Kernel> read_side(const std::string& path, const Config& config,
                              const std::shared_ptr<StatisticsCounter>& statistics) {
  if (path == "-" || is_folder(path)) return kernels_of(Binary::open(path, config, statistics));
  const Blob content = read_file(path, config.map_files);
  if (!looks_like_json(content)) return kernels_of(Binary::from_snapshot(content, path, config, statistics));
  std::vector<Kernel> kernels = parse_saved_inspection(content, path);
  std::erase_if(kernels, [&config](const Kernel& kernel) {
    return (config.kind && kernel.kind != *config.kind) ||
           (config.arch && !matches_filter(kernel.layout_target, *config.arch));
  });
  return kernels;
}

}  // namespace

void write_document(const Json& head, const CompatReport& report, const TextSink& write) {
  const auto describe = [&report](size_t i) {
    return describe_as_json(report.results[i], report.names_gpus);
  };
  write_with_list(head, "gpus", report.results.size(), describe, write);
}

void write_document(Json head, const SizeReport& report, const TextSink& write) {
  head.update({{"total_size", report.total},
               {"stored_size", report.images.stored},
               {"overhead_size", report.overhead},
               {"other_size", report.other},
               {"size", report.images.size}});
  head["by_architecture"] = describe_as_json(report.by_architecture, true);
  head["by_kind"] = describe_as_json(report.by_kind, false);
  head["by_file"] = describe_as_json(report.by_file, false);
  head["by_template"] = describe_as_json(report.by_template, false);
  head["by_kernel"] = describe_as_json(report.by_kernel, false);
  head["duplicates"] = describe_as_json(report.duplicates, false);
  write(format_json(head) + "\n");
}

void write_document(Json head, const std::vector<Change>& changes, const TextSink& write) {
  head["breaking"] = std::ranges::any_of(changes, &Change::is_breaking);
  write_with_list(
      head, "changes", changes.size(), [&changes](size_t i) { return describe_as_json(changes[i]); }, write);
}

std::vector<Change> compare_files(const std::string& old_path, const std::string& new_path,
                                  const Config& config,
                                  const std::shared_ptr<StatisticsCounter>& statistics) {
  const std::vector<Kernel> old = read_side(old_path, config, statistics);
  return compare_versions(old, read_side(new_path, config, statistics));
}

}  // namespace kernspect
