// All that a run has found, for people and for programs. The page and SARIF are made from the JSON document.
#pragma once

#include "base/json.hpp"
#include "model/finding.hpp"
#include "report/journal.hpp"

namespace kernspect {

// Returns the document `execution`. `exit_code` is that of a whole program.
Json execution_document(const Execution& execution, std::optional<int> exit_code = {});

// Adds the run's findings, its warnings, what was checked and the profile to the document of a command.
void add_execution(const Execution& execution, Json& document);

// Returns the entries that have not been shown yet, the profile, and lines that say what the run has proved.
std::string execution_in_words(const Execution& execution);

// Returns the text of a report for a file of that name: a page for .html, SARIF for .sarif, and otherwise
// JSON.
std::string format_report(const Json& document, const std::string& path);

std::string make_findings_page(const Json& document);
Json make_sarif(const Json& document);

// Returns the places of a finding, as they were before they became JSON.
std::vector<ThreadPlace> places_in(const Json& finding);

// Returns sentences that say how far the result holds, such as "This holds for every order of the threads, on
// these inputs.", and one for what was not checked.
std::vector<std::string> describe_reach(const Json& checks);

}  // namespace kernspect
