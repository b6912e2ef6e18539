// The findings as SARIF 2.1.0, which code hosts and editors show beside the source.
#include <filesystem>
#include <set>

#include "report/execution_report.hpp"
#include "report/incident_report.hpp"

namespace kernspect {
namespace {

// A code host can place a result only if its path counts from the repository, which is mostly where a job
// runs.
std::string uri_of(const std::string& file) {
  std::error_code ignored;
  const std::filesystem::path path = std::filesystem::path(file).lexically_normal();
  const std::string relative = path.lexically_relative(std::filesystem::current_path(ignored)).string();
  const bool is_within = !relative.empty() && !relative.starts_with("..");
  std::string uri = path.is_absolute() && !is_within ? "file://" : "";
  for (const unsigned char c : is_within ? relative : path.string()) {
    const bool is_plain = (c < 128 && std::isalnum(c) != 0) ||
                          std::string_view("/-._~").find(static_cast<char>(c)) != std::string_view::npos;
    uri += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return uri;
}

// Makes a message of plain text. In SARIF, square brackets make a link and braces a placeholder, so those are
// escaped.
Json message_of(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '[' || c == ']') escaped += '\\';
    if (c == '{' || c == '}') escaped += c;
    escaped += c;
  }
  return {{"text", escaped}};
}

Json location_of(const ThreadPlace& place, const Json& kernel) {
  Json location = {{"message", message_of(place_in_words(place))}};
  if (const SourceFrame frame = own_frame_of(place); frame.line != 0)
    location["physicalLocation"] = {{"artifactLocation", {{"uri", uri_of(frame.file)}}},
                                    {"region", {{"startLine", frame.line}}}};
  if (place.host.empty() && !kernel.is_null())
    location["logicalLocations"] = {
        {{"name", kernel_in_words(place.kernel.empty() ? kernel.get<std::string>() : place.kernel)},
         {"kind", "function"}}};
  return location;
}

Json result_of(const Json& finding, std::string_view level) {
  std::string text = finding["message"];
  if (!finding["advice"].is_null()) text += "\n" + finding["advice"].get<std::string>();
  std::vector<ThreadPlace> places = places_in(finding);
  if (const Json& call = finding["call"]; places.empty() && !call.is_null() && !call["line"].is_null())
    places.push_back({.file = call["file"], .line = call["line"], .has_thread = false, .host = call["name"]});
  Json result = {{"ruleId", finding["kind"]},
                 {"level", level},
                 {"message", message_of(text)},
                 {"occurrenceCount", finding["count"]}};
  for (size_t i = 0; i < places.size(); ++i) {
    Json location = location_of(places[i], finding["kernel"]);
    if (i != 0) location["id"] = i;
    result[i == 0 ? "locations" : "relatedLocations"].push_back(std::move(location));
  }
  return result;
}

}  // namespace

Json make_sarif(const Json& document) {
  Json results = Json::array();
  Json notes = Json::array();
  for (const auto& [list, level] :
       {std::pair("findings", "error"), {"errors", "error"}, {"warnings", "warning"}}) {
    for (const Json& each : document[list]) {
      if (each.contains("kind")) {
        results.push_back(result_of(each, level));
      } else {
        notes.push_back({{"level", level}, {"message", message_of(each["message"].get<std::string>())}});
      }
    }
  }
  for (const Json& each : document["suppressed_findings"]) {
    results.push_back(result_of(each, each.contains("code") ? "warning" : "error"));
    results.back()["suppressions"] = {{{"kind", "external"}}};
  }
  for (const std::string& sentence : describe_reach(document["checks"]))
    notes.push_back({{"level", "note"}, {"message", message_of(sentence)}});
  std::set<std::string> kinds;
  for (const Json& result : results) kinds.insert(result["ruleId"].get<std::string>());
  Json rules = Json::array();
  for (const std::string& kind : kinds) rules.push_back({{"id", kind}});
  const Json invocation = {{"executionSuccessful", document["errors"].empty()},
                           {"toolExecutionNotifications", notes}};
  const Json run = {{"tool", {{"driver", {{"name", "kernspect"}, {"rules", rules}}}}},
                    {"invocations", Json::array({invocation})},
                    {"results", results}};
  return {{"version", "2.1.0"}, {"runs", Json::array({run})}};
}

}  // namespace kernspect
