#include "exec/memory/texture.hpp"

namespace kernspect::exec {

uint64_t TextureTable::add(Texture texture) {
  const std::lock_guard lock(mutex_);
  textures_[++last_handle_] = std::make_shared<const Texture>(std::move(texture));
  return last_handle_;
}

void TextureTable::remove(uint64_t handle) {
  const std::lock_guard lock(mutex_);
  textures_.erase(handle);
}

std::shared_ptr<const Texture> TextureTable::find(uint64_t handle) const {
  const std::lock_guard lock(mutex_);
  const auto found = textures_.find(handle);
  return found != textures_.end() ? found->second : nullptr;
}

}  // namespace kernspect::exec
