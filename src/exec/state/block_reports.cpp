// Adds the kernel, the block, the thread and the line to what an operation has found.
#include <cstdio>

#include "base/text.hpp"
#include "exec/state/block.hpp"
#include "exec/state/places.hpp"
#include "exec/state/special_registers.hpp"

namespace kernspect::exec {

std::string Block::describe_thread(uint32_t lane) const {
  return fmt::format("({})", to_string(position_in(launch.shape.block, lane)));
}

ThreadPlace Block::place_of(uint32_t lane, const Op& op) const {
  return place_in_grid(launch, op, number_, lane);
}

Diagnostic Block::locate(const Op& op, ErrorCode code) const {
  Diagnostic where =
      op.source != nullptr ? launch.module.diagnose(op.source->position, "", code) : Diagnostic{.code = code};
  where.place.file = launch.file;
  return where;
}

KernelError Block::report(const Fault& fault) const {
  Finding finding{fault.kind,   launch.kernel.name, fault.message, {place_of(fault.lane, *op_)},
                  fault.detail, fault.advice};
  for (const auto& [lane, op] : fault.others) finding.places.push_back(place_of(lane, *op));
  return {locate(*op_, fault.code), std::move(finding)};
}

KernelError Block::report_at(const Op& op, Finding finding) const {
  finding.kernel = launch.kernel.name;
  return {locate(op, ErrorCode::KernelFault), std::move(finding)};
}

void Block::note_vain_wait(const Op& op, uint32_t lane, const SharedPlace& place) {
  if (!vain_waits_.contains(place.offset))
    vain_waits_[place.offset] = {place_of(lane, op), &op, MemoryBarrier::at(place)};
}

void Block::report_tensor_leak() {
  const TensorMemory::Allocated& first = tensor_memory.allocations().begin()->second;
  blame(*first.op);
  throw Fault{
      .kind = FindingKind::Leak,
      .lane = first.thread,
      .message =
          fmt::format("the block exits without freeing these {} columns of tensor memory", first.columns),
      .advice = "free them with tcgen05.dealloc, or the next block on that multiprocessor cannot have them"};
}

KernelError Block::report_poller(FindingKind kind, std::string message,
                                 std::vector<ThreadPlace> others) const {
  others.insert(others.begin(), poller().place);
  return {locate(*poll_op_, ErrorCode::KernelFault),
          {kind, launch.kernel.name, std::move(message), std::move(others)}};
}

void Block::warn(const Stray& stray) {
  const std::lock_guard lock(launch.mutex);
  if (!launch.strayed_origins.insert(stray.origin).second) return;
  Diagnostic warning = report({std::nullopt, stray.lane, stray.message}).diagnostic();
  warning.severity = Severity::Warning;
  if (launch.control.warn) return launch.control.warn(std::move(warning));
  std::call_once(program.stray_access_told, [&] {
    std::fprintf(stderr, "kernspect: %s\n", printable_lines(to_string(warning)).c_str());
  });
}

}  // namespace kernspect::exec
