// `suld`, `sust` and `sured`. With .b the first coordinate counts bytes, and with .p it counts texels.
#include <cstring>

#include "base/text.hpp"
#include "exec/interpret/atomic.hpp"
#include "exec/interpret/texture/texture.hpp"

namespace kernspect::exec {
namespace {

struct SurfaceAccess {
  enum Edge : uint8_t { Trap, Clamp, Zero };

  Geometry geometry;
  Edge edge = Trap;
  Access access = Access::Read;
  bool is_formatted = false;
  uint32_t element_size = 0;
  Update update = {};
  Update signed_update = {};  // for .p, which takes the sign from the surface

  // Returns the address of the access, or nothing if it lies outside the surface and is to be left out.
  std::optional<uint64_t> locate(const Op& op, const Block& block, uint32_t lane, const Texture& surface,
                                 uint32_t size) const {
    const auto coordinate = [&](size_t part) -> int64_t {
      return static_cast<int32_t>(value_of(op, block, access == Access::Read ? 1 : 0, lane, 1 + part));
    };
    std::array<int64_t, 3> index = {};
    for (size_t axis = 0; axis < geometry.axes; ++axis)
      index[axis] = coordinate(axis + (geometry.is_layered ? 1 : 0));
    if (geometry.is_layered) index[2] = static_cast<uint16_t>(coordinate(0));
    if (is_formatted) index[0] *= surface.format.size();
    if (index[0] % size != 0) {
      throw Fault{
          .kind = FindingKind::Misaligned,
          .lane = lane,
          .message = fmt::format("an access of {} to a surface has x = {}", count_of(size, "byte"), index[0]),
          .advice = "the x coordinate of a surface counts bytes, so multiply it by the size of the element"};
    }
    const TextureLevel& level = surface.levels[0];
    const uint64_t row_bytes = level.size[0] * surface.format.size();
    const std::array<uint64_t, 3> ends = {row_bytes / size * size, level.size[1], level.size[2]};
    std::array<uint64_t, 3> within = {};
    for (size_t axis = 0; axis < index.size(); ++axis) {
      const int64_t last = static_cast<int64_t>(ends[axis]) - (axis == 0 ? size : 1);
      within[axis] = static_cast<uint64_t>(std::max<int64_t>(std::min(index[axis], last), 0));
      if ((index[axis] >= 0 && index[axis] <= last) || (edge == Clamp && last >= 0)) continue;
      if (edge == Zero) return std::nullopt;
      throw Fault{
          FindingKind::OutOfBounds, lane,
          fmt::format("an access at ({}, {}, {}) is outside its surface, which has {} bytes by {} by {}",
                      index[0], index[1], index[2], row_bytes, ends[1], ends[2])};
    }
    return level.row_at(within[1], within[2]) + within[0];
  }

  void run(const Op& op, Block& block, uint32_t lane, const Texture& surface, NearbyAccesses& memory) const {
    size_t count = op.source->vector_size;
    if (is_formatted && access == Access::Write) {
      if (surface.format.channel_bytes != element_size || count < surface.format.channels)
        throw refusal_at_run(op, lane, "it would have to convert to the surface's format");
      count = surface.format.channels;
    }
    const auto size = static_cast<uint32_t>(count * element_size);
    const std::optional<uint64_t> address = locate(op, block, lane, surface, size);
    uint8_t* host = address ? memory.resolve(*address, size, update ? size : 1, lane) : nullptr;
    for (size_t i = 0; i < count; ++i) {
      uint64_t value = access == Access::Read ? 0 : value_of(op, block, 1, lane, i);
      if (access == Access::Read) {
        if (host != nullptr) std::memcpy(&value, host + i * element_size, element_size);
        block.registers.write(op.out[i], lane, value);
      } else if (host != nullptr && update) {
        const bool takes_sign = is_formatted && surface.format.kind == ChannelKind::Signed;
        update_range(takes_sign ? signed_update : update, size, {host, size},
                     reinterpret_cast<const uint8_t*>(&value), false);
      } else if (host != nullptr) {
        std::memcpy(host + i * element_size, &value, element_size);
      }
    }
  }
};

}  // namespace

void bind_surface_access(Binder& in) {
  const Opcode opcode = in.instruction.opcode;
  SurfaceAccess surface{.geometry = take_geometry(in),
                        .edge = static_cast<SurfaceAccess::Edge>(
                            in.require_one({Modifier::Trap, Modifier::Clamp, Modifier::Zero})),
                        .access = opcode == Opcode::Suld ? Access::Read : Access::Write,
                        .is_formatted = in.require_one({Modifier::B, Modifier::P}) == 1,
                        .element_size = bytes_of(in.instruction.type())};
  in.take(Modifier::Cv);
  if (opcode == Opcode::Sured) {
    surface.access = Access::Modify;
    Form again(in.instruction);
    surface.signed_update = take_update(again, surface.element_size == 8 ? Type::S64 : Type::S32);
    surface.update = take_update(in, in.instruction.type());
  }
  in.action.run = [surface](const Op& op, Block& block) {
    Handles handles(block, true);
    NearbyAccesses memory(block.memory, {Space::Global, surface.access});
    block.for_each_active([&](uint32_t lane) {
      surface.run(op, block, lane,
                  handles.find(value_of(op, block, surface.access == Access::Read ? 1 : 0, lane), lane),
                  memory);
    });
  };
}

}  // namespace kernspect::exec
