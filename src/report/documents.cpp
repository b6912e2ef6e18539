#include "report/documents.hpp"

#include "base/file.hpp"
#include "report/saved_inspection.hpp"

namespace kernspect {
namespace {

Json text_or_nothing(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

Json describe_as_json(const CompatGroup& group, const CatalogFile& file, bool with_names) {
  Json item = {{"file", file.name},
               {"support", to_string(group.support)},
               {"reason", group.reason},
               {"fix", text_or_nothing(group.fix)},
               {"fatbins", group.fatbins},
               {"images", group.images},
               {"kernel_count", group.kernels.size()}};
  if (with_names) item["kernels"] = Json::array();
  for (size_t i = 0; with_names && i < group.kernels.size(); ++i)
    item["kernels"].push_back(group.kernels[i]->name);
  return item;
}

template <class Counted>
void add_counts(const Counted& counted, bool is_unknown, Json& entry) {
  const bool lacks_image = counted.kernel_count(Support::None) > 0;
  entry["compatible"] = !lacks_image && is_unknown ? Json() : Json(!lacks_image);
  for (const Support support : kSupports) {
    entry["fatbins"][std::string(to_string(support))] = counted.fatbin_count(support);
    entry["kernels"][std::string(to_string(support))] = counted.kernel_count(support);
  }
}

Json describe_as_json(const Compatibility& result, bool with_names) {
  Json entry = {{"gpu", result.gpu.name}};
  add_counts(result, result.file_count(Support::Unknown) > 0, entry);
  size_t covered_elsewhere = 0;
  Json files = Json::array();
  Json groups = Json::array();
  for (const FileCompatibility& file : result.files) {
    covered_elsewhere += file.covered_elsewhere;
    files.push_back({{"file", file.file->name}, {"support", to_string(file.answer())}});
    add_counts(file, file.answer() == Support::Unknown, files.back());
    for (const CompatGroup& group : file.groups)
      groups.push_back(describe_as_json(group, *file.file, with_names));
  }
  entry["covered_elsewhere"] = covered_elsewhere;
  entry["caveat"] = text_or_nothing(result.caveat);
  entry["files"] = std::move(files);
  entry["left_out"] = Json::array();
  for (const CatalogFile* file : result.left_out) entry["left_out"].push_back(file->name);
  entry["groups"] = std::move(groups);
  return entry;
}

Json describe_as_json(const FileChange& file) {
  return {{"old", text_or_nothing(file.old_name)},
          {"new", text_or_nothing(file.new_name)},
          {"status", file.status()},
          {"old_kernels", file.old_kernels},
          {"new_kernels", file.new_kernels},
          {"added_builds", file.added_builds},
          {"removed_builds", file.removed_builds},
          {"lost_gpus", file.lost_gpus},
          {"changes", file.changes},
          {"breaking_changes", file.breaking}};
}

Json describe_as_json(const Change& change) {
  return {{"file", text_or_nothing(change.file)},
          {"kernel", change.kernel},
          {"change", change.kind},
          {"breaking", change.is_breaking},
          {"message", change.message},
          {"parameter", or_null(change.parameter)},
          {"builds", change.builds},
          {"variable", change.is_of_variable}};
}

Json describe_as_json(const std::vector<SizeRow>& rows, bool with_savings) {
  Json list = Json::array();
  for (const SizeRow& row : rows) {
    list.push_back({{"name", row.name},
                    {"stored_size", row.bytes.stored},
                    {"size", row.bytes.size},
                    {"count", row.count}});
    if (!with_savings) continue;
    list.back()["savings"] = row.bytes.stored + row.overhead;
    list.back()["download_savings"] = or_null(row.download_savings);
  }
  return list;
}

SavedInspection contents_of(const Binary& binary, Diagnostics& warnings) {
  Inspection inspection = binary.inspect({.lists_variables = true});
  if (const Diagnostic* error = first_error(inspection.diagnostics)) throw Error(*error);
  const auto is_about_unread = [](const Diagnostic& each) {
    return each.code == ErrorCode::ExtractionFailed;
  };
  std::ranges::copy_if(inspection.diagnostics, std::back_inserter(warnings), is_about_unread);
  return {std::move(inspection.kernels), std::move(inspection.variables)};
}

SavedInspection read_side(const std::string& path, const Config& config,
                          const std::shared_ptr<StatisticsCounter>& statistics, Diagnostics& warnings) {
  if (path == "-" || is_folder(path)) return contents_of(Binary::open(path, config, statistics), warnings);
  const Blob content = read_file(path, config.map_files);
  if (!looks_like_json(content))
    return contents_of(Binary::from_snapshot(content, path, config, statistics), warnings);
  SavedInspection saved = parse_saved_inspection(content, path);
  std::erase_if(saved.kernels, [&config](const Kernel& kernel) {
    return (!kernel.file.empty() && !config.chooses_file(kernel.file)) ||
           (config.kind && kernel.kind != *config.kind) ||
           (config.arch && !matches_filter(kernel.layout_target, *config.arch));
  });
  if (!saved.variables || !config.has_filters()) return saved;
  std::set<uint32_t> images;
  for (const Kernel& kernel : saved.kernels) images.insert(kernel.image);
  std::erase_if(*saved.variables,
                [&images](const ModuleVariable& each) { return !images.contains(each.image); });
  return saved;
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
               {"size", report.images.size},
               {"download_size", or_null(report.download)}});
  head["causes"] = Json::array();
  for (const SizeCause& cause : report.causes) {
    head["causes"].push_back({{"cause", cause.name},
                              {"stored_size", cause.stored},
                              {"count", cause.count},
                              {"flag", cause.flag},
                              {"fix", fmt::format("{} {}", cause.cure, cause.flag)}});
  }
  head["by_architecture"] = describe_as_json(report.by_architecture, true);
  head["by_kind"] = describe_as_json(report.by_kind, false);
  head["by_file"] = describe_as_json(report.by_file, false);
  head["by_template"] = describe_as_json(report.by_template, false);
  head["by_kernel"] = describe_as_json(report.by_kernel, false);
  head["outside_kernels"] = describe_as_json(report.outside_kernels, false);
  head["duplicates"] = describe_as_json(report.duplicates, false);
  write(format_json(head) + "\n");
}

void write_document(Json head, const Diff& diff, const TextSink& write) {
  const std::vector<Change>& changes = diff.changes;
  head["breaking"] = std::ranges::any_of(changes, &Change::is_breaking);
  head["files"] = Json::array();
  for (const FileChange& file : diff.files) head["files"].push_back(describe_as_json(file));
  write_with_list(
      head, "changes", changes.size(), [&changes](size_t i) { return describe_as_json(changes[i]); }, write);
}

Diff compare_files(const std::string& old_path, const std::string& new_path, const Config& config,
                   const std::shared_ptr<StatisticsCounter>& statistics) {
  Diagnostics warnings;
  SavedInspection old = read_side(old_path, config, statistics, warnings);
  SavedInspection now = read_side(new_path, config, statistics, warnings);
  Diff diff = compare_versions(old.kernels, now.kernels);
  if (old.variables && now.variables)
    add_variable_changes(std::move(*old.variables), std::move(*now.variables), diff);
  diff.warnings = std::move(warnings);
  return diff;
}

}  // namespace kernspect
