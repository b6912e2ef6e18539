#include "report/incident_report.hpp"

#include "base/text.hpp"
#include "model/cpp_name.hpp"
#include "report/inspection_json.hpp"

namespace kernspect {
namespace {

// "cudaMalloc in main at app.cu:12".
std::string call_in_words(const HostCall& call) {
  std::string text = call.name;
  if (!call.caller.empty()) text += " in " + printable(call.caller);
  if (call.line != 0) return text + fmt::format(" at {}:{}", printable(call.file), call.line);
  return call.binary.empty() ? text : text + fmt::format(" at {}+{:#x}", printable(call.binary), call.offset);
}

std::string thread_in_words(const ThreadPlace& place) {
  std::string text = fmt::format("block ({}), thread ({})", to_string(place.block), to_string(place.thread));
  if (place.line != 0) return text + fmt::format(", at {}:{}", printable(place.file), place.line);
  if (place.ptx_line == 0) return text;
  return text + fmt::format(", on line {} of its PTX (nvcc -lineinfo gives the source line)", place.ptx_line);
}

std::string incident_in_words(const Incident& incident) {
  const Finding& finding = incident.finding;
  const std::string_view plain_label = incident.severity == Severity::Error ? "error" : "warning";
  std::string text = fmt::format("kernspect: {}: {}\n", finding.kind ? to_string(*finding.kind) : plain_label,
                                 printable_lines(finding.message));
  if (!finding.kernel.empty()) {
    const std::optional<CppName> cpp = demangle(finding.kernel);
    text += fmt::format("  in the kernel {}\n", printable(cpp ? cpp->without_return_type() : finding.kernel));
  }
  for (const ThreadPlace& place : finding.places) text += fmt::format("  by {}\n", thread_in_words(place));
  if (incident.call) text += fmt::format("  from {}\n", call_in_words(*incident.call));
  if (const std::optional<AllocationHistory>& allocation = incident.allocation) {
    text += fmt::format("  the allocation of {} was made by {}\n", count_of(allocation->size, "byte"),
                        call_in_words(allocation->made));
    if (allocation->freed) text += fmt::format("  and freed by {}\n", call_in_words(*allocation->freed));
  }
  return text;
}

Json call_as_json(const std::optional<HostCall>& call) {
  if (!call) return {};
  const auto known = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  return {{"name", call->name},
          {"caller", known(call->caller)},
          {"file", known(call->file)},
          {"line", call->line != 0 ? Json(call->line) : Json()},
          {"binary", known(call->binary)},
          {"offset", call->binary.empty() ? Json() : Json(call->offset)}};
}

Json incident_as_json(const Incident& incident) {
  const Finding& finding = incident.finding;
  Json json = finding.kind ? Json{{"kind", to_string(*finding.kind)}}
                           : describe_as_json(Diagnostic{incident.severity, incident.code});
  json.update({{"kernel", finding.kernel.empty() ? Json() : Json(finding.kernel)},
               {"count", 1},
               {"message", finding.message},
               {"places", describe_as_json(finding.places)},
               {"call", call_as_json(incident.call)},
               {"allocation", Json()}});
  if (const std::optional<AllocationHistory>& allocation = incident.allocation) {
    json["allocation"] = {{"address", allocation->address},
                          {"size", allocation->size},
                          {"made", call_as_json(allocation->made)},
                          {"freed", call_as_json(allocation->freed)}};
  }
  return json;
}

// A finding repeats another if it is of the same kind and at the same place, whatever its numbers are.
std::string key_of(const Incident& incident) {
  const Finding& finding = incident.finding;
  const bool has_place = !finding.places.empty() || incident.call;
  return fmt::format("{}|{}|{}|{}|{}", finding.kind ? to_string(*finding.kind) : "", finding.kernel,
                     finding.places.empty() ? 0 : finding.places.front().ptx_line,
                     finding.kind && incident.call ? call_in_words(*incident.call) : "",
                     has_place && (finding.kind || !finding.places.empty()) ? "" : finding.message);
}

}  // namespace

JournalEntry describe_incident(const Incident& incident) {
  const EntryList plain_list = incident.severity == Severity::Error ? EntryList::Errors : EntryList::Warnings;
  return {incident.finding.kind ? EntryList::Findings : plain_list, key_of(incident),
          incident_in_words(incident), dump(incident_as_json(incident))};
}

std::string execution_document(std::span<const CountedEntry> entries, const JournalHeader& header,
                               int exit_code) {
  constexpr std::array<const char*, 3> kLists = {"findings", "errors", "warnings"};
  const uint32_t architecture = header.architecture;
  Json document = start_document("execution");
  document.update({{"gpu", architecture != 0 ? Json(to_string(Target{architecture})) : Json()},
                   {"launches", header.launches.load()},
                   {"exit_code", exit_code},
                   {"findings", Json::array()}});
  for (const auto& [entry, count] : entries) {
    Json json = Json::parse(entry.json);
    json["count"] = count;
    document[kLists.at(static_cast<size_t>(entry.list))].push_back(std::move(json));
  }
  return format_json(document) + "\n";
}

}  // namespace kernspect
