// Many host threads on the drop-in at once, mainly for ThreadSanitizer. It calls our libraries as a program
// would, but needs no toolkit.
#include <gtest/gtest.h>

#include <numeric>
#include <thread>
#include <vector>

#include "dropin/abi/types.hpp"

using kernspect::dropin::Address;
using kernspect::dropin::CaptureMode;
using kernspect::dropin::CopyKind;
using kernspect::dropin::Handle;
using kernspect::dropin::HostFunction;
using kernspect::dropin::Size3;

// NOLINTBEGIN(readability-identifier-naming): CUDA names these
extern "C" {
int cuModuleLoadData(Handle*, const void*);
int cuModuleGetFunction(Handle*, Handle, const char*);
int cudaSetDevice(int);
int cudaMalloc(Address*, size_t);
int cudaMallocHost(uint32_t**, size_t);
int cudaMallocAsync(Address*, size_t, Handle);
int cudaFree(Address);
int cudaFreeHost(void*);
int cudaFreeAsync(Address, Handle);
int cudaMemcpyAsync(Address, Address, size_t, CopyKind, Handle);
int cudaMemsetAsync(Address, int, size_t, Handle);
int cudaStreamCreateWithFlags(Handle*, unsigned);
int cudaStreamDestroy(Handle);
int cudaStreamSynchronize(Handle);
int cudaStreamWaitEvent(Handle, Handle, unsigned);
int cudaEventCreate(Handle*);
int cudaEventRecord(Handle, Handle);
int cudaEventDestroy(Handle);
int cudaLaunchKernel(const void*, Size3, Size3, void**, size_t, Handle);
int cudaLaunchHostFunc(Handle, HostFunction, void*);
int cudaStreamBeginCapture(Handle, CaptureMode);
int cudaStreamEndCapture(Handle, Handle*);
int cudaGraphInstantiate(Handle*, Handle, uint64_t);
int cudaGraphLaunch(Handle, Handle);
int cudaGraphDestroy(Handle);
int cudaGraphExecDestroy(Handle);
}
// NOLINTEND(readability-identifier-naming)

namespace {

constexpr uint32_t kThreads = 8;
constexpr uint32_t kRounds = 40;
constexpr uint32_t kCount = 256;
constexpr size_t kBytes = kCount * sizeof(uint32_t);

constexpr const char* kAddToEach = R"(.version 8.0
.target sm_80
.address_size 64
.visible .entry add(.param .u64 cells, .param .u32 amount) {
  .reg .b32 %r<4>;
  .reg .b64 %rd<2>;
  ld.param.u64 %rd0, [cells];
  ld.param.u32 %r0, [amount];
  mov.u32 %r1, %ctaid.x;
  mov.u32 %r2, %tid.x;
  mad.lo.u32 %r1, %r1, 64, %r2;
  mad.wide.u32 %rd1, %r1, 4, %rd0;
  ld.global.u32 %r3, [%rd1];
  add.u32 %r3, %r3, %r0;
  st.global.u32 [%rd1], %r3;
  ret;
})";

// One host thread's stream and memory. Each round adds the thread's number to every cell three times.
class Worker {
 public:
  Worker(Handle kernel, uint32_t number) : kernel_(kernel), number_(number) {
    // Half of the streams are ordered against the legacy stream, which all threads use too.
    ok(cudaStreamCreateWithFlags(&stream_, number % 2));
    ok(cudaStreamCreateWithFlags(&capturing_, 1));
    ok(cudaMalloc(&cells_, kBytes));
    ok(cudaMallocHost(&pinned_, kBytes));
    ok(cudaMemsetAsync(cells_, 0, kBytes, stream_));
  }

  void run() {
    for (uint32_t round = 1; round <= kRounds; ++round) {
      add_through_scratch();
      add_in_legacy_stream();
      add_in_graph();
      ok(cudaMemcpyAsync(reinterpret_cast<Address>(pinned_), cells_, kBytes, CopyKind::DeviceToHost,
                         stream_));
      ok(cudaLaunchHostFunc(stream_, add_up, this));
      ok(cudaStreamSynchronize(stream_));
      ASSERT_EQ(sum_, 3 * round * number_ * kCount);
    }
    ok(cudaStreamDestroy(stream_));
    ok(cudaStreamDestroy(capturing_));
    ok(cudaFree(cells_));
    ok(cudaFreeHost(pinned_));
  }

 private:
  static void ok(int status) { EXPECT_EQ(status, 0); }

  static void add_up(void* data) {
    auto& self = *static_cast<Worker*>(data);
    self.sum_ = std::accumulate(self.pinned_, self.pinned_ + kCount, 0U);
  }

  void add(Address cells, Handle stream) {
    std::array<void*, 2> arguments = {&cells, &number_};
    ok(cudaLaunchKernel(kernel_, {kCount / 64, 1, 1}, {64, 1, 1}, arguments.data(), 0, stream));
  }

  static void order(Handle first, Handle second) {
    Handle event = nullptr;
    ok(cudaEventCreate(&event));
    ok(cudaEventRecord(event, first));
    ok(cudaStreamWaitEvent(second, event, 0));
    ok(cudaEventDestroy(event));
  }

  void add_through_scratch() {
    Address scratch = 0;
    ok(cudaMallocAsync(&scratch, kBytes, stream_));
    ok(cudaMemcpyAsync(scratch, cells_, kBytes, CopyKind::DeviceToDevice, stream_));
    add(scratch, stream_);
    ok(cudaMemcpyAsync(cells_, scratch, kBytes, CopyKind::DeviceToDevice, stream_));
    ok(cudaFreeAsync(scratch, stream_));
  }

  void add_in_legacy_stream() {
    order(stream_, nullptr);
    add(cells_, nullptr);
    order(nullptr, stream_);
  }

  void add_in_graph() {
    Handle graph = nullptr;
    Handle exec = nullptr;
    ok(cudaStreamBeginCapture(capturing_, CaptureMode::ThreadLocal));
    add(cells_, capturing_);
    ok(cudaStreamEndCapture(capturing_, &graph));
    ok(cudaGraphInstantiate(&exec, graph, 0));
    ok(cudaGraphLaunch(exec, stream_));
    ok(cudaGraphDestroy(graph));
    ok(cudaGraphExecDestroy(exec));
  }

  Handle kernel_;
  uint32_t number_;
  Handle stream_ = nullptr;
  Handle capturing_ = nullptr;
  Address cells_ = 0;
  uint32_t* pinned_ = nullptr;
  uint32_t sum_ = 0;
};

TEST(Dropin, EightThreadsWorkOnEightStreams) {
  Handle module = nullptr;
  Handle kernel = nullptr;
  ASSERT_EQ(cudaSetDevice(0), 0);
  ASSERT_EQ(cuModuleLoadData(&module, kAddToEach), 0);
  ASSERT_EQ(cuModuleGetFunction(&kernel, module, "add"), 0);
  std::vector<std::jthread> threads;
  for (uint32_t number = 1; number <= kThreads; ++number)
    threads.emplace_back([kernel, number] { Worker(kernel, number).run(); });
}

}  // namespace
