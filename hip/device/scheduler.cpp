// Runs a grid on one hardware thread: block after block, and within a block each thread until it ends or
// must wait. A thread that ends hands its stack to the next, so a kernel with no barrier never switches.
//
// All state is global, so that a launch which has left to the host can be resumed.
#include "hip/device/scheduler.hpp"

struct Index {
  uint32_t x, y, z;
};

extern "C" {
Index __kernspect_thread_index, __kernspect_block_index, __kernspect_block_size, __kernspect_grid_size;
uintptr_t __kernspect_stack_limit;

void __kernspect_switch(uintptr_t* saved, uintptr_t context);
void __kernspect_begin(uintptr_t* saved, uintptr_t stack, void (*function)());
}

namespace kernspect::hip {
namespace {

// For the functions of the runtime and of the libraries, which do not check the stack.
constexpr uint32_t kStackMargin = 2048;
constexpr uint32_t kPollsPerTurn = 64;

struct SuspendedThread {
  uintptr_t context;
  uintptr_t stack_limit;
  Index index;
};

class Queue {
 public:
  bool is_empty() const { return first_ == end_; }
  uint32_t size() const { return end_ - first_; }
  void push(uint32_t thread) { threads_[end_++ % kMostThreads] = thread; }
  uint32_t pop() { return threads_[first_++ % kMostThreads]; }
  void clear() { first_ = end_; }

 private:
  uint16_t threads_[kMostThreads];
  uint32_t first_;
  uint32_t end_;
};

LaunchBlock* launch;
uintptr_t scheduler;
SuspendedThread threads[kMostThreads];
Queue ready, at_barrier;
uint32_t thread_count, started, ended, stacks_used, running, polls;
Index next_index;
uint32_t agreeing;
kernspect_detail::BarrierCounts last_barrier;

// False once it has gone all the way round.
bool advance(Index& index, const Index& size) {
  if (++index.x < size.x) return true;
  index.x = 0;
  if (++index.y < size.y) return true;
  index.y = 0;
  if (++index.z < size.z) return true;
  index.z = 0;
  return false;
}

// Threads that have ended count as having arrived.
void open_barrier_if_full() {
  if (at_barrier.is_empty() || at_barrier.size() + ended < thread_count) return;
  last_barrier = {at_barrier.size(), agreeing};
  agreeing = 0;
  while (!at_barrier.is_empty()) wake(at_barrier.pop());
  unpark_all_lanes();
}

void run_new_threads() {
  const auto entry = reinterpret_cast<void (*)(const char*)>(launch->entry);
  while (started < thread_count) {
    running = started++;
    __kernspect_thread_index = next_index;
    advance(next_index, __kernspect_block_size);
    entry(reinterpret_cast<const char*>(launch->arguments));
    ++ended;
    park_lane(running, true);
    open_barrier_if_full();
  }
  suspend();
}

void start_on_new_stack() {
  const auto bottom = static_cast<uintptr_t>(launch->stacks) + stacks_used++ * launch->stack_size;
  __kernspect_stack_limit = bottom + kStackMargin;
  __kernspect_begin(&scheduler, bottom + launch->stack_size, run_new_threads);
}

void resume(uint32_t thread) {
  running = thread;
  __kernspect_thread_index = threads[thread].index;
  __kernspect_stack_limit = threads[thread].stack_limit;
  __kernspect_switch(&scheduler, threads[thread].context);
}

void begin_block() {
  started = ended = stacks_used = 0;
  reset_warps(thread_count);
}

void begin_grid() {
  __kernspect_grid_size = {launch->grid[0], launch->grid[1], launch->grid[2]};
  __kernspect_block_size = {launch->block[0], launch->block[1], launch->block[2]};
  __kernspect_block_index = next_index = {};
  thread_count = launch->block[0] * launch->block[1] * launch->block[2];
  agreeing = 0;
  ready.clear();
  at_barrier.clear();
  begin_block();
}

void step() {
  if (started < thread_count) return start_on_new_stack();
  if (!ready.is_empty()) return resume(ready.pop());
  if (ended < thread_count) {
    launch->status = Status::Deadlock;
  } else if (advance(__kernspect_block_index, __kernspect_grid_size)) {
    begin_block();
  } else {
    launch->status = Status::Done;
  }
}

}  // namespace

LaunchBlock& current_launch() {
  return *launch;
}

uint32_t current_thread() {
  return running;
}

void suspend() {
  SuspendedThread& thread = threads[running];
  thread.index = __kernspect_thread_index;
  thread.stack_limit = __kernspect_stack_limit;
  __kernspect_switch(&thread.context, scheduler);
}

void wake(uint32_t thread) {
  ready.push(thread);
}

void leave_to_host(Status status) {
  launch->status = status;
  suspend();
}

void fail(Status status) {
  for (;;) leave_to_host(status);
}

extern "C" void __kernspect_run(LaunchBlock* block) {
  launch = block;
  const bool is_resumed = launch->status == Status::OutputFull;
  launch->status = Status::Running;
  is_resumed ? resume(running) : begin_grid();
  while (launch->status == Status::Running) step();
}

extern "C" kernspect_detail::BarrierCounts __kernspect_barrier(bool agrees) {
  agreeing += agrees;
  at_barrier.push(running);
  park_lane(running, false);
  open_barrier_if_full();
  suspend();
  return last_barrier;
}

extern "C" void __kernspect_poll() {
  if (++polls % kPollsPerTurn != 0) return;
  wake(running);
  suspend();
}

extern "C" void __kernspect_trap() {
  fail(Status::Trapped);
}

extern "C" void __kernspect_overflow() {
  fail(Status::StackOverflow);
}

extern "C" void __cxa_pure_virtual() {
  fail(Status::Trapped);
}

}  // namespace kernspect::hip
