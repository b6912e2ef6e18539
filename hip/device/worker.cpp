// A worker's life: how it starts, which blocks are its own, and how it returns to the host.
//
// A worker that has filled its output must let the host take it, and Vortex can only start a program afresh.
// So all the work is done on a fiber, whose registers stay in memory while the device is stopped.
#include "hip/device/worker.hpp"

namespace kernspect::hip {
namespace {

using Entry = void (*)(const char* arguments);

// As __kernspect_switch leaves them on a stack.
struct SavedRegisters {
  uint64_t return_address;
  uint64_t thread_pointer;
  uint64_t others[24];
};

// Threads that never meet run one after another, on the worker's own stack.
void run_independent_threads() {
  const LaunchBlock& launch = current_launch();
  Worker& report = *current_worker().report;
  const Entry entry = *code_of<Entry>(current_build());
  const auto* indices = reinterpret_cast<const Index*>(launch.indices);
  ThreadContext& thread = current_thread();
  BlockContext block;
  set_up_block(block, 0);
  thread.block = &block;
  do {
    block.index = report.block;
    for (uint32_t number = report.first_thread; number < report.end_thread; ++number) {
      report.thread = thread.number = number;
      thread.index = &indices[number];
      entry(reinterpret_cast<const char*>(launch.arguments));
    }
  } while (advance_block(report.block));
}

template <uint32_t Number>
uintptr_t read_register() {
  uintptr_t value = 0;
  asm volatile("csrr %0, %1" : "=r"(value) : "i"(Number));
  return value;
}

// On RV32 the upper half is in a register of its own, and may change between the two reads.
template <uint32_t Number>
uint64_t read_counter() {
  if constexpr (sizeof(uintptr_t) == sizeof(uint64_t)) {
    return read_register<Number>();
  } else {
    for (;;) {
      const uint64_t upper = read_register<Number + 0x80>();
      const uint64_t lower = read_register<Number>();
      if (read_register<Number + 0x80>() == upper) return upper << 32 | lower;
    }
  }
}

void work() {
  if (current_build().segment_count != 0) {
    run_segments();
  } else if ((current_launch().traits & kThreadsMeet) != 0) {
    run_fibers();
  } else {
    run_independent_threads();
  }
  leave_to_host(Status::Done);
}

}  // namespace

uintptr_t new_fiber(uintptr_t stack_top, ThreadContext& thread, void (*function)()) {
  SavedRegisters* registers = reinterpret_cast<SavedRegisters*>(stack_top) - 1;
  registers->return_address = reinterpret_cast<uintptr_t>(function);
  registers->thread_pointer = reinterpret_cast<uintptr_t>(&thread);
  return reinterpret_cast<uintptr_t>(registers);
}

char* block_area(uint32_t slot) {
  const LaunchBlock& launch = current_launch();
  return reinterpret_cast<char*>(current_worker().report) + launch.blocks_offset + slot * launch.block_bytes;
}

void set_up_block(BlockContext& block, uint32_t slot) {
  const LaunchBlock& launch = current_launch();
  const BuildFacts& build = current_build();
  block.size = launch.block;
  block.grid_size = launch.grid;
  block.takes_further_steps = launch.takes_further_steps != 0;
  char* room = launch.local_bytes != 0 ? current_worker().local_memory : block_area(slot);
  block.shared = __builtin_align_up(room, build.shared_alignment);
  block.dynamic_shared = block.shared + build.shared_bytes;
}

bool advance_block(Index& index) {
  const LaunchBlock& launch = current_launch();
  index.x += launch.block_step;
  if (index.x < launch.grid.x) return true;
  index.y += index.x / launch.grid.x;
  index.x %= launch.grid.x;
  index.z += index.y / launch.grid.y;
  index.y %= launch.grid.y;
  return index.z < launch.grid.z;
}

void leave_to_host(Status status) {
  WorkerContext& worker = current_worker();
  worker.report->status = status;
  __kernspect_switch(&worker.paused_registers, worker.host_registers);
}

void fail(Status status) {
  WorkerContext& worker = current_worker();
  worker.report->thread = current_thread().number;
  if (worker.holds_lock) __kernspect_unlock();
  for (;;) leave_to_host(status);
}

// start.S calls this on one lane of each worker, with `tp` set.
extern "C" void __kernspect_run(LaunchBlock* launch, Worker* report, char* local_memory, bool is_on_vortex) {
  auto& worker = reinterpret_cast<WorkerContext&>(current_thread());
  report->output_size = 0;
  if (report->status == Status::Starting) {
    const uintptr_t top = reinterpret_cast<uintptr_t>(report) + launch->worker_bytes - kEntryStackBytes;
    worker.own.thread.stack_limit = top - launch->stack_size + kStackMargin;
    worker.own.thread.worker = &worker;
    worker.own.thread.number = kUnknownThread;
    worker.launch = launch;
    worker.report = report;
    worker.local_memory = local_memory;
    worker.holds_lock = false;
    worker.is_on_vortex = is_on_vortex;
    worker.paused_registers = new_fiber(top, worker.own.thread, work);
  } else if (report->status != Status::OutputFull) {
    return;
  }
  report->status = Status::Running;
  __kernspect_switch(&worker.host_registers, worker.paused_registers);
}

// The lock is made of swaps, because simx keeps one reservation for a whole core, which makes `lr` and `sc`
// unsafe between warps. A lone worker skips it, and so needs no atomic instruction at all.
extern "C" void __kernspect_lock() {
  WorkerContext& worker = current_worker();
  if (worker.launch->worker_count == 1) return;
  while (__atomic_exchange_n(&worker.launch->lock, 1, __ATOMIC_ACQUIRE) != 0) {
  }
  worker.holds_lock = true;
}

extern "C" void __kernspect_unlock() {
  WorkerContext& worker = current_worker();
  if (!worker.holds_lock) return;
  worker.holds_lock = false;
  __atomic_store_n(&worker.launch->lock, 0, __ATOMIC_RELEASE);
}

// Vortex has only the machine's counter of cycles, and qemu lets a program read only the user's.
extern "C" uint64_t __kernspect_clock() {
  return current_worker().is_on_vortex ? read_counter<0xB00>() : read_counter<0xC00>();
}

extern "C" void __kernspect_trap() {
  fail(Status::Trapped);
}

extern "C" void __kernspect_overflow() {
  fail(Status::StackOverflow);
}

extern "C" void __kernspect_fail_mask() {
  fail(Status::LaneNotInMask);
}

extern "C" void __cxa_pure_virtual() {
  fail(Status::Trapped);
}

}  // namespace kernspect::hip
