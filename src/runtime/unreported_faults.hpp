// A launch on a stream fails after its call has returned, and the next wait for that stream reports it. But a
// program may release the stream, or exit, with no wait at all, and would then take garbage for a result. So
// no fault is dropped: one that outlives its stream goes to the device's next wait, and one that nothing has
// asked for by the time the device closes, or the program exits, is printed on standard error.
#pragma once

#include <exception>
#include <list>

#include "base/process.hpp"

namespace kernspect {

// Safe to share between threads.
class UnreportedFaults {
 public:
  UnreportedFaults();
  UnreportedFaults(const UnreportedFaults&) = delete;
  UnreportedFaults& operator=(const UnreportedFaults&) = delete;

  // Prints those that are left.
  ~UnreportedFaults();

  bool empty() const;
  void add(std::exception_ptr fault);

  // Throws the oldest, if there is one, and forgets it.
  void throw_next();

  // Hands the faults of a stream that is being released to `heir`, with a note on each that says so.
  void move_to(UnreportedFaults& heir);

 private:
  struct Registry;

  static Registry& registry();
  void print();

  mutable ForkSafeMutex mutex_;
  std::list<std::exception_ptr> faults_;
};

}  // namespace kernspect
