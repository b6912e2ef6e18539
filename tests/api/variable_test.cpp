// Variables belong to what the user opened. These run on every device, since each hands them on in its own
// way.
#include "support.hpp"

namespace kernspect::test {
namespace {

std::string reads_gain(const std::string& declaration = ".const .u32 gain", const std::string& more = "") {
  return module_of(declaration + R"(;
    .entry other() { ret; }
    .entry k(.param .u64 p) { .reg .b64 %a; .reg .b32 %r; ld.param.u64 %a, [p]; ld.const.u32 %r, [gain]; st.global.u32 [%a], %r; }
  )" + more);
}

class Variables : public testing::Test {
 protected:
  static void set_gain(const Kernel& kernel, uint32_t value) {
    kernel.variable<uint32_t>("gain").write(std::array{value});
  }

  uint32_t gain_seen_by(const Kernel& kernel) const {
    const Buffer<uint32_t> out(device, 1);
    kernel.launch({1, 1}, out);
    return out.read()[0];
  }

  std::string edit(const std::string& text) const {
    folder.write("k.ptx", text);
    return next_report(watcher);
  }

  Folder folder;
  Device device{tested_device()};
  Watcher watcher{device, folder.write("k.ptx", reads_gain()), {1, 1}};
  Kernel watched = watcher.kernel("k");
};

TEST_F(Variables, KeepTheirValuesAcrossReloadsAndHandlesFollow) {
  const Buffer<uint32_t> gain = watched.variable<uint32_t>("gain");
  gain.write(std::array{7U});
  edit(reads_gain(".const .u32 added;\n.const .u32 gain"));
  EXPECT_EQ(gain_seen_by(watched), 7U);
  gain.write(std::array{8U});
  EXPECT_EQ(gain_seen_by(watched), 8U);
  edit(reads_gain());
  EXPECT_EQ(gain_seen_by(watched), 8U);
}

TEST_F(Variables, StartAfreshWhenTheirInitialiserOrSizeChanges) {
  const Buffer<uint32_t> gain = watched.variable<uint32_t>("gain");
  gain.write(std::array{7U});
  edit(reads_gain(".const .u32 gain = 5"));
  EXPECT_EQ(gain_seen_by(watched), 5U);
  gain.write(std::array{7U});
  edit(reads_gain(".const .u32 gain[2] = {5}"));
  EXPECT_THAT(gain.read(), ElementsAre(5, 0));
}

TEST_F(Variables, AreUntouchedByAFailedReload) {
  set_gain(watched, 7);
  EXPECT_THAT(edit(reads_gain(".const .u32 gain = 5", "}")), HasSubstr("error"));
  EXPECT_EQ(gain_seen_by(watched), 7U);
}

TEST_F(Variables, RefuseAHandleOfAnotherSizeOrOneThatIsGone) {
  EXPECT_THAT(failure_of([&] { watched.variable<double>("gain"); }), HasSubstr("parameter_mismatch"));
  EXPECT_THAT(failure_of([&] { watched.variable<uint16_t>("gain"); }), HasSubstr("parameter_mismatch"));
  const Buffer<uint32_t> gain = watched.variable<uint32_t>("gain");
  edit(reads_gain(".const .u64 gain"));
  EXPECT_THAT(failure_of([&] { gain.write(std::array{1U}); }), HasSubstr("parameter_mismatch"));
  edit(module_of(".entry k(.param .u64 p) { ret; }"));
  EXPECT_THAT(failure_of([&] { gain.read(); }), HasSubstr("gain"));
}

TEST_F(Variables, AreNotSharedByEqualFiles) {
  const Kernel left = Binary(folder.write("left.ptx", reads_gain())).load(device, "k");
  const Kernel right = Binary(folder.write("right.ptx", reads_gain())).load(device, "k");
  set_gain(left, 1);
  set_gain(right, 2);
  EXPECT_THAT((std::array{gain_seen_by(left), gain_seen_by(right), gain_seen_by(watched)}),
              ElementsAre(1, 2, 0));
}

TEST_F(Variables, OutliveAnEvictionAndTheKernelThatSetThem) {
  const Loader loader({.cache_bytes = 1});
  const Binary binary(bytes_of(reads_gain()), loader);
  set_gain(binary.load(device, "other"), 7);
  loader.invalidate();
  EXPECT_EQ(gain_seen_by(binary.load(device, "k")), 7U);
}

}  // namespace
}  // namespace kernspect::test
