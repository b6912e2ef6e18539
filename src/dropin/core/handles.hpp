// The objects of one kind that a program holds handles to. A handle is a number that is never given out
// twice, so one that is stale, or of another kind, is an error and not a crash.
#pragma once

#include <unordered_map>

#include "dropin/core/refusal.hpp"

namespace kernspect::dropin {

// Returns an unused handle. No object of the host lies at such an address, so a handle can be told from a
// host function.
inline Handle new_handle() {
  static uintptr_t last = uintptr_t{0x4b53} << 48;
  return reinterpret_cast<Handle>(last += 16);
}

// Requires: the call lock is held, and T has a member `handle`.
template <class T>
class Handles {
 public:
  explicit Handles(Status if_invalid = Status::ErrorInvalidResourceHandle) : if_invalid_(if_invalid) {}

  Handle add(std::shared_ptr<T> object) {
    Handle handle = object->handle = new_handle();
    objects_.emplace(handle, std::move(object));
    return handle;
  }

  std::shared_ptr<T> find(const void* handle) const {
    const auto found = objects_.find(handle);
    return found != objects_.end() ? found->second : nullptr;
  }

  std::shared_ptr<T> get(const void* handle) const {
    std::shared_ptr<T> object = find(handle);
    if (!object) refuse(if_invalid_);
    return object;
  }

  void remove(const void* handle) { objects_.erase(handle); }

  template <class Matches>
  void remove_if(const Matches& matches) {
    std::erase_if(objects_, [&matches](const auto& entry) { return matches(*entry.second); });
  }

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const auto& [handle, object] : objects_) visit(*object);
  }

 private:
  Status if_invalid_;
  std::unordered_map<const void*, std::shared_ptr<T>> objects_;
};

}  // namespace kernspect::dropin
