// A kernel may load addresses from a table, and so reach memory of the host's that is none of its arguments.
// A caller that knows its own arrays can say so when asked (LaunchControl::find_memory). What it gives is
// then on loan until the launch ends, and is checked as any other buffer is.
#pragma once

#include "exec/memory/address_space.hpp"
#include "model/launch_control.hpp"

namespace kernspect::exec {

// Safe to share between threads.
class FoundMemory {
 public:
  FoundMemory(const LaunchControl& control, AddressSpace& memory) : control_(control), memory_(memory) {}
  FoundMemory(const FoundMemory&) = delete;
  FoundMemory& operator=(const FoundMemory&) = delete;
  ~FoundMemory();

  // Asks the caller for the memory around `address`, and returns true if it has lent some. Memory that
  // overlaps one of `own` is not taken, since an access that has left a view, but not the array behind it, is
  // a plain overrun.
  bool ask_for(uint64_t address, std::span<const AllocationPtr> own = {});

 private:
  const LaunchControl& control_;
  AddressSpace& memory_;
  std::mutex mutex_;
  std::vector<HostRange> loans_;
};

}  // namespace kernspect::exec
