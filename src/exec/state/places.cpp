#include "exec/state/places.hpp"

#include "exec/state/special_registers.hpp"

namespace kernspect::exec {
namespace {

// Returns the function that `op` is in, or null if it was moved out of that.
const Routine* routine_of(const Program& program, const Op& op) {
  if (&op < program.ops.data() || &op >= program.ops.data() + program.ops.size()) return nullptr;
  const Routine* found = nullptr;
  for (const auto& [index, routine] : program.routines) {
    if (routine.entry <= &op - program.ops.data() && (found == nullptr || routine.entry > found->entry))
      found = &routine;
  }
  return found;
}

std::optional<SourceFrame> frame_of(const ptx::Module& module, const ptx::SourceLine& line) {
  const auto file = module.source_files.find(line.file);
  if (line.line == 0 || file == module.source_files.end()) return std::nullopt;
  return SourceFrame{std::string(file->second), line.line};
}

}  // namespace

ThreadPlace place_in_code(const Launch& launch, const Op& op) {
  ThreadPlace place{.has_thread = false};
  if (op.source == nullptr) return place;
  place.ptx_line = op.source->position.line;
  const Routine* routine = routine_of(launch.program, op);
  for (const ptx::SourceLine* line = &op.source->source; line != nullptr;) {
    // Code with no line of its own takes that of its caller.
    if (std::optional<SourceFrame> frame = frame_of(launch.module, *line); frame && place.line == 0) {
      place.file = std::move(frame->file);
      place.line = frame->line;
    } else if (frame) {
      place.callers.push_back(std::move(*frame));
    }
    line =
        line->inlined && routine != nullptr ? &routine->body.inlined_calls[*line->inlined].caller : nullptr;
  }
  return place;
}

ThreadPlace place_in_grid(const Launch& launch, const Op& op, uint64_t block, uint32_t lane) {
  ThreadPlace place = place_in_code(launch, op);
  place.block = position_in(launch.shape.grid, block);
  place.thread = position_in(launch.shape.block, lane);
  place.has_thread = true;
  return place;
}

}  // namespace kernspect::exec
