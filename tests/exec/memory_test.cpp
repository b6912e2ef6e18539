// Real addresses, and bounds that stay exact where buffers touch or overlap.
#include <random>

#include "support.hpp"

namespace kernspect::exec {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Slices : public ExecTest {
 protected:
  Loan slice(size_t first, size_t count, bool is_read_only = false) {
    return Loan::of(std::span(array).subspan(first, count), is_read_only);
  }

  alignas(16) std::array<uint32_t, 128> array = {};
};

INSTANTIATE_TEST_SUITE_P(All, Slices, tiers_and_workers());

const std::string kFillA = "mad.wide.u32 %p, %t, 4, %a; st.global.u32 [%p], 7;";

TEST_P(Slices, PointersAreAsFarApartAsOnTheHost) {
  EXPECT_EQ(run("sub.s64 %p, %b, %a; st.global.u64 [%a], %p;", {slice(0, 16), slice(8, 8)}), "ok");
  EXPECT_EQ(array[0], 32U);
}

TEST_P(Slices, AnOverrunIntoTheNextSliceNamesBoth) {
  shape.block = {64};
  EXPECT_EQ(run(kFillA, {slice(0, 40), slice(40, 40)}),
            "out_of_bounds: write of 4 bytes at 160, past the end of `a` (160 bytes); that is in `b`");
  EXPECT_THAT(std::span(array).subspan(40), Each(0U));
}

TEST_P(Slices, AnUnderrunIntoThePreviousSliceIsAFault) {
  EXPECT_THAT(run("ld.global.u32 %r, [%b+-4]; st.global.u32 [%a], %r;", {slice(0, 4), slice(4, 4)}),
              HasSubstr("before the start of `b` (16 bytes); that is in `a`"));
}

TEST_P(Slices, EachKeepsItsOwnExtentWhereTheyStartTogether) {
  shape.block = {32};
  EXPECT_THAT(run(kFillA, {slice(0, 8), slice(0, 64)}), HasSubstr("past the end of `a` (32 bytes)"));
  EXPECT_EQ(run(kFillA, {slice(0, 64), slice(0, 8)}), "ok");
}

TEST_P(Slices, EachKeepsItsOwnReadOnlyFlag) {
  EXPECT_THAT(run(kFillA, {slice(0, 8, true), slice(0, 8)}), HasSubstr("which is read-only"));
  EXPECT_EQ(array[0], 0U);
  EXPECT_EQ(run(kFillA, {slice(0, 8), slice(0, 8, true)}), "ok");
}

TEST_P(Slices, AnOriginLastsThroughLoopsAndMasks) {
  EXPECT_THAT(run("mov.u64 %p, %a; mov.u32 %r, 0;"
                  "L: and.b64 %q, %p, -4; st.global.u32 [%q], 1; add.u64 %p, %p, 4;"
                  "add.u32 %r, %r, 1; setp.lt.u32 %if, %r, 5; @%if bra L;",
                  {slice(0, 4), slice(4, 4)}),
              HasSubstr("at 16, past the end of `a`"));
}

TEST_P(Slices, AnOriginLastsThroughTheStackAndACall) {
  functions = R"(.func fill(.param .b64 held) {
    .reg .b64 %outer, %inner;
    ld.param.b64 %outer, [held]; ld.u64 %inner, [%outer]; st.u32 [%inner+16], 1; ret; })";
  EXPECT_THAT(run(".local .u64 own; cvta.local.u64 %p, own; st.u64 [%p], %a;"
                  ".param .b64 given; st.param.b64 [given], %p; call fill, (given);",
                  {slice(0, 4), slice(4, 4)}),
              HasSubstr("at 16, past the end of `a` (16 bytes); that is in `b`"));
}

