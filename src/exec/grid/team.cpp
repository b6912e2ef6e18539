#include "exec/grid/team.hpp"

#include <deque>
#include <system_error>
#include <thread>

#include "base/process.hpp"

namespace kernspect::exec {
namespace {

// A thread that has had no work for this long ends.
constexpr std::chrono::seconds kLongestIdle{5};

}  // namespace

// The idle threads of the process. The pool is never destroyed, so they may go on waiting while the program
// exits.
class Team::Pool {
 public:
  // A child of fork() has none of its parent's threads, so it leaves that pool alone and makes its own.
  static Pool& current() {
    static constinit ForkSafeMutex mutex;
    static Pool* pool = nullptr;
    const std::lock_guard lock(mutex);
    if (pool == nullptr || pool->generation_ != fork_generation()) pool = new Pool(pool);
    return *pool;
  }

  void invite(Team& team, unsigned helpers) {
    const std::lock_guard lock(mutex_);
    invitations_.insert(invitations_.end(), helpers, &team);
    try {
      for (; idle_ < invitations_.size(); ++idle_) {
        const BlockedSignals blocked;
        std::thread([this] { serve(); }).detach();
      }
    } catch (const std::system_error&) {
      // The threads that there are share the work.
    }
    for (unsigned i = 0; i < helpers; ++i) has_invitation_.notify_one();
  }

  void dismiss(Team& team) {
    std::unique_lock lock(mutex_);
    std::erase(invitations_, &team);
    team.has_ended_.wait(lock, [&team] { return team.working_ == 0; });
  }

 private:
  explicit Pool(const Pool* inherited) : inherited_(inherited) {}

  void serve() {
    std::unique_lock lock(mutex_);
    while (has_invitation_.wait_for(lock, kLongestIdle, [this] { return !invitations_.empty(); })) {
      Team& team = *invitations_.front();
      invitations_.pop_front();
      --idle_;
      ++team.working_;
      lock.unlock();
      team.work_();
      lock.lock();
      ++idle_;
      if (--team.working_ == 0) team.has_ended_.notify_one();
    }
    --idle_;
  }

  [[maybe_unused]] const Pool* inherited_;  // so that a leak checker can still reach it
  const uint32_t generation_ = fork_generation();
  std::mutex mutex_;
  std::condition_variable has_invitation_;
  std::deque<Team*> invitations_;
  size_t idle_ = 0;
};

Team::~Team() {
  if (pool_ != nullptr) pool_->dismiss(*this);
}

void Team::invite(unsigned helpers) {
  if (helpers == 0) return;
  pool_ = &Pool::current();
  pool_->invite(*this, helpers);
}

}  // namespace kernspect::exec
