// The CPU device with checks, through the C++ interface and so through the C one.
#include "support.hpp"

namespace kernspect::test {
namespace {

// A kernel `mark` whose threads each store their block's number in their own element.
Kernel load_mark(const Device& device) {
  const std::string text = module_of(R"(.visible .entry mark(.param .u64 out) {
    .reg .b32 %t; .reg .b64 %p;
    ld.param.u64 %p, [out]; mov.u32 %t, %tid.x; mad.wide.u32 %p, %t, 4, %p;
    mov.u32 %t, %ctaid.x; st.global.u32 [%p], %t; ret; })");
  return Binary(bytes_of(text)).load(device, "mark");
}

TEST(CheckedDevice, GivesEachFindingOnce) {
  const Device device(Checks{});
  const Kernel mark = load_mark(device);
  const Buffer<int> cells(device, 8);
  mark.launch({1, 8}, cells);
  EXPECT_THAT(device.findings().json, HasSubstr("every_schedule"));
  mark.launch({2, 8}, cells);
  const Findings found = device.findings();
  EXPECT_EQ(found.count, 1);
  EXPECT_THAT(found.text, AllOf(HasSubstr("race"), HasSubstr("another block")));
  EXPECT_EQ(device.findings().count, 0);
}

TEST(CheckedDevice, FindsARaceBetweenStreamsUnlessTheHostHasWaited) {
  for (const bool waits : {true, false}) {
    const Device device(Checks{.check = "race", .seed = 3});
    const Kernel ones = Binary(bytes_of(fill_module(1))).load(device, "fill");
    const Kernel twos = Binary(bytes_of(fill_module(2))).load(device, "fill");
    const Buffer<int> cells(device, 8);
    const Stream first(device);
    const Stream second(device);
    ones.launch({.grid = 1, .block = 8, .stream = &first}, cells);
    wait_unseen(device, first);
    if (waits) first.synchronize();
    twos.launch({.grid = 1, .block = 8, .stream = &second}, cells);
    first.synchronize();
    second.synchronize();
    EXPECT_EQ(device.findings().count, waits ? 0 : 1);
  }
}

TEST(CheckedDevice, ServesManyHostThreads) {
  const Device device(Checks{});
  const Kernel mark = load_mark(device);
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        const Stream stream(device);
        const Buffer<int> cells(device, 8);
        for (int i = 0; i < 20; ++i) mark.launch({.grid = 1, .block = 8, .stream = &stream}, cells);
        stream.synchronize();
      });
    }
  }
  EXPECT_THAT(device.findings().text, HasSubstr("no findings in 80 launches"));
}

TEST(CheckedDevice, RefusesWhatItCannotDo) {
  EXPECT_THAT(failure_of([] { const Device device(Checks{.check = "rcae"}); }), HasSubstr("rcae"));
  EXPECT_THAT(failure_of([] { const Device device(Checks{}, "cuda"); }), HasSubstr("CPU"));
  EXPECT_THAT(failure_of([] { Device("cpu").findings(); }), HasSubstr("not opened with checks"));
}

}  // namespace
}  // namespace kernspect::test
