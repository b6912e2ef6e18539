#include "report/incident_report.hpp"

#include <set>

#include "base/text.hpp"
#include "model/cpp_name.hpp"
#include "report/inspection_json.hpp"
#include "report/source_text.hpp"

namespace kernspect {
namespace {

// Returns text such as "cudaMalloc in main at app.cu:12".
std::string call_in_words(const HostCall& call) {
  std::string text = call.name;
  if (!call.caller.empty()) text += " in " + printable(call.caller);
  if (call.line != 0) return text + fmt::format(" at {}:{}", printable(call.file), call.line);
  return call.binary.empty() ? text : text + fmt::format(" at {}+{:#x}", printable(call.binary), call.offset);
}

// Returns the source line of `place` with its number, or "" if it cannot be read.
std::string quote_source(const ThreadPlace& place) {
  constexpr size_t kWidest = 160;
  const SourceFrame frame = own_frame_of(place);
  const std::vector<std::string> lines =
      frame.line != 0 ? read_source_lines(frame.file) : std::vector<std::string>();
  if (frame.line - 1 >= lines.size()) return "";
  return fmt::format("    {:>4} | {}\n", frame.line,
                     cut_to_width(printable(without_tabs(trim(lines[frame.line - 1]))), kWidest));
}

std::string incident_in_words(const Incident& incident) {
  const Finding& finding = incident.finding;
  std::string label = incident.severity == Severity::Error ? "error" : "warning";
  if (finding.kind)
    label = fmt::format("{}{}",
                        incident.severity == Severity::Error ? "" : "warning: ", to_string(*finding.kind));
  std::string text = fmt::format("kernspect: {}: {}\n", label, printable_lines(finding.message));
  if (!finding.kernel.empty())
    text += fmt::format("  in the kernel {}\n", printable(kernel_in_words(finding.kernel)));
  for (const ThreadPlace& place : finding.places)
    text += fmt::format("  {}\n{}", printable(place_in_words(place)), quote_source(place));
  if (incident.call) text += fmt::format("  from {}\n", call_in_words(*incident.call));
  if (const std::optional<AllocationHistory>& allocation = incident.allocation) {
    text += fmt::format("  the allocation of {} was made by {}\n", count_of(allocation->size, "byte"),
                        call_in_words(allocation->made));
    if (allocation->freed) text += fmt::format("  and freed by {}\n", call_in_words(*allocation->freed));
  }
  if (!finding.advice.empty()) text += fmt::format("  advice: {}\n", finding.advice);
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
  const bool is_finding = finding.kind && incident.severity == Severity::Error;
  Json json = is_finding ? Json::object() : describe_as_json(Diagnostic{incident.severity, incident.code});
  if (finding.kind) json["kind"] = to_string(*finding.kind);
  json.update({{"kernel", finding.kernel.empty() ? Json() : Json(finding.kernel)},
               {"count", 1},
               {"message", finding.message},
               {"places", describe_as_json(finding.places)},
               {"advice", finding.advice.empty() ? Json() : Json(finding.advice)},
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

// A finding repeats another if it is of the same kind and at the same lines, whatever its numbers are. Either
// side of a race may come first.
std::string key_of(const Incident& incident, EntryList list) {
  const Finding& finding = incident.finding;
  std::set<std::string> lines;
  for (const ThreadPlace& place : finding.places) {
    if (lines.empty() || finding.kind == FindingKind::Race)
      lines.insert((place.kernel.empty() ? finding.kernel : place.kernel) + key_of_line(place));
  }
  const bool has_place = !finding.places.empty() || (incident.call && finding.kind);
  return fmt::format(
      "{}|{}|{}|{}|{}|{}", static_cast<int>(list), finding.kind ? to_string(*finding.kind) : "",
      lines.empty() ? finding.kernel : "", join({lines.begin(), lines.end()}, "|"),
      finding.kind && incident.call ? call_in_words(*incident.call) : "", has_place ? "" : finding.message);
}

}  // namespace

std::string kernel_in_words(const std::string& symbol) {
  const std::optional<CppName> cpp = demangle(symbol);
  return cpp ? std::string(cpp->without_return_type()) : symbol;
}

std::string place_in_words(const ThreadPlace& place) {
  std::vector<std::string> parts;
  if (place.has_thread)
    parts.push_back(fmt::format("block ({}), thread ({})", to_string(place.block), to_string(place.thread)));
  if (!place.host.empty()) parts.push_back(place.host);
  if (!place.kernel.empty()) parts.push_back("in the kernel " + kernel_in_words(place.kernel));
  if (place.line != 0) {
    parts.push_back(fmt::format("at {}:{}", place.file, place.line));
  } else if (place.ptx_line != 0) {
    parts.push_back(
        fmt::format("on line {} of its PTX (nvcc -lineinfo gives the source line)", place.ptx_line));
  }
  // The layers of a library's headers would only bury the user's own line.
  for (const SourceFrame& caller : place.callers) {
    if (!is_in_header_of_others(caller) || &caller == &place.callers.back())
      parts.push_back(fmt::format("inlined at {}:{}", caller.file, caller.line));
  }
  return (place.action.empty() ? "by " : place.action + ": ") + join(parts, ", ");
}

JournalEntry describe_incident(const Incident& incident, bool is_suppressed) {
  const EntryList error_list = incident.finding.kind ? EntryList::Findings : EntryList::Errors;
  const EntryList list = incident.severity == Severity::Error ? error_list : EntryList::Warnings;
  if (is_suppressed)
    return {EntryList::Suppressed, "-" + key_of(incident, list), "", dump(incident_as_json(incident))};
  return {list, key_of(incident, list), incident_in_words(incident), dump(incident_as_json(incident))};
}

// Rows that are equal in every count are repeats, and are multiplied when they are read.
JournalEntry describe_profiled_line(const ProfiledLine& line, const LineCounts& counts) {
  const bool has_source = line.line != 0;
  Json json = {{"kernel", line.kernel},
               {"file", has_source ? Json(line.file) : Json()},
               {"line", has_source ? Json(line.line) : Json()},
               {"ptx_line", has_source ? Json() : Json(line.ptx_line)}};
  for (const auto& [name, member] : kLineCounts) json[name] = counts.*member;
  const std::string text = dump(json);
  return {EntryList::Profile, text, "", text};
}

}  // namespace kernspect
