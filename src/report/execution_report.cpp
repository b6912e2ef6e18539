#include "report/execution_report.hpp"

#include <filesystem>

#include "base/text.hpp"
#include "model/cpp_name.hpp"
#include "report/incident_report.hpp"
#include "report/inspection_json.hpp"

namespace kernspect {
namespace {

// Adds up the rows for each line. Each process, and each report of a device, brings its own.
Json merge_profile(const Execution& execution) {
  std::map<Json, Json> rows;
  for (const auto& [entry, count, claimed] : execution.entries) {
    if (entry.list != EntryList::Profile) continue;
    const Json row = Json::parse(entry.json);
    const auto [known, is_new] =
        rows.try_emplace({row["kernel"], row["file"], row["line"], row["ptx_line"]}, row);
    for (const auto& [name, member] : kLineCounts)
      known->second[name] =
          (is_new ? 0 : known->second[name].get<uint64_t>()) + count * row[name].get<uint64_t>();
  }
  Json all = Json::array();
  for (auto& [key, row] : rows) all.push_back(std::move(row));
  return all;
}

Json describe_checks(const Execution& execution) {
  const CheckOptions& checks = execution.checks;
  if (!checks.bounds) return {};
  std::vector<std::string> gaps;
  for (const std::string& name : names_of_checks(checks, false)) gaps.push_back(fmt::format("`{}`", name));
  for (std::string& gap : describe_gaps(execution.caveats)) gaps.push_back(std::move(gap));
  // Only the lack of races shows that another order would have given the same.
  constexpr Caveats kDoubts = ~(bit_of(Caveat::ArrayInDoubt) | bit_of(Caveat::HostSampled) |
                                bit_of(Caveat::HostUnseen) | bit_of(Caveat::PythonPools));
  const bool is_for_all = checks.race && (execution.caveats & kDoubts) == 0;
  return {{"enabled", names_of_checks(checks, true)},
          {"seed", or_null(checks.seed)},
          {"holds_for", is_for_all ? "every_schedule" : "this_schedule"},
          {"not_checked", gaps}};
}

std::string label_of_row(const Json& row) {
  if (row["line"].is_null()) return fmt::format("PTX line {}", row["ptx_line"].get<uint32_t>());
  return fmt::format("{}:{}",
                     printable(std::filesystem::path(row["file"].get<std::string>()).filename().string()),
                     row["line"].get<uint32_t>());
}

std::string row_in_words(const Json& row) {
  const auto count = [&row](const char* name) { return row[name].get<uint64_t>(); };
  const auto if_any = [&](const char* whole, uint64_t number) {
    return count(whole) != 0 ? std::to_string(number) : "";
  };
  const std::string divergent =
      count("branches") != 0 ? fmt::format("{}/{}", count("divergent_branches"), count("branches")) : "";
  return fmt::format(
      "  {:>12} {:>5.1f} {:>15} {:>12} {:>12} {:>10}  {}\n", count("instructions"),
      static_cast<double>(count("thread_instructions")) / static_cast<double>(count("instructions")),
      divergent, if_any("global_requests", count("global_sectors") * kSectorBytes),
      if_any("global_requests", count("global_bytes")), if_any("shared_requests", count("bank_conflicts")),
      label_of_row(row));
}

// Shows the busiest lines of each kernel, in their own order.
std::string profile_in_words(const Json& profile) {
  constexpr size_t kMostRows = 24;
  std::map<std::string, std::vector<const Json*>> kernels;
  for (const Json& row : profile) kernels[row["kernel"]].push_back(&row);
  std::string text;
  for (auto& [kernel, rows] : kernels) {
    const size_t all = rows.size();
    std::ranges::stable_sort(rows, std::greater(),
                             [](const Json* row) { return (*row)["instructions"].get<uint64_t>(); });
    rows.resize(std::min(all, kMostRows));
    std::ranges::sort(rows);
    text += fmt::format("kernspect: profile of {}{}\n", printable(kernel_in_words(kernel)),
                        all > kMostRows ? fmt::format(", the busiest {} of {} lines", kMostRows, all) : "");
    text += "  INSTRUCTIONS LANES       DIVERGENT SECTOR BYTES  ASKED BYTES  CONFLICTS  LINE\n";
    for (const Json* row : rows) text += row_in_words(*row);
  }
  return text;
}

std::string totals_in_words(const Execution& execution) {
  std::array<uint64_t, kEntryLists> counts{};
  uint64_t times = 0;
  for (const auto& [entry, count, claimed] : execution.entries) {
    ++counts.at(static_cast<size_t>(entry.list));
    if (entry.list == EntryList::Findings) times += count;
  }
  const auto [findings, errors, warnings, suppressed, rows] = counts;
  const bool is_checked = execution.checks.bounds;
  std::vector<std::string> parts;
  if (findings != 0)
    parts.push_back(count_of(findings, "finding") +
                    (times > findings ? fmt::format(", met {} times", times) : ""));
  if (findings == 0 && is_checked)
    parts.push_back(fmt::format("no findings in {} {}", execution.launches,
                                execution.launches == 1 ? "launch" : "launches"));
  if (errors != 0) parts.push_back(count_of(errors, "error"));
  if (warnings != 0 && is_checked) parts.push_back(count_of(warnings, "warning"));
  if (suppressed != 0) parts.push_back(fmt::format("{} suppressed", suppressed));
  if (is_checked) parts.push_back("checked " + join(names_of_checks(execution.checks, true), ", "));
  if (execution.checks.seed) parts.push_back(fmt::format("seed {}", *execution.checks.seed));
  return parts.empty() ? "" : fmt::format("kernspect: {}\n", join(parts, "; "));
}

}  // namespace

void add_execution(const Execution& execution, Json& document) {
  constexpr std::array<const char*, 4> kLists = {"findings", "errors", "warnings", "suppressed_findings"};
  document.update({{"findings", Json::array()}, {"suppressed", 0}, {"suppressed_findings", Json::array()}});
  for (const auto& [entry, count, claimed] : execution.entries) {
    if (entry.list == EntryList::Profile) continue;
    Json json = Json::parse(entry.json);
    json["count"] = count;
    document[kLists.at(static_cast<size_t>(entry.list))].push_back(std::move(json));
  }
  document["suppressed"] = document["suppressed_findings"].size();
  document["checks"] = describe_checks(execution);
  document["profile"] = execution.checks.profile ? merge_profile(execution) : Json();
}

Json execution_document(const Execution& execution, std::optional<int> exit_code) {
  Json document = start_document("execution");
  document.update(
      {{"gpu", execution.architecture != 0 ? Json(to_string(Target{execution.architecture})) : Json()},
       {"launches", execution.launches},
       {"exit_code", or_null(exit_code)}});
  add_execution(execution, document);
  return document;
}

std::vector<std::string> describe_reach(const Json& checks) {
  if (checks.is_null()) return {"Only the bounds of whole buffers were checked."};
  std::vector<std::string> sentences = {
      checks["holds_for"] == "every_schedule"
          ? "This holds for every order of the threads, on these inputs."
          : "This holds only for the order in which the threads ran, on these inputs. A seed picks another."};
  if (!checks["not_checked"].empty())
    sentences.push_back(fmt::format("Not checked: {}.", join(checks["not_checked"], "; ")));
  return sentences;
}

std::string execution_in_words(const Execution& execution) {
  std::string text;
  for (const auto& [entry, count, claimed] : execution.entries)
    text += entry.was_shown || claimed == count ? "" : entry.text;
  if (execution.checks.profile) text += profile_in_words(merge_profile(execution));
  text += totals_in_words(execution);
  if (!execution.checks.bounds || execution.has(EntryList::Findings)) return text;
  for (const std::string& sentence : describe_reach(describe_checks(execution)))
    text += fmt::format("  {}\n", sentence);
  return text;
}

std::string format_report(const Json& document, const std::string& path) {
  const std::string name = to_lower(path);
  if (name.ends_with(".html") || name.ends_with(".htm")) return make_findings_page(document);
  return format_json(name.ends_with(".sarif") || name.ends_with(".sarif.json") ? make_sarif(document)
                                                                               : document) +
         "\n";
}

std::vector<ThreadPlace> places_in(const Json& finding) {
  std::vector<ThreadPlace> places;
  for (const Json& each : finding.value("places", Json::array())) {
    const auto text = [&each](const char* key) {
      return each[key].is_null() ? "" : each[key].get<std::string>();
    };
    const auto number = [&each](const char* key) {
      return each[key].is_null() ? 0 : each[key].get<uint32_t>();
    };
    const auto dims = [&each](const char* key) {
      return each[key].is_null() ? Dim3{} : Dim3{each[key][0], each[key][1], each[key][2]};
    };
    if (!each["caller_of"].is_null()) {
      places.at(number("caller_of")).callers.push_back({text("file"), number("line")});
    } else {
      places.push_back({dims("block"),
                        dims("thread"),
                        number("ptx_line"),
                        text("file"),
                        number("line"),
                        {},
                        !each["thread"].is_null(),
                        text("action"),
                        text("kernel"),
                        text("host")});
    }
  }
  return places;
}

}  // namespace kernspect
