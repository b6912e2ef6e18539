#include "exec/memory/allocation.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "exec/memory/addresses.hpp"

namespace kernspect::exec {

void require_room(uint64_t size, uint64_t in_use) {
  if (size <= value_of(Limit::DeviceBytes) && in_use <= value_of(Limit::DeviceBytes) - size) return;
  throw Error(ErrorCode::LimitExceeded, {}, "the CPU device has no room for {} more; {}", human_size(size),
              explain(Limit::DeviceBytes));
}

HostMemory allocate_zeroed(uint64_t size) {
  require_room(size, 0);
  auto* memory = size < kTebibyte ? static_cast<uint8_t*>(std::calloc(size + kCacheLineBytes, 1)) : nullptr;
  if (memory == nullptr)
    throw Error(ErrorCode::LimitExceeded, {}, "there is no room for {} of memory", human_size(size));
  const size_t padding = (0 - reinterpret_cast<uintptr_t>(memory)) % kCacheLineBytes;
  return {memory + padding, FreeMemory{padding}};
}

}  // namespace kernspect::exec
