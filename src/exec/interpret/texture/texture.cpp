// `tex`, `tld4`, and the queries of textures and surfaces.
#include "exec/interpret/texture/texture.hpp"

#include "exec/interpret/texture/sampler.hpp"

namespace kernspect::exec {
namespace {

struct Lookup {
  enum Level : uint8_t { Base, Given, FromGradients };

  Geometry geometry;
  Level level = Base;
  bool has_whole_coordinates = false;
  std::optional<size_t> gathered_channel;
  size_t offsets = 0;  // the number of that operand, or 0

  void run(const Op& op, Block& block) const {
    Handles handles(block, false);
    NearbyAccesses memory(block.memory, {Space::Global, Access::Read});
    block.for_each_active([&](uint32_t lane) {
      const Texture& texture = handles.find(value_of(op, block, 1, lane), lane);
      if (geometry.is_cube != texture.is_cube) {
        throw Fault{FindingKind::BadAccess, lane,
                    fmt::format("'{}' reads a texture that is {} cube map", op.source->text,
                                texture.is_cube ? "a" : "no")};
      }
      write_results(op, block, lane, look_up(op, block, lane, texture, Sampler(texture, memory, lane)));
    });
  }

  Texel look_up(const Op& op, const Block& block, uint32_t lane, const Texture& texture,
                const Sampler& sampler) const {
    const auto word = [&](size_t operand, size_t part) {
      return static_cast<uint32_t>(value_of(op, block, operand, lane, part));
    };
    const size_t first = geometry.is_layered ? 2 : 1;
    SamplePoint point{.layer = geometry.is_layered ? word(1, 1) : 0};
    std::array<int64_t, 3> index = {};
    for (size_t axis = 0; axis < geometry.axes; ++axis) {
      if (offsets != 0) point.offset[axis] = static_cast<int32_t>(word(offsets, axis));
      point.position[axis] = std::bit_cast<float>(word(1, first + axis));
      index[axis] = int64_t{static_cast<int32_t>(word(1, first + axis))} + point.offset[axis];
    }
    if (has_whole_coordinates)
      return sampler.fetch(index, point.layer,
                           level == Given ? static_cast<float>(static_cast<int32_t>(word(2, 0))) : 0);
    if (geometry.is_cube) point = point_on_cube(texture, point);
    if (gathered_channel) return sampler.gather(point, *gathered_channel);
    if (level == Base) return sampler.sample(point, std::nullopt);
    if (level == Given) return sampler.sample(point, std::bit_cast<float>(word(2, 0)));

    if (geometry.is_cube && texture.levels.size() > 1)
      throw refusal_at_run(op, lane, "it takes the level of a cube map from gradients");
    std::array<std::array<float, 3>, 2> steps = {};
    for (size_t i = 0; i < steps.size(); ++i) {
      for (size_t axis = 0; axis < std::min(geometry.axes, texture.axes); ++axis)
        steps[i][axis] =
            std::bit_cast<float>(word(2 + i, axis)) * static_cast<float>(texture.levels[0].size[axis]);
    }
    return sampler.sample(point, level_for_gradients(steps[0], steps[1]));
  }

