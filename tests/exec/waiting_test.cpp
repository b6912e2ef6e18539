// Blocks that wait for each other, or for the host, and waits that can never end.
#include <future>
#include <thread>

#include "support.hpp"

namespace kernspect::exec {
namespace {

using testing::AllOf;
using testing::Each;
using testing::HasSubstr;

class Waiting : public ExecTest {
 protected:
  std::string run_on_words(const std::string& body) { return run(body, {Loan::of<uint32_t>(words)}); }

  std::array<uint32_t, 1024> words = {};
};

INSTANTIATE_TEST_SUITE_P(All, Waiting, tiers_and_workers());

// Atomics on the word are what ThreadSanitizer can follow.
const std::string kWaitForFlag = "W: atom.global.or.b32 %r, [%a], 0; setp.eq.u32 %if, %r, 0; @%if bra W;";

// Thread 0 of each block counts itself in, and waits until `total` have.
std::string grid_barrier(const std::string& label, int total) {
  return fmt::format(
      "bar.sync 0; setp.ne.u32 %if, %t, 0; @%if bra {0}_END; red.global.add.u32 [%a], 1;"
      "{0}: atom.global.or.b32 %r, [%a], 0; setp.lt.u32 %if, %r, {1}; @%if bra {0}; {0}_END: bar.sync 0;",
      label, total);
}

TEST_P(Waiting, EveryBlockKeepsItsRegistersAndSharedMemoryAcrossBarriersOfTheGrid) {
  shape = {.grid = {60}, .block = {40}, .dynamic_shared = 4};
  EXPECT_EQ(run_on_words("mov.u32 %s, 0; st.shared.u32 [%s], %i; mul.lo.u32 %u, %i, 1000;" +
                         grid_barrier("A", 60) + grid_barrier("B", 120) +
                         "ld.shared.u32 %r, [%s]; add.u32 %r, %r, %u; mad.wide.u32 %p, %i, 4, %a; "
                         "st.global.u32 [%p+4], %r;"),
            "ok");
  for (uint32_t block = 0; block < 60; ++block) EXPECT_EQ(words[block + 1], block * 1001);
}

TEST_P(Waiting, EachBlockOfALargeGridMayWaitForTheNext) {
  shape.grid = {100'000};
  // Each even block waits until its odd neighbour has counted up their common word.
  std::vector<uint32_t> pairs(50'000);
  EXPECT_EQ(
      run("shr.u32 %s, %i, 1; mad.wide.u32 %a, %s, 4, %a; and.b32 %s, %i, 1; red.global.add.u32 [%a], %s;" +
              kWaitForFlag + "red.global.add.u32 [%a], 10;",
          {Loan::of<uint32_t>(pairs)}),
      "ok");
  EXPECT_THAT(pairs, Each(21U));
}

// At any moment both blocks are parked in a loop, and only one step of either shows that they are not stuck.
TEST_P(Waiting, TwoBlocksThatTakeTurnsAreNoDeadlock) {
  shape.grid = {2};
  EXPECT_EQ(
      run_on_words("mov.u32 %s, %i; W: atom.global.or.b32 %r, [%a], 0; setp.ne.u32 %if, %r, %s; @%if bra W;"
                   "atom.global.add.u32 %r, [%a], 1; add.u32 %r, %r, 1; add.u32 %s, %s, 2;"
                   "setp.lt.u32 %if, %s, 5000; @%if bra W;"),
      "ok");
  EXPECT_EQ(words[0], 5000U);
}

TEST_P(Waiting, ABlockThatCountsItsTriesStillGivesWay) {
  shape.grid = {5};
  EXPECT_EQ(run_on_words("setp.eq.u32 %if, %i, 4; @%if red.global.add.u32 [%a], 1;"
                         "W: atom.global.add.u32 %s, [%a+4], 1; atom.global.or.b32 %r, [%a], 0;"
                         "setp.eq.u32 %if, %r, 0; @%if bra W;"),
            "ok");
}

TEST_P(Waiting, AWaitThatGivesUpIsNoDeadlock) {
  shape.grid = {2};
  for (const std::string count : {"add.u32 %s, %s, 1;", "atom.global.add.u32 %s, [%a+4], 1;",
                                  "mov.u32 %s, %clock; shr.u32 %s, %s, 10;"}) {
    EXPECT_EQ(run_on_words("mov.u32 %s, 0; W:" + count +
                           "setp.gt.u32 %if, %s, 200000; @%if ret; atom.global.or.b32 %r, [%a], 0;"
                           "setp.eq.u32 %if, %r, 0; @%if bra W;"),
              "ok")
        << count;
  }
}

TEST_P(Waiting, ACountInMemoryAloneIsProgress) {
  EXPECT_EQ(
      run_on_words(
          "W: red.global.add.u32 [%a+4], 1; atom.global.or.b32 %r, [%a], 0; atom.global.or.b32 %r, [%a+4], 0;"
          "setp.lt.u32 %if, %r, 100000; mov.u32 %r, 0; @%if bra W;"),
      "ok");
}

TEST_P(Waiting, AWaitThatNothingCanEndSaysWhoWaitsWhere) {
  shape = {.grid = {2}, .block = {3}};
  EXPECT_EQ(run_on_words(kWaitForFlag),
            "deadlock: deadlock: no thread will change the memory that these wait for: 3 threads from "
            "(0,0,0) of block "
            "(0,0,0) on line 5; 3 threads from (0,0,0) of block (1,0,0) on line 5");
}

TEST_P(Waiting, ABarrierOfMoreBlocksThanTheGpuHoldsIsADeadlock) {
  shape.grid = {70};
  EXPECT_THAT(
      run_on_words(grid_barrier("A", 70)),
      AllOf(HasSubstr("60 more blocks"), HasSubstr("6 blocks cannot start, since the GPU holds 64 at once")));
}

TEST_P(Waiting, ALockThatIsNeverReleasedIsADeadlock) {
  shape.grid = {4};
  EXPECT_THAT(run_on_words("W: atom.global.exch.b32 %r, [%a], 1; setp.ne.u32 %if, %r, 0; @%if bra W;"),
              HasSubstr("deadlock"));
}

TEST_P(Waiting, AWaitOnSharedMemoryIsADeadlockWhateverTheHostMayDo) {
  is_alone = false;
  shape.dynamic_shared = 4;
  EXPECT_THAT(
      run_on_words("mov.u32 %s, 0; W: ld.volatile.shared.u32 %r, [%s]; setp.eq.u32 %if, %r, 0; @%if bra W;"),
      HasSubstr("no thread will change the shared memory"));
}

TEST_P(Waiting, AKernelMayWaitForTheHostAndHoldsNoMemoryMeanwhile) {
  is_alone = false;
  shape.grid = {5};
  std::weak_ptr<const Allocation> used;
  uint64_t address = 0;
  {
    const AllocationPtr buffer = memory->allocate({.size = 4});
    used = buffer;
    address = buffer->start;
  }
  // The kernel reaches this buffer through a table, so it was not given it.
  std::array table = {address};
  auto outcome = std::async(std::launch::async, [&] {
    return run(
        "ld.global.u64 %p, [%b]; red.global.add.u32 [%p], 1; red.global.add.u32 [%a+4], 1;" + kWaitForFlag,
        {Loan::of<uint32_t>(words), Loan::of<uint64_t>(table)});
  });
  while (std::atomic_ref(words[1]) != 5) std::this_thread::yield();
  memory->release(address, false);
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (!used.expired() && std::chrono::steady_clock::now() < end) std::this_thread::yield();
  EXPECT_TRUE(used.expired());
  // This is long enough for many audits, none of which may call it a deadlock.
  EXPECT_EQ(outcome.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
  std::atomic_ref(words[0]).store(1);
  EXPECT_EQ(outcome.get(), "ok");
}

TEST_P(Waiting, AFaultEndsTheBlocksThatWait) {
  shape.grid = {20};
  EXPECT_THAT(run_on_words("setp.eq.u32 %if, %i, 19; @%if trap;" + kWaitForFlag),
              HasSubstr("the kernel ran 'trap'"));
}

}  // namespace
}  // namespace kernspect::exec
