// The parts of `runtime` that a stand-in for the CUDA driver needs, and that no public API reaches: a launch
// from packed bytes, a CPU device that imitates a GPU, and the parsed form of an instruction.
#include <gmock/gmock.h>

#include "devices/cpu/cpu_device.hpp"
#include "ptx/parse_body.hpp"
#include "ptx/scan.hpp"
#include "runtime/launch.hpp"
#include "runtime/loaded_binary.hpp"

namespace kernspect {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

std::shared_ptr<KernelSlot> load_on(DeviceHold& device, const std::string& target, const std::string& code) {
  const Blob text = Blob::from_string(".version 8.0\n.target " + target + "\n.address_size 64\n" + code);
  const auto binary =
      std::make_shared<OpenBinary>(Binary::from_memory(text, "k.ptx", {}), std::make_shared<ModuleCache>());
  return binary->kernel(device, "k");
}

class PackedLaunch : public testing::Test {
 protected:
  struct Arguments {
    uint64_t out = 0;
    uint32_t value = 0;
  };

  void launch(const Arguments& arguments, size_t size, uint32_t threads = 1) const {
    Diagnostics warnings;
    const Bytes packed(reinterpret_cast<const uint8_t*>(&arguments), size);
    CheckedLaunch(*kernel, packed, {.grid = Dim3{}, .block = Dim3{threads}}, warnings).run({});
  }

  DeviceHold device{make_cpu_device()};
  std::shared_ptr<KernelSlot> kernel = load_on(device, "sm_80", R"(
    .entry k(.param .u64 out, .param .u32 value) .maxntid 32 {
      .reg .b64 %p; .reg .b32 %v;
      ld.param.u64 %p, [out]; ld.param.u32 %v, [value]; red.global.add.u32 [%p], %v;
    })");
  uint32_t total = 0;
  std::shared_ptr<const Buffer> buffer = borrow_buffer(device.device(), &total, sizeof total, false);
  uint64_t address = buffer->locate().range.address;
};

TEST_F(PackedLaunch, TakesAStructWithOrWithoutItsPadding) {
  launch({address, 5}, sizeof(Arguments));
  launch({address, 100}, 12, 3);
  EXPECT_EQ(total, 305U);
}

TEST_F(PackedLaunch, IsCheckedAsAnyOtherLaunchIs) {
  EXPECT_THAT([&] { launch({address, 1}, 8); }, ThrowsMessage<Error>(HasSubstr("'k' takes 12")));
  EXPECT_THAT([&] { launch({address, 1}, 12, 33); }, ThrowsMessage<Error>(HasSubstr("at most 32")));
  EXPECT_THAT([&] { launch({address + 4, 1}, 12); }, ThrowsMessage<Error>(HasSubstr("past the end")));
  EXPECT_EQ(total, 0U);
}

// The offsets are those in the cubins that ptxas 13.0 makes for each GPU.
TEST(ImitatedGpu, LaysParametersOutAsThatGpuDoes) {
  for (const auto& [number, offset] : {std::pair(80U, 32U), std::pair(90U, 48U)}) {
    DeviceHold device(make_cpu_device(Gpu{number}));
    const auto slot =
        load_on(device, "sm_75", ".entry k(.param .u32 n, .param .align 64 .b8 map[64]) { ret; }");
    EXPECT_EQ(slot->current(slot->hold())->kernel.parameters[1].offset, offset);
    EXPECT_TRUE(device.device()->traits().runs_on_host);
    EXPECT_FALSE(device.device()->demand().runs_cubins);
  }
}

TEST(ImitatedGpu, RefusesPtxForANewerGpu) {
  DeviceHold device(make_cpu_device(Gpu{80}));
  EXPECT_THAT([&] { load_on(device, "sm_90", ".entry k() { ret; }"); },
              ThrowsMessage<Error>(HasSubstr("sm_80")));
}

TEST(ParsedInstruction, KeepsItsWordsAndTheCallsThatItWasInlinedAt) {
  const ptx::Module module = ptx::scan_module(Blob::from_string(R"(.version 8.7
    .target sm_90
    .entry k() {
      .reg .b32 %r; .reg .b64 %p;
      .loc 1 30 3
      .loc 2 20 5, function_name $outer, inlined_at 1 30 3
      .loc 2 10 7, function_name $inner, inlined_at 2 20 5
      ld.acquire.cluster.shared::cluster.u32 %r, [%p];
    })"),
                                              "k.ptx");
  const ptx::Body body = ptx::parse_body(module, 0);
  const ptx::Instruction& load = body.instructions.at(0);
  EXPECT_TRUE(load.has(ptx::Modifier::Acquire) && load.has(ptx::Modifier::Cluster));
  EXPECT_EQ(load.space(), ptx::Space::ClusterShared);

  std::vector<std::pair<std::string_view, uint32_t>> calls;
  for (ptx::SourceLine line = load.source; line.inlined;) {
    const ptx::InlinedCall& call = body.inlined_calls.at(*line.inlined);
    calls.emplace_back(call.function_label, call.caller.line);
    line = call.caller;
  }
  EXPECT_THAT(calls, testing::ElementsAre(testing::Pair("$inner", 20), testing::Pair("$outer", 30)));
}

}  // namespace
}  // namespace kernspect