// Each of these is a correct way to reach `b` that has `a` in it.
TEST_P(Slices, NoCorrectWayToAnotherBufferIsAFinding) {
  shape.block = {2};
  for (const std::string way : {
           "setp.eq.u32 %if, %t, 0; selp.b64 %p, %a, %b, %if;",
           "mov.u64 %p, %a; setp.eq.u32 %if, %t, 0; @%if bra L; mov.u64 %p, %b; L:",
           "mov.u64 %p, %a; setp.eq.u32 %if, %t, 1; @%if mov.u64 %p, %b;",
           "st.global.u64 [%a+8], %b; ld.global.u64 %q, [%a+8]; setp.eq.u32 %if, %t, 0; selp.b64 %p, %a, %q, "
           "%if;",
           "xor.b64 %q, %a, %b; xor.b64 %p, %q, %a;",
           "mov.b64 {%r, %s}, %b; mov.b64 %q, {%r, %s}; setp.eq.u32 %if, %t, 0; selp.b64 %p, %a, %q, %if;",
           "mov.b64 {%r, %s}, %b; cvt.u64.u32 %q, %s; shl.b64 %q, %q, 32; cvt.u64.u32 %p, %r; add.u64 %q, "
           "%q, %p;"
           "setp.eq.u32 %if, %t, 0; selp.b64 %p, %a, %q, %if;",
           "st.global.u64 [%a+8], %b; ld.global.u64 %q, [%a+8]; add.u64 %p, %q, %c;",
       }) {
    array = {};
    EXPECT_EQ(run(way + "st.global.u32 [%p], 9;", {slice(0, 4), slice(4, 4)}), "ok") << way;
    EXPECT_EQ(array[4], 9U) << way;
    EXPECT_THAT(warnings, IsEmpty()) << way;
  }
}

TEST_P(Slices, ADistanceThatTheHostComputedOnlyWarnsOnce) {
  shape = {.grid = {8}, .block = {1}};
  EXPECT_EQ(run("add.u64 %p, %a, %c; red.global.add.u32 [%p], 1;", {slice(0, 4), slice(8, 4)}, {32}), "ok");
  EXPECT_EQ(array[8], 8U);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("at 0 in `b`, through a pointer into `a`")));
  EXPECT_THAT(run("add.u64 %p, %a, %c; st.global.u32 [%p], 1;", {slice(0, 4), slice(8, 4)}, {16}),
              HasSubstr("past the end of `a`"));
}

TEST_P(Slices, AStoredPointerOfTheHostWorksAndIsChecked) {
  std::array table = {reinterpret_cast<uintptr_t>(&array[8])};
  const std::string body = "ld.global.u64 %q, [%a]; mad.wide.u32 %p, %t, 4, %q; st.global.u32 [%p], 5;";
  shape.block = {4};
  EXPECT_EQ(run(body, {Loan::of<uintptr_t>(table), slice(8, 4)}), "ok");
  EXPECT_THAT(std::span(array).subspan(8, 4), Each(5U));
  EXPECT_THAT(run(body, {Loan::of<uintptr_t>(table), slice(8, 3)}), HasSubstr("at 12, past the end of `b`"));
  EXPECT_THAT(run(body, {Loan::of<uintptr_t>(table)}), HasSubstr("use_after_free"));
}

TEST_P(Slices, AlignmentCountsFromTheRealAddress) {
  shape.block = {16};
  const std::string store = "mad.wide.u32 %p, %t, 16, %q; st.global.v4.u32 [%p], {1, 2, 3, 4};";
  EXPECT_THAT(run("mov.u64 %q, %a;" + store, {slice(1, 100)}),
              AllOf(HasSubstr("misaligned write of 16 bytes at 0"), HasSubstr("starts 4 bytes past one")));
  EXPECT_THAT(array, Each(0U));
  EXPECT_EQ(run("add.u64 %q, %a, 15; and.b64 %q, %q, -16;" + store, {slice(1, 100)}), "ok");
  EXPECT_THAT(std::span(array).subspan(3, 6), ElementsAre(0, 1, 2, 3, 4, 1));
}

TEST_P(Slices, OnlyTheUsedBytesOfAWidenedLoadAreChecked) {
  array = {1, 2, 3, 100};
  const auto load = [](const std::string& mask) {
    return ".pragma \"used_bytes_mask " + mask + "\"; ld.global.v4.u32 {%r, %s, %u, %i}, [%a];" +
           "add.u32 %r, %r, %u; st.global.u32 [%b], %r;";
  };
  EXPECT_EQ(run(load("4095"), {slice(0, 3), slice(8, 1)}), "ok");
  EXPECT_EQ(array[8], 4U);
  EXPECT_THAT(run(load("0x1fff"), {slice(0, 3), slice(8, 1)}),
              HasSubstr("read of 13 bytes at 0, past the end"));
  EXPECT_THAT(run(load("4095") + "ld.global.v4.u32 {%r, %s, %u, %i}, [%a]; st.global.u32 [%b], %i;",
                  {slice(0, 3), slice(8, 1)}),
              HasSubstr("read of 16 bytes"));
}

