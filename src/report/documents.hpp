// The JSON documents of compat, size and diff, which every front end gives alike. docs/json.md lists their
// keys.
#pragma once

#include "report/compat.hpp"
#include "report/diff_files.hpp"
#include "report/inspection_json.hpp"
#include "report/size.hpp"

namespace kernspect {

// Each writes `head`, which is from start_document, and then the report's own keys.
void write_document(const Json& head, const CompatReport& report, const TextSink& write);
void write_document(Json head, const SizeReport& report, const TextSink& write);
void write_document(Json head, const Diff& diff, const TextSink& write);

// Compares two versions, each of which is a binary, a folder or a saved inspection. Throws unless both can be
// read whole, since a kernel that is missed would seem to have been added or removed.
Diff compare_files(const std::string& old_path, const std::string& new_path, const Config& config,
                   const std::shared_ptr<StatisticsCounter>& statistics);

}  // namespace kernspect
