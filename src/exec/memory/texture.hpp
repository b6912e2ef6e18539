// What the handle of a texture or a surface leads to. The texels themselves are in ordinary allocations, row
// by row, so a kernel that reaches an array which has been freed gets the usual fault.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <vector>

#include "base/process.hpp"

namespace kernspect::exec {

// These two are numbered as in CUDA's interfaces.
enum class ChannelKind : uint8_t { Signed, Unsigned, Float };
enum class AddressMode : uint8_t { Wrap, Clamp, Mirror, Border };

struct TexelFormat {
  ChannelKind kind = ChannelKind::Unsigned;
  uint32_t channel_bytes = 1;
  uint32_t channels = 1;

  uint32_t size() const { return channel_bytes * channels; }

  bool operator==(const TexelFormat&) const = default;
};

// One level of detail. Layers, and the faces of cubes, lie along the third axis.
struct TextureLevel {
  uint64_t address = 0;
  std::array<uint64_t, 3> size = {1, 1, 1};
  uint64_t pitch = 0;  // in bytes, from one row to the next

  uint64_t row_at(uint64_t y, uint64_t z) const { return address + (z * size[1] + y) * pitch; }
};

struct Texture {
  bool is_surface = false;
  TexelFormat format = {};
  std::vector<TextureLevel> levels = {};
  uint32_t axes = 1;  // without that of the layers
  bool is_layered = false;
  bool is_cube = false;
  bool is_linear_memory = false;  // which has no address mode, and gives zeros outside itself

  std::array<AddressMode, 3> modes = {};
  bool has_normalized_coordinates = false;
  bool filters = false;
  bool filters_levels = false;
  bool reads_as_fraction = false;  // Integers become floats between -1 or 0 and 1.
  bool is_srgb = false;
  std::array<float, 4> border = {};
  float level_bias = 0;
  float lowest_level = 0;
  float highest_level = 0;
};

// Safe to share between threads. No handle is 0, and none is given out twice.
class TextureTable {
 public:
  uint64_t add(Texture texture);
  void remove(uint64_t handle);

  // Returns null if `handle` names no texture.
  std::shared_ptr<const Texture> find(uint64_t handle) const;

 private:
  mutable ForkSafeMutex mutex_;
  std::map<uint64_t, std::shared_ptr<const Texture>> textures_;
  uint64_t last_handle_ = 0;
};

}  // namespace kernspect::exec
