// What a launch or a load has to say reaches the caller, and as data.
#include <atomic>

#include "support.hpp"

namespace kernspect::test {
namespace {

class Faults : public testing::Test {
 protected:
  static void fault_on_a_released_stream(const Device& device) {
    const Kernel kernel = Binary(bytes_of(fill_module(1))).load(device, "fill");
    const Stream stream(device);
    kernel.launch({1, 2, 0, &stream}, Buffer<int>(device, 1));
  }

  Device device{"cpu"};
  Kernel fill = Binary(bytes_of(fill_module(1))).load(device, "fill");
};

TEST_F(Faults, OfAReleasedStreamComeOnceFromTheNextWait) {
  fault_on_a_released_stream(device);
  EXPECT_THAT(failure_of([&] { Stream(device).synchronize(); }),
              AllOf(HasSubstr("kernel_fault"), HasSubstr("past the end")));
  EXPECT_EQ(stored_by(fill), 1U);
  fault_on_a_released_stream(device);
  EXPECT_THAT(failure_of([&] { stored_by(fill); }), HasSubstr("kernel_fault"));
  EXPECT_EQ(stored_by(fill), 1U);
}

TEST_F(Faults, ThatNoWaitReportsGoToStandardError) {
  testing::internal::CaptureStderr();
  fault_on_a_released_stream(Device("cpu"));
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("past the end"));
}

TEST_F(Faults, AreFindingsWithABlockAndAThread) {
  try {
    fill.launch({1, 4}, Buffer<int>(device, 3));
    FAIL() << "the fourth thread writes past the end";
  } catch (const Error& error) {
    std::string json = error.json();
    std::erase_if(json, [](char c) { return c == ' ' || c == '\n'; });
    EXPECT_THAT(json, AllOf(HasSubstr(R"("findings":[{)"), HasSubstr(R"("thread":[3,0,0])"),
                            HasSubstr(R"("block":[0,0,0])")));
    EXPECT_EQ(error.diagnostics().at(0).line, 7U);
  }
}

TEST(Diagnostics, IncludeTheWarningsOfASidecar) {
  const Folder folder;
  const std::string sidecar = folder.write("k.json", "{\n\"paramters\": []}");
  Binary(folder.write("k.ptx", fill_module(1))).load(Device("cpu"), "fill");
  ASSERT_EQ(last_diagnostics().size(), 1U);
  const Diagnostic warning = last_diagnostics()[0];
  EXPECT_EQ(std::tuple(warning.is_warning, warning.file, warning.line), std::tuple(true, sidecar, 2U));
  EXPECT_THAT(warning.message, HasSubstr("did you mean \"parameters\""));
}

TEST(Diagnostics, NameNoFlagOfTheCommandLine) {
  const Kernel fill = Binary(bytes_of(fill_module(1))).load(Device("cpu"), "fill");
  EXPECT_THAT(failure_of([&] { fill.launch({}, nullptr); }),
              AllOf(HasSubstr("the grid is unknown"), testing::Not(HasSubstr("--"))));
}

TEST(Launch, KeepsToTheLoadersLimitOnSharedMemory) {
  const Kernel kernel = Binary(bytes_of(module_of(".entry k() { ret; }")), Loader({.max_shared = 1024}))
                            .load(Device("cpu"), "k");
  EXPECT_EQ(failure_of([&] { kernel.launch({1, 1, 1024}); }), "ok");
  EXPECT_THAT(failure_of([&] { kernel.launch({1, 1, 1025}); }), HasSubstr("limit_exceeded"));
}

TEST(Launch, CanBeStopped) {
  const Kernel spin = Binary(bytes_of(module_of(".entry k() { L: bra L; }"))).load(Device("cpu"), "k");
  std::atomic<int> questions = 0;
  const auto is_enough = [](void* count) { return ++*static_cast<std::atomic<int>*>(count) > 3 ? 1 : 0; };
  EXPECT_THAT(
      failure_of([&] {
        spin.launch(
            {.grid = 1, .block = 1, .timeout_seconds = 60, .should_stop = is_enough, .user = &questions});
      }),
      HasSubstr("interrupted"));
}

TEST(Reflection, GivesValuesThatOutliveTheirSignature) {
  const auto signature = [] { return Binary(bytes_of(fill_module(1))).find("fill"); };
  const auto info = signature().info();
  const std::vector<Parameter> parameters = signature().parameters();
  EXPECT_STREQ(info.name, "fill");
  EXPECT_EQ(parameters.at(0).name, "out");
}

TEST(Reflection, ChoosesAnImageAndAnswersQuestionsAboutARelease) {
  const std::string path = in_root("tests/fixtures/saxpy.o");
  for (const ks_image_info& image : Binary(path).images())
    EXPECT_EQ(Binary(path, Loader({.has_image = 1, .image = image.index})).find("saxpy").info().image,
              image.index);
  EXPECT_THAT(Binary(path).compat("H100"), HasSubstr("\"native\""));
  EXPECT_THAT(Binary(path).size(), HasSubstr("\"document\": \"size\""));
  EXPECT_THAT(diff(path, in_root("examples/squares.ptx")), HasSubstr("removed"));
}

}  // namespace
}  // namespace kernspect::test
