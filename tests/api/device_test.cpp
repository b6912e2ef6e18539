// The conformance suite that every device must pass. KERNSPECT_TEST_DEVICE names the device.
#include <thread>

#include "support.hpp"

namespace kernspect::test {
namespace {

class Conformance : public testing::Test {
 protected:
  Kernel load(const std::string& text, const std::string& name) const {
    return Binary(bytes_of(text), loader).load(device, name);
  }

  Device device{tested_device()};
  Loader loader{ks_config{}};
  Kernel saxpy = Binary(in_root("examples/saxpy.ptx"), loader).load(device, "saxpy");
  Buffer<float> x{device, std::vector<float>{1, 2, 3}};
  Buffer<float> y{device, 3};
};

TEST_F(Conformance, RunsWithArgumentsByPositionOrName) {
  saxpy.launch({1, 32}, 3, 2.5F, x, y);
  saxpy.launch({3, 1}, Named{"param_3", y}, 2, Named{"1", 1.0F}, x);
  EXPECT_THAT(y.read(), ElementsAre(3.5, 7, 7.5));
}

TEST_F(Conformance, RefusesWrongArgumentsByName) {
  EXPECT_THAT(failure_of([&] { saxpy.launch({1}, 3, 2.5, x, y); }),
              AllOf(HasSubstr("parameter_mismatch: argument 1 (param_1)"), HasSubstr("f64")));
  EXPECT_THAT(failure_of([&] { saxpy.launch({1}, size_t{3}, 2.5F, x, y); }),
              HasSubstr("argument 0 (param_0)"));
  EXPECT_THAT(failure_of([&] { saxpy.launch({1}, 3, 2.5F, x); }), HasSubstr("missing argument 3"));
  EXPECT_THAT(failure_of([&] { saxpy.launch({1, 2048}, 3, 2.5F, x, y); }), HasSubstr("limit_exceeded"));
  EXPECT_THAT(failure_of([&] { saxpy.launch({-1}, 3, 2.5F, x, y); }), HasSubstr("limit_exceeded"));
  EXPECT_THAT(failure_of([&] { saxpy.launch({1}, 3, 2.5F, x, Buffer<float>(Device("cpu"), 3)); }),
              HasSubstr("another device"));
  EXPECT_THAT(y.read(), Each(0));
}

TEST_F(Conformance, KeepsCopiesWithinTheBuffer) {
  EXPECT_THAT(failure_of([&] { y.write(std::vector<float>(4)); }), HasSubstr("do not fit"));
  EXPECT_TRUE(Buffer<int>(device, 0).read().empty());
}

TEST_F(Conformance, RunsAStreamInOrderAndKeepsWhatItUses) {
  const Stream stream(device);
  for (int i = 1; i <= 20; ++i) {
    const Kernel fill = load(fill_module(i), "fill");
    const Buffer<float> ones(device, std::vector<float>{1, 1, 1});
    saxpy.launch({.grid = 1, .stream = &stream}, 3, 1.0F, ones, y);
    fill.launch({.grid = 1, .block = 3, .stream = &stream}, x);
    loader.invalidate();
  }
  stream.synchronize();
  EXPECT_THAT(y.read(), Each(20));
  EXPECT_THAT(x.read(), Each(std::bit_cast<float>(20)));
}

TEST_F(Conformance, SharesVariablesWithTheHost) {
  const Kernel count = load(module_of(R"(.visible .global .u32 total = 5; .visible .const .u32 step;
    .visible .entry count() { .reg .b32 %s; ld.const.u32 %s, [step]; red.global.add.u32 [total], %s; ret; })"),
                            "count");
  count.variable<int>("step").write(std::vector{3});
  count.launch({2, 10});
  EXPECT_THAT(count.variable<int>("total").read(), ElementsAre(65));
  EXPECT_THAT(failure_of([&] { count.variable<int>("absent"); }), HasSubstr("no variable 'absent'"));
}

TEST_F(Conformance, GivesMoreSharedMemoryThanTheDefault) {
  const Kernel far =
      load(module_of(R"(.extern .shared .align 4 .b8 s[]; .visible .entry far(.param .u64 out) {
    .reg .b32 %v; .reg .b64 %p; ld.param.u64 %p, [out];
    st.volatile.shared.f32 [s+60000], 7.0; ld.volatile.shared.b32 %v, [s+60000]; st.global.b32 [%p], %v; ret; })"),
           "far");
  far.launch({1, 1, 60004}, y);
  EXPECT_EQ(y.read()[0], 7);
}

TEST_F(Conformance, PassesAnOverAlignedStructWithAPointerInIt) {
  struct alignas(64) Job {
    uint64_t out;
    float value;
  };
  const Kernel store = load(
      module_of(R"(.visible .entry store(.param .u8 flag, .param .align 64 .b8 job[64], .param .u8 last) {
    .reg .b32 %v; .reg .b64 %p; ld.param.u64 %p, [job]; ld.param.b32 %v, [job+8]; st.global.b32 [%p], %v; ret; })"),
      "store");
  store.launch({1, 1}, true, Job{y.address() + 4, 9}, uint8_t{0});
  EXPECT_THAT(y.read(), ElementsAre(0, 9, 0));
}

TEST_F(Conformance, LaunchesFromManyThreadsAtOnce) {
  std::vector<std::jthread> threads;
  for (int i = 0; i < 8; ++i) {
    threads.emplace_back([this, i] {
      const Buffer<float> own(device, 3);
      for (int turn = 0; turn < 20; ++turn) saxpy.launch({3, 1}, 3, static_cast<float>(i), x, own);
      EXPECT_THAT(own.read(), ElementsAre(20 * i, 40 * i, 60 * i));
    });
  }
}

}  // namespace
}  // namespace kernspect::test
