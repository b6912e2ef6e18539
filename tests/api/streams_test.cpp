// Views, copies and events. Those of the suite `Conformance...` must pass on every device.
#include "support.hpp"

namespace kernspect::test {
namespace {

class ConformanceOfStreams : public testing::Test {
 protected:
  Device device{tested_device()};
  Kernel saxpy = Binary(in_root("examples/saxpy.ptx")).load(device, "saxpy");
  Buffer<float> x{device, std::vector<float>{1, 2, 3, 4}};
  Buffer<float> y{device, 4};
};

TEST_F(ConformanceOfStreams, PassesAViewThatKeepsItsBufferAlive) {
  const Buffer<float> middle = Buffer<float>(device, std::vector<float>{5, 6, 7, 8}).view(1, 3).view(0, 2);
  saxpy.launch({1, 32}, 2, 2.0F, middle, y.view(2, 2));
  EXPECT_THAT(y.read(), ElementsAre(0, 0, 12, 14));
  y.view(1, 1).write(std::vector<float>{9});
  EXPECT_THAT(y.view(1, 2).read(), ElementsAre(9, 12));
  EXPECT_THAT(failure_of([&] { y.view(3, 2); }), HasSubstr("8 bytes at 12 do not fit a buffer of 16"));
  EXPECT_THAT(failure_of([&] { middle.write(std::vector<float>(3)); }),
              HasSubstr("do not fit a buffer of 8"));
}

TEST_F(ConformanceOfStreams, CopiesBetweenBuffersOfOneSize) {
  y.view(0, 2).copy_from(x.view(2, 2));
  EXPECT_THAT(y.read(), ElementsAre(3, 4, 0, 0));
  EXPECT_THAT(failure_of([&] { y.copy_from(x.view(0, 3)); }),
              HasSubstr("12 bytes cannot fill a buffer of 16"));
  EXPECT_THAT(failure_of([&] { x.view(0, 2).copy_from(x.view(1, 2)); }), HasSubstr("overlap"));
  EXPECT_THAT(failure_of([&] { y.copy_from(Buffer<float>(Device("cpu"), 4)); }),
              HasSubstr("different devices"));
}

TEST_F(ConformanceOfStreams, OrdersTwoStreamsByAnEvent) {
  const Stream first(device);
  const Stream second(device);
  const Event start(device);
  const Event filled(device);
  const Buffer<float> result(device, 4);
  EXPECT_TRUE(filled.is_done());
  EXPECT_THAT(failure_of([&] { filled.milliseconds_since(start); }), HasSubstr("has not been recorded"));
  first.record(start);
  for (int i = 0; i < 100; ++i) saxpy.launch({.grid = 1, .stream = &first}, 4, 1.0F, x, y);
  first.record(filled);
  second.wait(filled);
  result.copy_from(y, &second);
  second.synchronize();
  EXPECT_TRUE(filled.is_done());
  EXPECT_THAT(result.read(), ElementsAre(100, 200, 300, 400));
  EXPECT_GE(filled.milliseconds_since(start), 0);
}

class CpuStreams : public testing::Test {
 protected:
  Kernel load(const std::string& text, const std::string& name) const {
    return Binary(bytes_of(text)).load(device, name);
  }

  Device device{Checks{}};
  Kernel fill = load(fill_module(7), "fill");
  Buffer<uint32_t> cells{device, 8};
  Stream first{device};
  Stream second{device};
  Event event{device};
};

TEST_F(CpuStreams, KeepsAKernelWithinAView) {
  EXPECT_THAT(failure_of([&] { fill.launch({1, 5}, cells.view(1, 4)); }),
              HasSubstr("write of 4 bytes at 16, past the end of `out` (16 bytes)"));
  EXPECT_EQ(cells.read()[5], 0U);
  EXPECT_EQ(device.findings().count, 1U);
}

TEST_F(CpuStreams, FindsARaceWithACopyUnlessAnEventOrdersThem) {
  const Buffer<uint32_t> target(device, 8);
  for (const bool is_ordered : {true, false}) {
    cells.write(std::vector<uint32_t>(8));
    fill.launch({.grid = 1, .block = 8, .stream = &first}, cells);
    first.record(event);
    wait_unseen(device, first);
    if (is_ordered) second.wait(event);
    target.copy_from(cells, &second);
    first.synchronize();
    second.synchronize();
    EXPECT_EQ(device.findings().count, is_ordered ? 0U : 1U);
  }
}

TEST_F(CpuStreams, PassesAFaultOnThroughAnEvent) {
  fill.launch({.grid = 1, .block = 9, .stream = &first}, cells);
  first.record(event);
  second.wait(event);
  const Buffer<uint32_t> untouched(device, 8);
  fill.launch({.grid = 1, .block = 8, .stream = &second}, untouched);
  EXPECT_THAT(failure_of([&] { event.synchronize(); }), HasSubstr("past the end"));
  EXPECT_THAT(failure_of([&] { second.synchronize(); }), HasSubstr("past the end"));
  EXPECT_THAT(failure_of([&] { first.synchronize(); }), HasSubstr("past the end"));
  EXPECT_THAT(untouched.read(), Each(0U));
  first.record(event);
  EXPECT_EQ(failure_of([&] { event.synchronize(); }), "ok");
  EXPECT_EQ(device.findings().count, 1U);
}

TEST(Listener, HearsAKernelAndStopsIt) {
  const std::string text = module_of(R"(
    .extern .func (.param .b32 result) vprintf(.param .b64 format, .param .b64 values);
    .global .align 1 .b8 hello[3] = {104, 105, 0};
    .visible .entry chatter() {
      .reg .b64 %f; .param .b64 format; .param .b64 values; .param .b32 result;
      cvta.global.u64 %f, hello;
    again:
      st.param.b64 [format], %f; st.param.b64 [values], 0;
      call (result), vprintf, (format, values);
      bra again;
    })");
  const Device device("cpu");
  std::stop_source source;
  std::string heard;
  const Listener listener{source.get_token(), [&](std::string_view part) {
                            heard += part;
                            source.request_stop();
                          }};
  const Kernel chatter = Binary(bytes_of(text)).load(device, "chatter");
  EXPECT_THAT(failure_of([&] { chatter.launch({.grid = 1, .block = 1, .listener = &listener}); }),
              HasSubstr("interrupted"));
  EXPECT_TRUE(heard.starts_with("hi"));
}

TEST(Device, GivesTheLimitsOfTheGpuThatItImitates) {
  const ks_device_info h100 = Device("cpu:H100").limits();
  EXPECT_EQ(h100.architecture, 90U);
  EXPECT_EQ(h100.multiprocessors, 132U);
  EXPECT_EQ(h100.shared_memory_per_block, 227U << 10);
}

}  // namespace
}  // namespace kernspect::test
