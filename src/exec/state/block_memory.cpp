#include "exec/state/block_memory.hpp"

#include <cstring>

#include "base/text.hpp"
#include "model/layout.hpp"

namespace kernspect::exec {
namespace {

using ptx::Space;

// The argument that points into the allocation at `start`, or "".
std::string find_argument(const Launch& launch, uint64_t start) {
  std::vector<std::string> names;
  for (const Parameter& parameter : launch.kernel.parameters) {
    for (uint32_t at = 0; at + sizeof(uint64_t) <= parameter.size; at += sizeof(uint64_t)) {
      uint64_t value = 0;
      std::memcpy(&value, launch.arguments.data() + parameter.offset.value_or(0) + at, sizeof value);
      const bool could_be_null = parameter.is_pointer.is(true) && !parameter.direction.is(Direction::Unused);
      if (start == 0 ? value != 0 || !could_be_null : nearest_start(value) != start) continue;
      const std::string name = fmt::format("`{}`", name_of(parameter));
      names.push_back(parameter.size == sizeof value ? name
                                                     : fmt::format("the pointer at byte {} of {}", at, name));
    }
  }
  return join(names, " or ");
}

uint64_t to_generic(Space space, uint64_t address) {
  // A small negative offset stays just before its window.
  const auto offset = static_cast<uint64_t>(int64_t{static_cast<int32_t>(address)});
  if (space == Space::Shared) return kSharedWindow + offset;
  return space == Space::Local ? kLocalWindow + offset : address;
}

}  // namespace

BlockMemory::BlockMemory(Launch& launch, const Registers& registers, uint32_t lanes)
    : launch_(launch),
      registers_(registers),
      shared_size_(launch.program.static_shared + launch.shape.dynamic_shared),
      local_stride_(align_up(launch.program.local_size, 16)),
      shared_(allocate_zeroed(shared_size_)),
      local_(allocate_zeroed(local_stride_ * lanes)) {}

void BlockMemory::start_block() {
  std::memset(shared_.get(), 0, shared_size_);
}

Window BlockMemory::find_allocation(Space space, uint64_t start, Access access) {
  const AddressSpace::Entry* entry = launch_.memory.find(start);
  if (entry == nullptr || !entry->is_live) return {};
  const Allocation& allocation = entry->allocation;
  if (access != Access::Read && allocation.is_read_only) return {};
  if (space == Space::Const && allocation.kind != Allocation::Kind::Constant) return {};
  if (launch_.control.uses != nullptr) {
    const std::lock_guard lock(launch_.mutex);
    BufferUse& use = (*launch_.control.uses)[start];
    use.was_read |= access != Access::Write;
    use.was_written |= access != Access::Read;
  }
  return {start, allocation.size, allocation.host};
}

Window BlockMemory::find(Space space, uint64_t address, Access access, uint32_t lane) {
  const uint64_t start = has_short_addresses(space) ? 0 : nearest_start(address);
  const bool is_generic = space == Space::Generic;
  if (space == Space::Shared || (is_generic && start == kSharedWindow)) {
    const bool is_reserved = static_cast<uint32_t>(address) - kReservedSharedStart < kReservedSharedBytes;
    return is_reserved ? Window{start + kReservedSharedStart, kReservedSharedBytes, reserved_.get()}
                       : Window{start, shared_size_, shared_.get()};
  }
  // A function's parameters are in its frame, and the kernel's have a window of their own.
  if (space == Space::Local || (is_generic && start == kLocalWindow) ||
      (space == Space::Param && start == 0)) {
    if (access == Access::Modify) return {};
    return {start, registers_.read(launch_.program.stack_top, lane), local(lane)};
  }
  if (start == kParameterWindow && (is_generic || space == Space::Param) && access == Access::Read) {
    return {start, launch_.arguments.size(), launch_.arguments.data()};
  }
  return find_allocation(space, start, access);
}

uint8_t* BlockMemory::resolve(Space space, uint64_t address, uint64_t size, uint64_t alignment, Access access,
                              uint32_t lane) {
  const Window window = find(space, address, access, lane);
  const uint64_t offset =
      (has_short_addresses(space) ? static_cast<uint32_t>(address) : address) - window.start;
  const bool is_inside = window.host != nullptr && offset <= window.size && size <= window.size - offset;
  if (is_inside && (offset & (alignment - 1)) == 0) return window.host + offset;
  throw explain(space, address, size, alignment, access, lane);
}

std::string BlockMemory::describe_place(Space space, uint64_t start) const {
  if (start == kSharedWindow) return "shared memory";
  if (start == kLocalWindow || (start == 0 && space == Space::Param)) return "the thread's local memory";
  if (start == kParameterWindow) return "the kernel's parameters";
  const AddressSpace::Entry* entry = launch_.memory.find(start);
  if (entry == nullptr) return "";
  if (!entry->allocation.name.empty()) return fmt::format("the variable `{}`", entry->allocation.name);
  if (std::string argument = find_argument(launch_, start); !argument.empty()) return argument;
  return entry->allocation.kind == Allocation::Kind::Heap ? "a block from malloc"
                                                          : "a buffer that is no argument";
}

Fault BlockMemory::explain(Space space, uint64_t address, uint64_t size, uint64_t alignment, Access access,
                           uint32_t lane) {
  constexpr std::array<std::string_view, 3> kVerbs = {"read", "write", "atomic update"};
  const std::string what =
      fmt::format("{} of {}", kVerbs[static_cast<size_t>(access)], count_of(size, "byte"));
  const uint64_t start = nearest_start(to_generic(space, address));
  const auto offset = static_cast<int64_t>(to_generic(space, address) - start);
  const std::string place = describe_place(space, start);
  if (place.empty() && start == 0) {
    const std::string culprit = find_argument(launch_, 0);
    return {FindingKind::BadAccess, lane,
            fmt::format("{} at {}, through a null pointer{}", what, offset,
                        culprit.empty() ? "" : fmt::format(" ({} is null)", culprit))};
  }
  if (place.empty())
    return {FindingKind::BadAccess, lane,
            fmt::format("{} at {:#x}, which is not the address of any buffer", what, address)};

  const AddressSpace::Entry* entry = launch_.memory.find(start);
  if (entry != nullptr && !entry->is_live)
    return {FindingKind::UseAfterFree, lane,
            fmt::format("{} at {} in {}, which has been freed", what, offset, place)};
  const Window window = find(space, address, Access::Read, lane);
  if (window.host == nullptr && (start != kParameterWindow || space == Space::Global)) {
    return {FindingKind::BadAccess, lane,
            fmt::format("{} at {} in {}, which is not in the {} state space", what, offset, place,
                        ptx::to_string(space))};
  }
  if (access == Access::Modify && start == kLocalWindow)
    return {FindingKind::BadAccess, lane,
            fmt::format("{} at {} in {}; only global and shared memory allow that", what, offset, place)};
  if (offset < 0)
    return {FindingKind::OutOfBounds, lane,
            fmt::format("{} at {}, before the start of {} ({})", what, offset, place,
                        count_of(window.size, "byte"))};
  if (static_cast<uint64_t>(offset) + size > window.size) {
    const std::string hint =
        start == kSharedWindow ? fmt::format(", of which {} are dynamic", launch_.shape.dynamic_shared) : "";
    return {FindingKind::OutOfBounds, lane,
            fmt::format("{} at {}, past the end of {} ({}{})", what, offset, place,
                        count_of(window.size, "byte"), hint)};
  }
  if (static_cast<uint64_t>(offset) % alignment != 0) {
    return {
        FindingKind::Misaligned, lane,
        fmt::format("misaligned {} at {} in {}; it needs a multiple of {}", what, offset, place, alignment)};
  }
  return {FindingKind::BadAccess, lane,
          fmt::format("{} at {} in {}, which is read-only", what, offset, place)};
}

}  // namespace kernspect::exec
