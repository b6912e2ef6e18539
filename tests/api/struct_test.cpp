// Structs as arguments and as the values of variables. These run on every device.
#include "support.hpp"

namespace kernspect::test {
namespace {

// It does `*out = in[index] * gain + (bias ? *bias : 0)`, and never uses `spare`.
const std::string& module_text() {
  static const std::string kText = module_of(R"(
    .global .align 8 .u64 table;
    .const .align 4 .f32 weights[3];
    .entry scale(.param .align 8 .b8 job[40]) {
      .reg .b64 %in, %out, %bias; .reg .b32 %i; .reg .f32 %v, %g; .reg .pred %none;
      ld.param.u64 %in, [job]; ld.param.u64 %out, [job+8]; ld.param.u64 %bias, [job+16];
      ld.param.u32 %i, [job+32]; ld.param.f32 %g, [job+36];
      mad.wide.u32 %in, %i, 4, %in; ld.global.f32 %v, [%in]; mul.f32 %v, %v, %g;
      setp.eq.u64 %none, %bias, 0; @%none bra done;
      ld.global.f32 %g, [%bias]; add.f32 %v, %v, %g;
      done: st.global.f32 [%out], %v;
    }
    .entry look_up(.param .u64 out) {
      .reg .b64 %t, %o; .reg .f32 %v, %w;
      ld.param.u64 %o, [out]; ld.global.u64 %t, [table]; ld.global.f32 %v, [%t+4];
      ld.const.f32 %w, [weights+8]; mul.f32 %v, %v, %w; st.global.f32 [%o], %v;
    })");
  return kText;
}

constexpr std::string_view kSidecar = R"({"kernels": [{"name": "scale", "parameters": [
  {"index": 0, "name": "job", "size": 40, "kind": "struct", "cpp_type": "Job", "fields": [
    {"name": "in", "offset": 0, "size": 8, "kind": "pointer", "element_type": "f32"},
    {"name": "out", "offset": 8, "size": 8, "kind": "pointer", "element_type": "f32"},
    {"name": "bias", "offset": 16, "size": 8, "kind": "pointer", "element_type": "f32"},
    {"name": "spare", "offset": 24, "size": 8, "kind": "pointer"},
    {"name": "index", "offset": 32, "size": 4, "kind": "scalar", "type": "u32"},
    {"name": "gain", "offset": 36, "size": 4, "kind": "scalar", "type": "f32"}]}]}]})";

struct Job {
  uint64_t in = 0;
  uint64_t out = 0;
  uint64_t bias = 0;
  uint64_t spare = 0;
  uint32_t index = 1;
  float gain = 10;
};

class Structs : public testing::Test {
 protected:
  template <class T>
  std::string outcome(const Kernel& kernel, const T& job) const {
    return failure_of([&] { kernel.launch({1, 1}, job); });
  }

  template <class T>
  float result(const Kernel& kernel, const T& job) const {
    out.write(std::array{0.0F});
    kernel.launch({1, 1}, job);
    return out.read()[0];
  }

  Device device{tested_device()};
  Binary binary{bytes_of(module_text()), kSidecar};
  Kernel typed = binary.load(device, "scale");
  Kernel untyped = Binary(bytes_of(module_text())).load(device, "scale");
  Buffer<float> in{device, std::vector<float>{1, 2, 3}};
  Buffer<float> out{device, 1};
};

TEST_F(Structs, GoByNameByPositionOrByOffset) {
  const Struct by_name{Named{"gain", 10}, Named{"index", 2},      Named{"out", out},
                       Named{"in", in},   Named{"bias", nullptr}, Named{"spare", nullptr}};
  EXPECT_EQ(result(typed, by_name), 30);
  EXPECT_EQ(result(typed, Struct{in, out, in, nullptr, 1, 0.5}), 2);
  const Struct by_offset = Struct().at(0, in).at(8, out).at(32, 1U).at(36, 4.0F);
  EXPECT_EQ(result(typed, by_offset), 8);
  EXPECT_EQ(result(untyped, by_offset), 8);
  EXPECT_EQ(result(untyped, Struct().at(0, Job{}).at(0, in).at(8, out)), 20);
}

TEST_F(Structs, AreRefusedByTheNameOfTheField) {
  const Buffer<double> wide(device, 3);
  EXPECT_THAT(outcome(typed, Struct{wide, out, nullptr, nullptr, 1, 1}), HasSubstr("(job.in) holds f64"));
  EXPECT_THAT(outcome(untyped, Struct().at(0, wide).at(8, out)), HasSubstr("+0) holds f64"));
  EXPECT_THAT(outcome(typed, Struct{in, out, nullptr, nullptr, -1, 1}),
              HasSubstr("(job.index) is out of range"));
  EXPECT_THAT(outcome(typed, Struct{in, out, nullptr, nullptr}), HasSubstr("(job) is missing index, gain"));
  const std::array<float, 1> fixed = {};
  EXPECT_THAT(outcome(typed, Struct{in, std::span(fixed), nullptr, nullptr, 1, 1}),
              HasSubstr("(job.out) is read-only"));
  const Device other("cpu");
  EXPECT_THAT(outcome(typed, Struct().at(0, Buffer<float>(other, 3))), HasSubstr("another device"));
}

