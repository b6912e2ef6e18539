// What the instructions of textures and surfaces share.
#pragma once

#include "exec/interpret/binder.hpp"

namespace kernspect::exec {

// What a modifier such as `.a2d` or `.cube` says.
struct Geometry {
  uint32_t axes = 1;  // of the coordinates, without the layer
  bool is_layered = false;
  bool is_cube = false;
};

Geometry take_geometry(Binder& in);

// Looks up the handles of an operation's lanes, which mostly all have the same.
class Handles {
 public:
  Handles(const Block& block, bool wants_surfaces) : block_(block), wants_surfaces_(wants_surfaces) {}

  // Returns the texture of `handle`. Throws a Fault unless that is a live handle of the right kind.
  const Texture& find(uint64_t handle, uint32_t lane);

 private:
  const Block& block_;
  bool wants_surfaces_;
  uint64_t handle_ = 0;
  std::shared_ptr<const Texture> texture_;
};

void bind_surface_access(Binder& in);

}  // namespace kernspect::exec