  // A last result, if there is one, says that the texels are in memory.
  static void write_results(const Op& op, Block& block, uint32_t lane, Texel texel) {
    const Type type = op.source->type();
    if (type == Type::F16 || type == Type::F16x2) {
      for (uint32_t& channel : texel)
        channel = static_cast<uint32_t>(kF16.encode(std::bit_cast<float>(channel)));
    }
    if (type == Type::F16x2) texel = {texel[0] | texel[1] << 16, texel[2] | texel[3] << 16};
    for (size_t i = 0; i < op.out.size(); ++i)
      block.registers.write(op.out[i], lane, i < op.source->vector_size ? texel[i] : 1);
  }
};

void bind_lookup(Binder& in) {
  Lookup lookup{.geometry = take_geometry(in), .has_whole_coordinates = in.instruction.types[1] == Type::S32};
  lookup.level =
      static_cast<Lookup::Level>(in.take_one({Modifier::Base, Modifier::Level, Modifier::Grad}).value_or(0));
  if (in.instruction.opcode == Opcode::Tld4)
    lookup.gathered_channel = in.require_one({Modifier::R, Modifier::G, Modifier::B, Modifier::A});
  if (in.operand(1).elements.size() != 2) throw Unsupported{"it has a sampler of its own"};
  size_t next = size_t{2} + lookup.level;
  if (next < in.operand_count() && in.operand(next).is(OperandKind::Vector)) lookup.offsets = next++;
  if (next < in.operand_count()) throw Unsupported{"it compares depths"};
  in.action.run = [lookup](const Op& op, Block& block) { lookup.run(op, block); };
}

uint64_t answer(const Texture& texture, Modifier question, uint64_t level) {
  const auto& size = texture.levels[std::min<uint64_t>(level, texture.levels.size() - 1)].size;
  switch (question) {
    case Modifier::Width: return size[0];
    case Modifier::Height: return size[1];
    case Modifier::Depth: return texture.axes == 3 || texture.is_layered ? size[2] : 0;
    case Modifier::ArraySize: return texture.is_layered ? size[2] / (texture.is_cube ? 6 : 1) : 0;
    case Modifier::NumMipmapLevels: return texture.levels.size();
    default: return texture.has_normalized_coordinates ? 1 : 0;
  }
}

void bind_texture_query(Binder& in) {
  using enum Modifier;
  const std::initializer_list<Modifier> questions = {Width,     Height,          Depth,
                                                     ArraySize, NumMipmapLevels, NormalizedCoords};
  const std::optional<size_t> choice = in.take_one(questions);
  if (!choice) throw Unsupported{"it asks for what only NVIDIA's driver defines"};
  in.use_each_lane([question = std::data(questions)[*choice], has_level = in.take(Level)](
                       const Op& op, Block& block, uint32_t lane) {
    Handles handles(block, op.source->opcode == Opcode::Suq);
    const Texture& texture = handles.find(value_of(op, block, 1, lane), lane);
    block.registers.write(op.out[0], lane,
                          answer(texture, question, has_level ? value_of(op, block, 2, lane) : 0));
  });
}

// Answers no for every handle. The instruction knows only the texture variables that CUDA 12 removed, and no
// texture object is one of those.
void test_handle(const Op& op, Block& block, uint32_t lane) {
  block.registers.write(op.out[0], lane, 0);
}

}  // namespace

Geometry take_geometry(Binder& in) {
  using enum Modifier;
  constexpr std::array<Geometry, 7> kGeometries = {
      {{1}, {2}, {3}, {1, true}, {2, true}, {3, false, true}, {3, true, true}}};
  const std::optional<size_t> choice = in.take_one({Dim1d, Dim2d, Dim3d, A1d, A2d, Cube, Acube});
  if (!choice) throw Unsupported{"CUDA has no textures with several samples"};
  return kGeometries.at(*choice);
}

const Texture& Handles::find(uint64_t handle, uint32_t lane) {
  if (std::exchange(handle_, handle) != handle) texture_ = block_.launch.memory.textures.find(handle);
  if (texture_ && texture_->is_surface == wants_surfaces_) return *texture_;
  throw Fault{FindingKind::BadAccess, lane,
              fmt::format("{:#x} is no {} object, or it has been destroyed", handle,
                          wants_surfaces_ ? "surface" : "texture")};
}

void bind_texture(Binder& in) {
  switch (in.instruction.opcode) {
    case Opcode::Tex:
    case Opcode::Tld4: return bind_lookup(in);
    case Opcode::Txq:
    case Opcode::Suq: return bind_texture_query(in);
    case Opcode::Istypep: return in.use_each_lane(test_handle);
    default: return bind_surface_access(in);
  }
}

}  // namespace kernspect::exec