TEST_F(Structs, AsBytesAreRefusedForAFreedOrAHostPointer) {
  const uint64_t freed = Buffer<float>(device, 3).address();
  const std::vector<float> on_host(3);
  const auto host = reinterpret_cast<uintptr_t>(on_host.data());
  EXPECT_THAT(outcome(typed, Job{freed, out.address()}),
              AllOf(HasSubstr("parameter_mismatch: argument 0 (job.in)"), HasSubstr("has been freed")));
  EXPECT_THAT(outcome(untyped, Job{in.address(), freed}),
              AllOf(HasSubstr("+8)"), HasSubstr("has been freed")));
  EXPECT_THAT(outcome(typed, Job{in.address(), host}),
              AllOf(HasSubstr("parameter_mismatch: argument 0 (job.out)"), HasSubstr("the host's memory")));
  EXPECT_THAT(outcome(typed, Job{in.address() + 1, out.address()}), HasSubstr("not aligned to 4 bytes"));
  EXPECT_EQ(result(typed, Job{in.address(), out.address(), 0, freed}), 20);
  EXPECT_EQ(result(typed, Job{in.address(), out.address(), 0, host}), 20);
  EXPECT_STREQ(ks_last_warnings(), "");
}

TEST_F(Structs, MayPointJustOutsideABufferOrBeVouchedFor) {
  EXPECT_EQ(result(typed, Job{in.address() - 4, out.address()}), 10);
  std::array<std::byte, 40> block = {};
  const Signature signature = typed.signature();
  EXPECT_THAT(failure_of([&] { signature.pack(block, Job{3, out.address()}); }),
              HasSubstr("(job.in) is 0x3"));
  signature.pack(block, Struct().at(0, int64_t{3}).at(8, out));
  EXPECT_EQ(block[0], std::byte{3});
}

TEST_F(Structs, WarnOfANullPointerOnlyIfTheCodeNeverTestsIt) {
  std::array<std::byte, 40> block = {};
  const Signature signature = typed.signature();
  signature.pack(block, Job{in.address(), out.address()});
  EXPECT_STREQ(ks_last_warnings(), "");
  signature.pack(block, Job{in.address()});
  EXPECT_THAT(ks_last_warnings(), HasSubstr("(job.out) is null"));
}

TEST_F(Structs, BorrowTheHostsMemoryOnlyOnTheCpuDevice) {
  std::array<float, 2> values = {0, 7};
  const Struct job{std::span(values), out, nullptr, nullptr, 1, 1};
  if (tested_device() == "cpu") {
    EXPECT_EQ(result(typed, job), 7);
  } else {
    EXPECT_THAT(outcome(typed, job), HasSubstr("(job.in): this is the host's memory"));
  }
}

TEST_F(Structs, KeepTheirBuffersAliveOnAStream) {
  const Stream stream(device);
  typed.launch({.grid = 1, .block = 1, .stream = &stream},
               Struct{Buffer<float>(device, std::vector<float>{5}), out, nullptr, nullptr, 0, 3});
  stream.synchronize();
  EXPECT_EQ(out.read()[0], 15);
}

TEST_F(Structs, NameTheFieldInAFault) {
  if (tested_device() != "cpu") GTEST_SKIP() << "a GPU does not say where a fault was";
  EXPECT_THAT(outcome(typed, Struct{in.view(0, 2), out, nullptr, nullptr, 2, 1}), HasSubstr("`job.in[2]`"));
  EXPECT_THAT(outcome(typed, Job{in.address(), out.address(), 0, 0, 1024}), HasSubstr("`job.in[1024]`"));
  EXPECT_THAT(outcome(typed, Job{0, out.address()}), HasSubstr("(`job.in` is null)"));
}

TEST_F(Structs, ThatHoldThemselvesAreRefused) {
  ks_arg cycle{.kind = KS_ARG_STRUCT, .size = 1};
  cycle.data = &cycle;
  EXPECT_EQ(ks_kernel_launch(typed.get(), nullptr, &cycle, 1), KS_LIMIT_EXCEEDED);
}

TEST_F(Structs, SetVariablesWhichKeepTheirBuffersUntilTheyAreSetAgain) {
  const Kernel look_up = binary.load(device, "look_up");
  look_up.set_variable("table", Buffer<float>(device, std::vector<float>{0, 6}));
  look_up.set_variable("weights", Struct{1, 2, 3});
  EXPECT_EQ(result(look_up, out), 18);
  look_up.set_variable("weights[2]", 0.5);
  EXPECT_EQ(result(look_up, out), 3);
  const std::array<float, 3> weights = {0, 0, 2};
  look_up.set_variable("weights", HostArray{std::span(weights)});
  EXPECT_EQ(result(look_up, out), 12);
  EXPECT_THAT(failure_of([&] { look_up.set_variable("weights", Struct{1, 2}); }),
              HasSubstr("'weights' has 3 elements, but 2 were given"));
  EXPECT_EQ(result(look_up, out), 12);

  const uint64_t table = look_up.variable<uint64_t>("table").read()[0];
  EXPECT_EQ(result(typed, Job{table, out.address()}), 60);
  look_up.set_variable("table", nullptr);
  EXPECT_THAT(outcome(typed, Job{table, out.address()}), HasSubstr("has been freed"));
}

}  // namespace
}  // namespace kernspect::test
