// One page that shows each finding in its source, and the profile beside the lines. It has no scripts, and
// loads nothing.
#include "base/text.hpp"
#include "findings_frame.hpp"  // made from findings.html
#include "report/execution_report.hpp"
#include "report/incident_report.hpp"
#include "report/source_text.hpp"

namespace kernspect {
namespace {

std::string as_html(std::string_view text) {
  std::string html;
  for (const char c : printable_lines(text))
    html += c == '<' || c == '>' || c == '&' || c == '"' ? fmt::format("&#{};", int{c}) : std::string(1, c);
  return html;
}

class PageWriter {
 public:
  std::string write(const Json& document) && {
    const size_t findings = document["findings"].size();
    add("h1", findings == 0 ? "No findings" : count_of(findings, "finding"));
    const Json& checks = document["checks"];
    if (!checks.is_null()) add("p", fmt::format("Checked: {}.", join(checks["enabled"], ", ")));
    for (const std::string& sentence : describe_reach(checks)) add("p", sentence);
    for (const auto& [list, title] : {std::pair("findings", "Findings"),
                                      {"errors", "Errors"},
                                      {"warnings", "Warnings"},
                                      {"suppressed_findings", "Suppressed"}}) {
      if (!document[list].empty()) add("h2", title);
      for (const Json& each : document[list]) add_finding(each, list);
    }
    std::map<std::pair<std::string, std::string>, std::map<uint32_t, const Json*>> tables;
    for (const Json& row : document["profile"]) {
      const bool has_source = !row["line"].is_null();
      tables[{row["kernel"], has_source ? row["file"].get<std::string>() : ""}]
            [row[has_source ? "line" : "ptx_line"]] = &row;
    }
    if (!tables.empty()) add("h2", "Profile");
    for (const auto& [key, rows] : tables) add_profile(key.first, key.second, rows);
    return std::move(html_);
  }

 private:
  static constexpr uint32_t kContext = 3;

  void add(std::string_view tag, std::string_view text) {
    html_ += fmt::format("<{0}>{1}</{0}>\n", tag, as_html(text));
  }

  const std::vector<std::string>& source_of(const std::string& file) {
    const auto [entry, is_new] = sources_.try_emplace(file);
    if (is_new) entry->second = read_source_lines(file);
    return entry->second;
  }

  std::string code_cell(const std::string& file, uint32_t line) {
    const std::vector<std::string>& lines = source_of(file);
    return fmt::format("<td>{}</td>", line - 1 < lines.size() ? as_html(without_tabs(lines[line - 1])) : "");
  }

  void add_excerpt(const SourceFrame& frame) {
    const size_t length = source_of(frame.file).size();
    if (frame.line == 0 || frame.line > length) return;
    html_ += "<div class=\"code\"><table>\n";
    for (uint32_t line = std::max(frame.line, kContext + 1) - kContext;
         line <= std::min<size_t>(frame.line + kContext, length); ++line)
      html_ += fmt::format("<tr{}><td>{}</td>{}</tr>\n", line == frame.line ? " class=\"marked\"" : "", line,
                           code_cell(frame.file, line));
    html_ += "</table></div>\n";
  }

  void add_call(const Json& call, std::string_view what) {
    if (call.is_null()) return;
    const SourceFrame frame =
        call["line"].is_null() ? SourceFrame{} : SourceFrame{call["file"], call["line"]};
    add("p", fmt::format("{} {}{}", what, call["name"].get<std::string>(),
                         frame.line != 0 ? fmt::format(" at {}:{}", frame.file, frame.line) : ""));
    add_excerpt(frame);
  }

  void add_finding(const Json& finding, std::string_view list) {
    html_ += fmt::format("<article class=\"{}\">\n", list);
    add("h3", fmt::format("{}: {}", finding.value("kind", finding.value("code", "")),
                          finding["message"].get<std::string>()));
    const std::string kernel =
        finding["kernel"].is_null() ? "" : " in the kernel " + kernel_in_words(finding["kernel"]);
    add("p", fmt::format("Met {}{}.", count_of(finding["count"], "time"), kernel));
    for (const ThreadPlace& place : places_in(finding)) {
      add("p", place_in_words(place));
      add_excerpt(own_frame_of(place));
    }
    add_call(finding["call"], "From");
    if (const Json& allocation = finding["allocation"]; !allocation.is_null()) {
      add_call(allocation["made"], "Allocated by");
      add_call(allocation["freed"], "Freed by");
    }
    if (!finding["advice"].is_null()) add("p", "Advice: " + finding["advice"].get<std::string>());
    html_ += "</article>\n";
  }

  static std::string count_cells(const Json& row) {
    const auto count = [&row](const char* name) { return row[name].get<uint64_t>(); };
    const auto cell = [](bool is_shown, uint64_t number, bool is_wasteful) {
      return is_shown ? fmt::format("<td{}>{}</td>", is_wasteful ? " class=\"wasteful\"" : "", number)
                      : "<td></td>";
    };
    const uint64_t moved = count("global_sectors") * kSectorBytes;
    return fmt::format("<td>{}</td><td>{:.1f}</td>", count("instructions"),
                       static_cast<double>(count("thread_instructions")) /
                           static_cast<double>(count("instructions"))) +
           cell(count("branches") != 0, count("divergent_branches"), count("divergent_branches") != 0) +
           cell(moved != 0, count("global_sectors"), false) +
           cell(moved != 0, moved, moved >= 2 * count("global_bytes")) +
           cell(moved != 0, count("global_bytes"), false) +
           cell(count("shared_requests") != 0, count("bank_conflicts"), count("bank_conflicts") != 0);
  }

  // Lines that did nothing are shown only near those that did.
  void add_profile(const std::string& kernel, const std::string& file,
                   const std::map<uint32_t, const Json*>& rows) {
    add("h3", fmt::format("{}, in {}", kernel_in_words(kernel), file.empty() ? "its PTX" : file));
    html_ +=
        "<div class=\"code\"><table "
        "class=\"profile\">\n<tr><th>Line</th><th>Instructions</th><th>Lanes</th><th>Divergent branches</th>"
        "<th>Sectors</th><th>Sector bytes</th><th>Asked bytes</th><th>Bank "
        "conflicts</th><th>Source</th></tr>\n";
    const uint32_t context = source_of(file).empty() ? 0 : kContext;
    uint64_t next = 1;
    for (const auto& [busy, unused] : rows) {
      const uint64_t last =
          std::max<uint64_t>(busy, std::min<uint64_t>(uint64_t{busy} + context, source_of(file).size()));
      for (next = std::max<uint64_t>(next, std::max(busy, context) - context); next <= last; ++next) {
        const auto line = static_cast<uint32_t>(next);
        const auto row = rows.find(line);
        html_ += fmt::format("<tr><td>{}</td>{}{}</tr>\n", line,
                             row != rows.end() ? count_cells(*row->second) : "<td colspan=\"7\"></td>",
                             code_cell(file, line));
      }
    }
    html_ += "</table></div>\n";
  }

  std::string html_;
  std::map<std::string, std::vector<std::string>> sources_;
};

}  // namespace

std::string make_findings_page(const Json& document) {
  constexpr std::string_view kMark = "CONTENT_GOES_HERE";
  std::string page(kFindingsFrame);
  return page.replace(page.find(kMark), kMark.size(), PageWriter().write(document));
}

}  // namespace kernspect
