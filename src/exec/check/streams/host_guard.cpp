#include "exec/check/streams/host_guard.hpp"

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>

#include "exec/check/streams/footprint.hpp"
#include "model/layout.hpp"

namespace kernspect::exec {
namespace {

int protection_of(HostGuard::Level level) {
  if (level == HostGuard::Level::Closed) return PROT_NONE;
  return level == HostGuard::Level::ReadOnly ? PROT_READ : PROT_READ | PROT_WRITE;
}

#if defined(__x86_64__)
constexpr bool kCanDescribeTouch = true;

HostGuard::Touch describe_touch(const siginfo_t& info, const ucontext_t& context) {
  constexpr greg_t kIsWrite = 2;
  return {reinterpret_cast<uintptr_t>(info.si_addr), (context.uc_mcontext.gregs[REG_ERR] & kIsWrite) != 0,
          reinterpret_cast<const void*>(context.uc_mcontext.gregs[REG_RIP])};
}
#else
constexpr bool kCanDescribeTouch = false;

HostGuard::Touch describe_touch(const siginfo_t&, const ucontext_t&) {
  return {};
}
#endif

}  // namespace

HostGuard& HostGuard::instance() {
  static HostGuard& guard = *new HostGuard;
  return guard;
}

AllocationPtr HostGuard::allocate(AddressSpace& space, Extent extent) {
  // The bytes to spare keep a small overrun out of the next mapping.
  constexpr uint64_t kSpare = 256;
  const uint64_t size = align_up(extent.size + kSpare, kMarkBytes);
  if (!kCanDescribeTouch || ::sysconf(_SC_PAGESIZE) != kMarkBytes) return nullptr;
  void* own = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (own == MAP_FAILED) return nullptr;
  void* alias = ::mremap(own, 0, size, MREMAP_MAYMOVE);
  if (alias == MAP_FAILED) {
    ::munmap(own, size);
    return nullptr;
  }
  extent.start = reinterpret_cast<uintptr_t>(own);
  {
    const std::lock_guard lock(mutex_);
    sizes_[extent.start] = size;
  }
  const std::shared_ptr<void> keeper(
      alias, [this, start = extent.start, size](void* bytes) { release(start, bytes, size); });
  return space.map(std::move(extent), static_cast<uint8_t*>(alias), keeper);
}

void HostGuard::release(uint64_t start, void* alias, uint64_t size) {
  const std::lock_guard lock(mutex_);
  sizes_.erase(start);
  levels_.erase(levels_.lower_bound(start), levels_.lower_bound(start + size));
  ::munmap(reinterpret_cast<void*>(start), size);
  ::munmap(alias, size);
}

bool HostGuard::is_in_use() const {
  const std::lock_guard lock(mutex_);
  return !sizes_.empty();
}

bool HostGuard::holds(uint64_t address) const {
  const std::lock_guard lock(mutex_);
  return holds_while_locked(address);
}

bool HostGuard::holds_while_locked(uint64_t address) const {
  const auto after = sizes_.upper_bound(address);
  return after != sizes_.begin() && address - std::prev(after)->first < std::prev(after)->second;
}

// Requires: the pages are in order. Neighbours that get one level share a system call.
void HostGuard::apply(const std::vector<std::pair<uint64_t, Level>>& changes) {
  for (size_t first = 0, end = 0; first < changes.size(); first = end) {
    const auto [page, level] = changes[first];
    if (!holds_while_locked(page)) {
      ++end;
      continue;
    }
    for (; end < changes.size() && changes[end] == std::pair(page + (end - first) * kMarkBytes, level) &&
           holds_while_locked(changes[end].first);
         ++end) {
      levels_[changes[end].first] = level;
      if (level == Level::Open) levels_.erase(changes[end].first);
    }
    if (::mprotect(reinterpret_cast<void*>(page), (end - first) * kMarkBytes, protection_of(level)) == 0)
      continue;
    // A process may have only so many mappings, and opening a whole one needs no more.
    const auto [start, size] = *std::prev(sizes_.upper_bound(page));
    ::mprotect(reinterpret_cast<void*>(start), size, protection_of(Level::Open));
  }
}

void HostGuard::protect(std::vector<uint64_t> pages, const std::function<Level(uint64_t)>& level_of) {
  std::ranges::sort(pages);
  const std::lock_guard lock(mutex_);
  std::vector<std::pair<uint64_t, Level>> changes;
  for (const uint64_t page : pages) {
    const auto now = levels_.find(page);
    if (const Level level = level_of(page); level > (now != levels_.end() ? now->second : Level::Open))
      changes.emplace_back(page, level);
  }
  if (!changes.empty()) take_signal();
  apply(changes);
}

void HostGuard::relax(const std::function<Level(uint64_t)>& level_of) {
  const std::lock_guard lock(mutex_);
  std::vector<std::pair<uint64_t, Level>> changes(levels_.begin(), levels_.end());
  std::erase_if(changes, [&level_of](std::pair<uint64_t, Level>& change) {
    return std::exchange(change.second, level_of(change.first)) <= change.second;
  });
  apply(changes);
}

// Test frameworks install handlers of their own again and again, so this is checked before each use.
void HostGuard::take_signal() {
  struct sigaction ours = {};
  ours.sa_sigaction = handle;
  ours.sa_flags = SA_SIGINFO;
  struct sigaction old = {};
  ::sigaction(SIGSEGV, &ours, &old);
  if (old.sa_sigaction != handle) previous_ = old;
}

// Gives up on a fault that is not ours. The instruction then faults again, and the program's own handler gets
// that, or the program ends.
void HostGuard::give_signal_back() {
  relax([](uint64_t) { return Level::Open; });
  const struct sigaction theirs = std::exchange(previous_, {});
  ::sigaction(SIGSEGV, &theirs, nullptr);
}

// Locks are safe here, since the signal comes from the program's own access to its memory, and none of our
// code touches that memory while it holds one of them.
void HostGuard::handle(int signal, siginfo_t* info, void* context) {
  const int error = errno;
  HostGuard& guard = instance();
  const Touch touch = describe_touch(*info, *static_cast<ucontext_t*>(context));
  const bool was_sent = info->si_code <= 0;
  const bool is_ours = !was_sent && guard.holds(touch.address);
  if (is_ours) guard.listener_(touch);
  const std::lock_guard lock(guard.mutex_);
  const uint64_t page = touch.address / kMarkBytes * kMarkBytes;
  if (is_ours) {
    guard.apply({{page, touch.writes || !guard.levels_.contains(page) ? Level::Open : Level::ReadOnly}});
  } else {
    guard.give_signal_back();
    if (was_sent) ::raise(signal);
  }
  errno = error;
}

}  // namespace kernspect::exec
