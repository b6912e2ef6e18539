#include <atomic>
#include <future>
#include <thread>

#include "support.hpp"

namespace kernspect::test {
namespace {

using namespace std::chrono_literals;

// Polls for longer than a change needs to settle.
std::string any_report(const Watcher& watcher) {
  std::string report;
  for (int i = 0; i < 5; ++i, std::this_thread::sleep_for(2ms))
    watcher.poll([&](const ks_reload& reload) { report += reload.message; });
  return report;
}

class Reload : public testing::Test {
 protected:
  int result_of(const Kernel& kernel) const {
    const Buffer<int> out(device, 1);
    kernel.launch({1, 1}, out);
    return out.read()[0];
  }

  Folder folder;
  Device device{"cpu"};
  Loader loader{ks_config{}};
  std::string path = folder.write("k.ptx", fill_module(1));
  Watcher watcher{device, path, {1, 1}, loader};
  Kernel fill = watcher.kernel("fill");
};

TEST_F(Reload, FollowsEveryWayOfSaving) {
  folder.write("k.ptx", fill_module(2));
  EXPECT_EQ(next_report(watcher), "reloaded " + path);
  EXPECT_EQ(result_of(fill), 2);
  std::filesystem::rename(folder.write("draft", fill_module(3)), path);
  next_report(watcher);
  EXPECT_EQ(result_of(fill), 3);
  std::filesystem::remove(path);
  EXPECT_THAT(next_report(watcher), HasSubstr("the file is gone"));
  EXPECT_EQ(result_of(fill), 3);
  folder.write("k.ptx", fill_module(4));
  next_report(watcher);
  EXPECT_EQ(result_of(fill), 4);
  folder.write("k.ptx", fill_module(4));
  EXPECT_EQ(any_report(watcher), "");
}

TEST_F(Reload, SaysNothingOfAnEditThatIsStillArriving) {
  const Watcher patient(device, path, {1, 600'000}, loader);
  const Kernel kernel = patient.kernel("fill");
  const std::string text = fill_module(2, ", .param .u32 n");
  folder.write("k.json", R"({"parameters": [{"name": "to"}, {"name": "count"}]})");
  for (size_t size = 0; size + 2 < text.size(); size += 40) {
    folder.write("k.ptx", text.substr(0, size));
    EXPECT_EQ(any_report(patient), "");
    EXPECT_EQ(result_of(kernel), 1);
  }
  folder.write("k.ptx", text);
  EXPECT_THAT(next_report(patient), HasSubstr("parameter 1 (count) (u32) was added (breaking)"));
  EXPECT_THAT(failure_of([&] { result_of(kernel); }), HasSubstr("missing argument 1 (count)"));
}

TEST_F(Reload, KeepsTheLastGoodKernelAndReportsOnce) {
  folder.write("k.ptx", fill_module(2) + "}");
  EXPECT_THAT(next_report(watcher), HasSubstr("k.ptx:10:1: error:"));
  EXPECT_EQ(any_report(watcher), "");
  EXPECT_EQ(result_of(fill), 1);
}

TEST_F(Reload, LoadsNoCodeForAChangedSidecar) {
  folder.write("k.json", R"({"parameters": [{"name": "target"}]})");
  EXPECT_THAT(next_report(watcher), HasSubstr("reloaded the metadata"));
  EXPECT_STREQ(fill.signature().parameter(0).name, "target");
  EXPECT_EQ(loader.stats().cache_misses, 1U);
}

TEST_F(Reload, WatchesAFolderByCallback) {
  std::promise<std::string> reloaded;
  const Watcher all(device, folder.path(),
                    {1, 600'000, [&](const ks_reload& reload) { reloaded.set_value(reload.path); }}, loader);
  folder.write("notes.txt", "no kernel");
  const std::string added = folder.write("new.ptx", fill_module(9));
  EXPECT_EQ(reloaded.get_future().get(), added);
  EXPECT_EQ(result_of(all.kernel("new.ptx", "fill")), 9);
}

TEST_F(Reload, SurvivesTheTruncationOfALargeFile) {
  const Binary binary(folder.write("large.ptx", std::string(8 << 20, '\n') + fill_module(5)), loader);
  folder.write("large.ptx", "");
  EXPECT_EQ(result_of(binary.load(device, "fill")), 5);
}

TEST_F(Reload, SurvivesTheTruncationOfALargeFileInAFolder) {
  const Folder other;
  other.write("large.ptx", fill_module(5) + std::string(8 << 20, '\n'));
  const Binary binary(other.path(), loader);
  other.write("large.ptx", "");
  EXPECT_EQ(result_of(binary.load(device, "fill")), 5);
}

TEST_F(Reload, KeepsToItsFileWhenTheProgramChangesFolder) {
  const std::filesystem::path start = std::filesystem::current_path();
  std::filesystem::current_path(folder.path());
  const Watcher relative(device, "k.ptx", {1, 1}, loader);
  std::filesystem::current_path(start);
  const Kernel kernel = relative.kernel("fill");
  folder.write("k.ptx", fill_module(2));
  next_report(relative);
  EXPECT_EQ(result_of(kernel), 2);
}

TEST_F(Reload, LetsAReleasedKernelBeDeleted) {
  folder.write("k.ptx", fill_module(1) + ".entry old() { ret; }");
  next_report(watcher);
  watcher.kernel("old");
  folder.write("k.ptx", fill_module(2));
  EXPECT_THAT(next_report(watcher), HasSubstr("reloaded"));
  EXPECT_EQ(result_of(fill), 2);
  EXPECT_THAT(failure_of([&] { watcher.kernel("old"); }), HasSubstr("kernel_not_found"));
}

TEST_F(Reload, LeavesEveryLaunchWhollyOldOrWhollyNew) {
  std::atomic<int> newest = 1;
  const auto keep_launching = [&](const std::stop_token& stop) {
    const Buffer<int> out(device, 64);
    while (!stop.stop_requested()) {
      const int oldest = newest;
      fill.launch({4, 64, 0, nullptr, {}, 1}, out);
      const std::vector<int> values = out.read();
      ASSERT_THAT(values, Each(values[0]));
      ASSERT_TRUE(values[0] >= oldest && values[0] % 7 != 0) << values[0];
      std::this_thread::sleep_for(200us);
    }
  };
  std::vector<std::jthread> threads;
  for (int i = 0; i < 8; ++i) threads.emplace_back(keep_launching);
  for (int version = 2; version < 1002; ++version) {
    const bool is_broken = version % 7 == 0;
    folder.write("k.ptx", fill_module(version) + (is_broken ? "oops" : ""));
    ASSERT_THAT(next_report(watcher), HasSubstr(is_broken ? "error" : "reloaded"));
    if (!is_broken) newest = version;
  }
}

}  // namespace
}  // namespace kernspect::test
