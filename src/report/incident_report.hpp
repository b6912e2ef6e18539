// An incident in words, and as JSON.
#pragma once

#include "model/incident.hpp"
#include "report/journal.hpp"

namespace kernspect {

// Words an incident for the journal. One that is suppressed gets no text.
JournalEntry describe_incident(const Incident& incident, bool is_suppressed);

JournalEntry describe_profiled_line(const ProfiledLine& line, const LineCounts& counts);

// Returns text such as "read by block (0,0,0), thread (1,0,0), at sum.cu:12".
std::string place_in_words(const ThreadPlace& place);

// Returns the kernel's C++ name if it has one, and otherwise its symbol.
std::string kernel_in_words(const std::string& symbol);

}  // namespace kernspect