TEST_P(Slices, AWordMayOverhangEitherEndIfItChangesNothingThere) {
  const auto update = [](const std::string& added) {
    return "and.b64 %p, %a, -4; ld.relaxed.gpu.u32 %r, [%p]; add.u32 %s, %r, " + added +
           "; atom.cas.b32 %r, [%p], %r, %s;";
  };
  array[0] = 0x0005'0003;
  const Loan low{array.data(), 2};
  const Loan high{reinterpret_cast<char*>(array.data()) + 2, 2};
  EXPECT_EQ(run(update("1"), {low, high}), "ok");
  EXPECT_EQ(run(update("0x10000"), {high, low}), "ok");
  EXPECT_THAT(run(update("0x10000"), {low, high}), HasSubstr("atomic update of 4 bytes at 0, past the end"));
  EXPECT_THAT(run(update("1"), {high, low}), HasSubstr("at -2, before the start"));
  EXPECT_THAT(run("ld.u32 %r, [%a]; st.u16 [%a], %r;", {low}),
              HasSubstr("read of 4 bytes at 0, past the end"));
  EXPECT_THAT(run("ld.relaxed.gpu.u32 %r, [%a+4];", {low}), HasSubstr("past the end"));
  EXPECT_EQ(array[0], 0x0006'0004U);
}

TEST(AddressSpace, GivesNoAddressTwiceAndEachFitsIn47Bits) {
  AddressSpace memory;
  uint64_t last = 0;
  for (int i = 0; i < 10'000; ++i) {
    const uint64_t start = memory.allocate({.size = 4})->start;
    ASSERT_TRUE(start != last && memory.find(last).empty() && start >> 47 == 0 && start % 256 == 0) << start;
    ASSERT_TRUE(memory.release(start, false));
    if (i == 0) last = start;
  }
}

TEST(AddressSpace, StepsOverLiveAllocationsWhenItHasGoneRound) {
  AddressSpace memory;
  const AllocationPtr kept = memory.allocate({.size = 4});
  // The padding for such an alignment uses up the addresses quickly.
  constexpr uint64_t kAlignment = uint64_t{1} << 36;
  int rounds = 0;
  for (uint64_t last = kept->start; rounds < 3;) {
    const uint64_t start = memory.allocate({.size = 4}, kAlignment)->start;
    ASSERT_TRUE(start >= kAllocationStart && start < kDeviceEnd && start % kAlignment == 0);
    ASSERT_EQ(memory.find(start).size(), 1U);
    ASSERT_GT(kept->distance_to(start), 1U << 20);
    memory.release(start, false);
    rounds += start < std::exchange(last, start) ? 1 : 0;
  }
}

TEST(AddressSpace, FindsWhatAPlainListOfLoansFinds) {
  std::vector<char> host(5000);
  const auto base = reinterpret_cast<uintptr_t>(host.data());
  AddressSpace memory;
  std::set<std::pair<uint64_t, uint64_t>> loans;
  std::mt19937 random(1);
  for (int i = 0; i < 300; ++i) {
    const uint64_t first = random() % 2500;
    const uint64_t size = random() % (1U << random() % 12);
    if (loans.emplace(base + first, size).second) memory.borrow(&host[first], size, false);
  }
  for (uint64_t address = base; address < base + host.size(); ++address) {
    std::set<std::pair<uint64_t, uint64_t>> found;
    for (const AllocationPtr& allocation : memory.find(address))
      found.emplace(allocation->start, allocation->size);
    auto wanted = loans;
    std::erase_if(
        wanted, [&](const auto& loan) { return address < loan.first || address > loan.first + loan.second; });
    ASSERT_EQ(found, wanted);
  }
}

}  // namespace
}  // namespace kernspect::exec
