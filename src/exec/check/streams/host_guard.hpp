// Makes the host's accesses to pinned and managed memory visible, by protecting its pages.
//
// Such memory is mapped twice. The program has one mapping, and kernels and copies use the other, which is
// never protected. When the program touches a protected page, the signal's handler tells who is listening,
// lowers the protection, and lets the access go ahead. So only the first read and the first write of a page
// are seen.
#pragma once

#include <csignal>
#include <functional>
#include <map>
#include <mutex>

#include "exec/memory/address_space.hpp"

namespace kernspect::exec {

// Safe to share between threads.
class HostGuard {
 public:
  enum class Level : uint8_t { Open, ReadOnly, Closed };

  struct Touch {
    uint64_t address = 0;
    bool writes = false;
    const void* instruction = nullptr;
  };

  // A process has one, since it has one handler for each signal.
  static HostGuard& instance();

  // Allocates memory that is mapped twice. Returns null if the system cannot do that.
  AllocationPtr allocate(AddressSpace& space, Extent extent);

  bool is_in_use() const;
  bool holds(uint64_t address) const;

  // Requires: it is called once, before any page is protected.
  void on_touch(std::function<void(const Touch&)> listener) { listener_ = std::move(listener); }

  void protect(std::vector<uint64_t> pages, const std::function<Level(uint64_t page)>& level_of);

  // Lowers each protected page to its level, if that is lower.
  void relax(const std::function<Level(uint64_t page)>& level_of);

 private:
  static void handle(int signal, siginfo_t* info, void* context);

  bool holds_while_locked(uint64_t address) const;
  void take_signal();
  void give_signal_back();
  void apply(const std::vector<std::pair<uint64_t, Level>>& changes);
  void release(uint64_t start, void* alias, uint64_t size);

  mutable std::recursive_mutex mutex_;
  std::map<uint64_t, uint64_t> sizes_;  // by the start of each mapping
  std::map<uint64_t, Level> levels_;    // of the pages that are not open
  std::function<void(const Touch&)> listener_;
  struct sigaction previous_ = {};
};

}  // namespace kernspect::exec
