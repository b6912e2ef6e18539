#include "dropin/api/copy_forms.hpp"

#include "base/text.hpp"
#include "dropin/core/contexts.hpp"
#include "dropin/core/registry.hpp"
#include "dropin/core/transfer.hpp"

namespace kernspect::dropin::api {
namespace {

Box box_at(const PitchedPointer& base, const Extent3& position, const Extent3& size) {
  const bool has_rows = size.y > 1 || size.z > 1 || position.y != 0 || position.z != 0;
  const bool has_slices = size.z > 1 || position.z != 0;
  require(!has_rows || size.x == 0 || position.x + size.x <= base.pitch, Status::ErrorInvalidPitchValue);
  require(!has_slices || position.y + size.y <= base.height);
  const uint64_t slice_pitch = base.pitch * base.height;
  return {base.address + position.z * slice_pitch + position.y * base.pitch + position.x, base.pitch,
          slice_pitch};
}

PitchedPointer base_of(const DriverCopy3D::Side& side, const Extent3& size) {
  require(side.type >= DriverMemoryType::Host && side.type <= DriverMemoryType::Unified);
  if (side.type == DriverMemoryType::Array) return within_array(side.array, side.position, size);
  return {side.type == DriverMemoryType::Host ? side.host : side.device, side.pitch, 0, side.height};
}

CopyKind kind_between(DriverMemoryType from, DriverMemoryType to) {
  if (from == DriverMemoryType::Unified || to == DriverMemoryType::Unified) return CopyKind::Default;
  return static_cast<CopyKind>((from != DriverMemoryType::Host ? 2 : 0) +
                               (to != DriverMemoryType::Host ? 1 : 0));
}

// With an array, the runtime counts the width of a copy in its texels, and the position in that array too.
RuntimeCopy3D without_arrays(RuntimeCopy3D copy) {
  const uint32_t texel =
      array_for(copy.from_array != nullptr ? copy.from_array : copy.to_array).format.size();
  require(!__builtin_mul_overflow(copy.extent.x, texel, &copy.extent.x));
  const auto resolve = [&](Handle& array, Extent3& position, PitchedPointer& base) {
    if (array == nullptr) return;
    require(base.address == 0 && array_for(array).format.size() == texel &&
            !__builtin_mul_overflow(position.x, texel, &position.x));
    base = within_array(std::exchange(array, nullptr), position, copy.extent);
  };
  resolve(copy.from_array, copy.from_position, copy.from);
  resolve(copy.to_array, copy.to_position, copy.to);
  return copy;
}

// An offset may lead past the variable's end into another allocation, which a check of the address would
// miss.
Address within_symbol(const void* symbol, size_t size, size_t offset) {
  const DeviceRange range = registry().variable(symbol, working_context().handle);
  if (offset <= range.size && size <= range.size - offset) return range.address + offset;
  std::string name;
  for (const exec::AllocationPtr& found : gpu().memory.space().find(range.address)) name = found->name;
  refuse_access(FindingKind::OutOfBounds,
                fmt::format("a copy of {} at {}, past the end of the variable `{}` ({})",
                            count_of(size, "byte"), offset, name, count_of(range.size, "byte")));
}

}  // namespace

PitchedPointer within_array(Handle array, const Extent3& position, const Extent3& size) {
  const exec::TextureLevel& level = array_for(array).levels[0];
  const auto fits = [](size_t start, size_t length, size_t end) {
    return start <= end && length <= end - start;
  };
  if (fits(position.x, size.x, level.pitch) && fits(position.y, size.y, level.size[1]) &&
      fits(position.z, size.z, level.size[2]))
    return {level.address, level.pitch, level.size[0], level.size[1]};
  refuse_access(
      FindingKind::OutOfBounds,
      fmt::format(
          "a copy of {} bytes by {} by {} at ({}, {}, {}) leaves its array, which has {} bytes by {} by {}",
          size.x, size.y, size.z, position.x, position.y, position.z, level.pitch, level.size[1],
          level.size[2]));
}

CopyCommand flat_copy(Address to, Address from, size_t size, CopyKind kind) {
  return check_copy(gpu().memory, {{to}, {from}, {size, 1, 1}}, kind);
}

CopyCommand copy_of(const RuntimeCopy3D& parameters) {
  if (parameters.from_array != nullptr || parameters.to_array != nullptr)
    return copy_of(without_arrays(parameters));
  const Extent3& size = parameters.extent;
  return check_copy(gpu().memory,
                    {box_at(parameters.to, parameters.to_position, size),
                     box_at(parameters.from, parameters.from_position, size), size},
                    parameters.kind);
}

CopyCommand copy_of(const DriverCopy3D& parameters) {
  const auto& [from, to, size] = parameters;
  return copy_of(RuntimeCopy3D{nullptr, from.position, base_of(from, size), nullptr, to.position,
                               base_of(to, size), size, kind_between(from.type, to.type)});
}

CopyCommand copy_of(const DriverCopy2D& parameters) {
  const auto deepened = [](const DriverCopy2D::Side& side) {
    return DriverCopy3D::Side{{side.x, side.y, 0}, 0,       side.type,  side.host, side.device,
                              side.array,          nullptr, side.pitch, 0};
  };
  return copy_of(DriverCopy3D{
      deepened(parameters.from), deepened(parameters.to), {parameters.width, parameters.height, 1}});
}

CopyCommand copy_into_symbol(const void* symbol, Address from, size_t size, size_t offset, CopyKind kind) {
  require(kind != CopyKind::HostToHost && kind != CopyKind::DeviceToHost,
          Status::ErrorInvalidMemcpyDirection);
  return flat_copy(within_symbol(symbol, size, size != 0 ? offset : 0), from, size, kind);
}

CopyCommand copy_out_of_symbol(Address to, const void* symbol, size_t size, size_t offset, CopyKind kind) {
  require(kind != CopyKind::HostToHost && kind != CopyKind::HostToDevice,
          Status::ErrorInvalidMemcpyDirection);
  return flat_copy(to, within_symbol(symbol, size, size != 0 ? offset : 0), size, kind);
}

SetCommand set_of(const SetNodeParameters& parameters) {
  size_t width = 0;
  require(!__builtin_mul_overflow(parameters.width, parameters.element_size, &width));
  return check_set(gpu().memory, {{parameters.to, parameters.pitch},
                                  {width, parameters.height, 1},
                                  parameters.value,
                                  parameters.element_size});
}

}  // namespace kernspect::dropin::api
