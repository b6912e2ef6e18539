#include "exec/state/pointers.hpp"

#include <algorithm>
#include <cstring>

namespace kernspect::exec {
namespace {

// Returns the one of `found` that is exactly the passed buffer, or null. The same memory may be on loan
// twice, once to be read and once to be written.
AllocationPtr choose_passed(const std::vector<AllocationPtr>& found, uint64_t address,
                            const PassedBuffer& passed) {
  AllocationPtr chosen;
  for (const AllocationPtr& allocation : found) {
    if (allocation->start != address || allocation->size != passed.size) continue;
    if (!chosen || allocation->is_read_only == passed.is_read_only) chosen = allocation;
  }
  return chosen;
}

}  // namespace

Pointers::Pointers(const Program& program, const PackedArguments& arguments, const AddressSpace& memory)
    : program_(program) {
  pointers_.reserve(program.roots.size());
  for (const uint64_t root : program.roots) pointers_.push_back(follow(root, arguments, memory));
}

Pointers::Pointer Pointers::follow(uint64_t root, const PackedArguments& arguments,
                                   const AddressSpace& memory) {
  if (window_around(root) != kParameterWindow) return {memory.find(root), true};
  const uint64_t offset = root - kParameterWindow;
  uint64_t value = 0;
  if (offset > arguments.bytes.size() || arguments.bytes.size() - offset < sizeof value) return {};
  std::memcpy(&value, arguments.bytes.data() + offset, sizeof value);
  if (value == 0) return {.is_null = true};

  Pointer pointer{memory.find(value)};
  const auto passed = std::ranges::find(arguments.buffers, offset, &PassedBuffer::offset);
  if (passed != arguments.buffers.end()) {
    if (AllocationPtr own = choose_passed(pointer.allocations, value, *passed))
      return {{std::move(own)}, true, false, passed->view.has_gaps() ? Part{value, &*passed} : Part{}};
    for (const AllocationPtr& whole : pointer.allocations) {
      if (whole->holds(value, passed->size) && (passed->is_read_only || !whole->is_read_only))
        return {{whole}, true, false, {value, &*passed}};
    }
  }
  pointer.is_sure = std::ranges::count(pointer.allocations, value, &Extent::start) != 0;
  return pointer;
}

Reach Pointers::reach_of(uint32_t origin) const {
  const auto& [roots, has_wide_offset] = program_.origins[origin];
  Reach reach{.is_sure = !has_wide_offset};
  for (const uint64_t root : roots) {
    const Pointer& pointer =
        pointers_[std::ranges::lower_bound(program_.roots, root) - program_.roots.begin()];
    // This word is a number, so the wide part that is added to it may be the pointer.
    if (pointer.allocations.empty() && has_wide_offset) return {};
    reach.is_sure &= pointer.is_sure || pointer.is_null;
    reach.allocations.insert(reach.allocations.end(), pointer.allocations.begin(), pointer.allocations.end());
    reach.parts.resize(reach.allocations.size(), pointer.part);
  }
  return reach;
}

}  // namespace kernspect::exec
