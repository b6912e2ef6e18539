// An incident in words, and as JSON.
#pragma once

#include "model/incident.hpp"
#include "report/journal.hpp"

namespace kernspect {

JournalEntry describe_incident(const Incident& incident);

// The document `execution`. Entries with one key are counted, and listed once.
std::string execution_document(std::span<const CountedEntry> entries, const JournalHeader& header,
                               int exit_code);

}  // namespace kernspect
