// An incident in words, and as JSON.
#pragma once

#include "model/incident.hpp"
#include "report/journal.hpp"

namespace kernspect {

// One that is suppressed has no text.
JournalEntry describe_incident(const Incident& incident, bool is_suppressed);

JournalEntry describe_profiled_line(const ProfiledLine& line, const LineCounts& counts);

// "read by block (0,0,0), thread (1,0,0), at sum.cu:12".
std::string place_in_words(const ThreadPlace& place);

// Its C++ name, if it has one.
std::string kernel_in_words(const std::string& symbol);

}  // namespace kernspect
