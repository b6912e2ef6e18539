#include "dropin/core/transfer.hpp"

#include <cstring>

#include "dropin/core/checks.hpp"
#include "dropin/core/reporter.hpp"

namespace kernspect::dropin {
namespace {

constexpr std::string_view kCopyTo = "a copy writes";
constexpr std::string_view kCopyFrom = "a copy reads";
constexpr std::string_view kSet = "a set writes";

bool is_empty(const Extent3& size) {
  return size.x == 0 || size.y == 0 || size.z == 0;
}

void check_pitches(const Box& box, const Extent3& size) {
  require(size.y == 1 || box.row_pitch >= size.x, Status::ErrorInvalidPitchValue);
  require(size.z == 1 || box.slice_pitch >= box.span({size.x, size.y, 1}));
}

void check_side(const Memory& memory, Box& box, const Extent3& size, bool is_said_device, bool writes) {
  const std::string_view what = writes ? kCopyTo : kCopyFrom;
  box.is_pageable = !is_said_device && memory.type_of(box.address) == MemoryType::Unregistered;
  // No host puts memory this low.
  constexpr Address kNearNull = 4096;
  if (!box.is_pageable || box.address < kNearNull) memory.check(box.address, box.span(size), writes, what);
  require(box.span(size) < exec::kTebibyte);
}

HeldBytes hold_box(const Memory& memory, const Box& box, const Extent3& size, bool writes,
                   std::string_view what) {
  if (box.is_pageable) return {nullptr, reinterpret_cast<uint8_t*>(box.address)};
  return memory.hold(box.address, box.span(size), writes, what);
}

void copy_rows(uint8_t* to, const uint8_t* from, const CopyCommand& copy) {
  for (size_t z = 0; z < copy.size.z; ++z) {
    for (size_t y = 0; y < copy.size.y; ++y) {
      std::memmove(to + z * copy.to.slice_pitch + y * copy.to.row_pitch,
                   from + z * copy.from.slice_pitch + y * copy.from.row_pitch, copy.size.x);
    }
  }
}

void set_row(uint8_t* row, const SetCommand& set) {
  if (set.element_size == 1) {
    std::memset(row, static_cast<uint8_t>(set.value), set.size.x);
  } else if (set.element_size == 2) {
    std::fill_n(reinterpret_cast<uint16_t*>(row), set.size.x / 2, static_cast<uint16_t>(set.value));
  } else {
    std::fill_n(reinterpret_cast<uint32_t*>(row), set.size.x / 4, set.value);
  }
}

}  // namespace

uint64_t Box::span(const Extent3& size) const {
  using Wide = unsigned __int128;
  const Wide rows = Wide{size.y - 1} * row_pitch;
  const Wide slices = Wide{size.z - 1} * slice_pitch;
  if (rows > UINT64_MAX || slices > UINT64_MAX) return UINT64_MAX;
  return static_cast<uint64_t>(std::min<Wide>(slices + rows + size.x, UINT64_MAX));
}

CopyCommand check_copy(const Memory& memory, CopyCommand copy, CopyKind kind) {
  using enum CopyKind;
  require(is_empty(copy.size) || (kind >= HostToHost && kind <= Default),
          Status::ErrorInvalidMemcpyDirection);
  copy.kind = kind;
  copy.site = site_for_races();
  if (is_empty(copy.size)) return copy;
  check_pitches(copy.to, copy.size);
  check_pitches(copy.from, copy.size);
  const bool is_to_device = kind == HostToDevice || kind == DeviceToDevice;
  const bool is_from_device = kind == DeviceToHost || kind == DeviceToDevice;
  check_side(memory, copy.to, copy.size, is_to_device, true);
  check_side(memory, copy.from, copy.size, is_from_device, false);
  const auto is_misnamed = [&](const Box& box, bool is_said_device) {
    return kind != Default && !is_said_device && memory.type_of(box.address) == MemoryType::Device;
  };
  if (is_misnamed(copy.to, is_to_device) || is_misnamed(copy.from, is_from_device)) {
    Incident incident =
        warning("a copy's direction calls the device's memory the host's, which CUDA leaves undefined");
    incident.call = CallSite::here().describe();
    reporter().report(incident);
  }
  return copy;
}

SetCommand check_set(const Memory& memory, SetCommand set) {
  set.site = site_for_races();
  require(set.element_size == 1 || set.element_size == 2 || set.element_size == 4);
  if (is_empty(set.size)) return set;
  require(set.size.y == 1 || (set.to.row_pitch >= set.size.x && set.to.row_pitch % set.element_size == 0));
  check_pitches(set.to, set.size);
  memory.check(set.to.address, set.to.span(set.size), true, kSet);
  require(set.to.address % set.element_size == 0);
  return set;
}

CopyCommand staged(const CopyCommand& copy) {
  const std::shared_ptr<uint8_t> bytes = exec::allocate_zeroed(copy.size.x * copy.size.y * copy.size.z);
  const Box packed{reinterpret_cast<Address>(bytes.get()), copy.size.x, copy.size.x * copy.size.y, true};
  copy_rows(bytes.get(), reinterpret_cast<const uint8_t*>(copy.from.address), {packed, copy.from, copy.size});
  return {copy.to, packed, copy.size, bytes, copy.kind, copy.site};
}

void perform_copy(const Memory& memory, const CopyCommand& copy) {
  if (is_empty(copy.size)) return;
  const HeldBytes to = hold_box(memory, copy.to, copy.size, true, kCopyTo);
  const HeldBytes from = hold_box(memory, copy.from, copy.size, false, kCopyFrom);
  note_copy(copy, to, from);
  copy_rows(to.bytes, from.bytes, copy);
}

void perform_set(const Memory& memory, const SetCommand& set) {
  if (is_empty(set.size)) return;
  const HeldBytes to = hold_box(memory, set.to, set.size, true, kSet);
  note_set(set, to);
  for (size_t z = 0; z < set.size.z; ++z) {
    for (size_t y = 0; y < set.size.y; ++y)
      set_row(to.bytes + z * set.to.slice_pitch + y * set.to.row_pitch, set);
  }
}

}  // namespace kernspect::dropin
