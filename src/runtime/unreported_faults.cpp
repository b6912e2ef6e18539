#include "runtime/unreported_faults.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <set>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace kernspect {
namespace {

void note_released_stream(const std::exception_ptr& fault) {
  try {
    std::rethrow_exception(fault);
  } catch (Error& error) {
    error.add_note("This is from an earlier launch, on a stream that was released without a wait.");
  } catch (const std::exception&) {
    // It has no message that could be added to.
  }
}

}  // namespace

// Every list that exists, since a program need not release its handles before it exits.
struct UnreportedFaults::Registry {
  std::mutex mutex;
  std::set<UnreportedFaults*> lists;
  pid_t process = ::getpid();
};

UnreportedFaults::Registry& UnreportedFaults::registry() {
  // Never destroyed, since a static handle of the program's may be released after it would be.
  static Registry& instance = *[] {
    run_at_exit([] {
      // A child of fork() has only a copy of its parent's faults, and perhaps of a lock that is held.
      if (::getpid() != registry().process) return;
      const std::lock_guard lock(registry().mutex);
      for (UnreportedFaults* list : registry().lists) list->print();
    });
    return new Registry;
  }();
  return instance;
}

UnreportedFaults::UnreportedFaults() {
  const std::lock_guard lock(registry().mutex);
  registry().lists.insert(this);
}

UnreportedFaults::~UnreportedFaults() {
  print();
  const std::lock_guard lock(registry().mutex);
  registry().lists.erase(this);
}

bool UnreportedFaults::empty() const {
  const std::lock_guard lock(mutex_);
  return faults_.empty();
}

void UnreportedFaults::add(std::exception_ptr fault) {
  const std::lock_guard lock(mutex_);
  faults_.push_back(std::move(fault));
}

void UnreportedFaults::throw_next() {
  const std::lock_guard lock(mutex_);
  if (faults_.empty()) return;
  const std::exception_ptr oldest = std::move(faults_.front());
  faults_.pop_front();
  std::rethrow_exception(oldest);
}

void UnreportedFaults::move_to(UnreportedFaults& heir) {
  const std::scoped_lock lock(mutex_, heir.mutex_);
  for (const std::exception_ptr& fault : faults_) note_released_stream(fault);
  heir.faults_.splice(heir.faults_.end(), faults_);
}

void UnreportedFaults::print() {
  while (!empty()) {
    try {
      throw_next();
    } catch (const std::exception& error) {
      std::fprintf(stderr, "kernspect: a launch failed, and nothing waited for it: %s\n",
                   printable_lines(error.what()).c_str());
    }
  }
}

}  // namespace kernspect
