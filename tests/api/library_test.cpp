// Reflection, the cache, and what only the CPU device does.
#include <cstring>
#include <latch>
#include <thread>

#include "support.hpp"

namespace kernspect::test {
namespace {

TEST(Reflection, DescribesImagesKernelsAndParameters) {
  const Binary binary(in_root("tests/fixtures/saxpy.o"));
  EXPECT_EQ(binary.images().size(), 3U);
  EXPECT_EQ(binary.kernels().size(), 3U);
  EXPECT_THAT(binary.ptx("saxpy"), HasSubstr(".entry saxpy("));
  const Signature signature = binary.find("saxpy", "RTX 3090");
  EXPECT_STREQ(signature.info().target, "sm_80");
  EXPECT_STREQ(signature.info().kind, "cubin");
  EXPECT_EQ(std::memcmp(binary.image_data(signature.info().image).data(), "\177ELF", 4), 0);
  const ks_parameter_info y = signature.parameter(3);
  EXPECT_EQ(std::tuple(y.offset, y.size, y.is_pointer, y.direction, y.element_type),
            std::tuple(16, 8U, 1, KS_INOUT, KS_F32));
  EXPECT_EQ(binary.find("saxpy").info().registers, KS_UNKNOWN);
  EXPECT_STREQ(Binary(in_root("tests/fixtures/saxpy.o"), Loader({.kind = "cubin"})).find("saxpy").info().kind,
               "cubin");
  EXPECT_THAT(failure_of([&] { binary.find("saxpy", "sm_75"); }),
              HasSubstr("add -gencode arch=compute_75,code=sm_75"));
  EXPECT_THAT(failure_of([&] { binary.find("saxpi"); }), HasSubstr("did you mean 'saxpy'"));
}

TEST(Reflection, PacksForTheGpuThatWasAskedFor) {
  const Binary binary(in_root("tests/fixtures/layouts.ptx"));
  std::array<std::byte, 256> block{};
  const std::array<float, 16> tile = {1.5F};
  for (const auto& [gpu, offset] : {std::pair("sm_80", 32U), {"sm_90", 48U}}) {
    EXPECT_EQ(binary.find("overaligned", gpu).pack(block, 7, tile, nullptr).size(), offset + 72);
    EXPECT_EQ(std::memcmp(&block[offset], &tile, sizeof tile), 0);
  }
  EXPECT_THAT(
      failure_of([&] { binary.find("overaligned").pack(std::span(block).first(8), 7, tile, nullptr); }),
      HasSubstr("room for 8"));
}

TEST(CApi, RefusesNullsAndKeepsWithinAnOlderStruct) {
  auto* binary = reinterpret_cast<ks_binary*>(1);
  EXPECT_EQ(ks_binary_open(nullptr, nullptr, &binary), KS_INVALID_ARGUMENT);
  EXPECT_EQ(binary, nullptr);
  EXPECT_EQ(ks_kernel_launch(nullptr, nullptr, nullptr, 0), KS_INVALID_ARGUMENT);
  ks_stats stats{};
  EXPECT_EQ(ks_loader_stats(nullptr, &stats), KS_INVALID_ARGUMENT);
  stats = {.struct_size = offsetof(ks_stats, kernels), .kernels = 12345};
  EXPECT_EQ(ks_loader_stats(nullptr, &stats), KS_OK);
  EXPECT_EQ(stats.kernels, 12345U);
}

TEST(Loader, AppliesItsConfigurationAndCounts) {
  const Loader loader({.max_shared = 1});
  EXPECT_THAT(failure_of([&] { Binary(in_root("tests/fixtures/layouts.ptx"), loader).check(); }),
              HasSubstr("'staged' uses 400 bytes"));
  EXPECT_EQ(
      std::tuple(loader.file_count("ptx"), loader.stats().valid_kernels, loader.stats().invalid_kernels),
      std::tuple(1U, 6U, 1U));
}

TEST(CpuDevice, ChecksBorrowedMemoryAndSurvivesAFault) {
  const Device device("cpu");
  const Kernel fill = Binary(bytes_of(fill_module(7))).load(device, "fill");
  std::vector<int> values(4);
  EXPECT_THAT(failure_of([&] { fill.launch({1, 4}, std::span(values).first(3)); }),
              HasSubstr("past the end of `out` (12 bytes)"));
  EXPECT_EQ(values[3], 0);
  EXPECT_THAT(failure_of([&] { fill.launch({1, 4}, std::span<const int>(values)); }), HasSubstr("read-only"));
  EXPECT_THAT(failure_of([&] { fill.launch({1, 4}, values.data()); }), HasSubstr("has no size"));
  const Stream stream(device);
  fill.launch({1, 5, 0, &stream}, std::span(values));
  EXPECT_THAT(failure_of([&] { stream.synchronize(); }), HasSubstr("kernel_fault"));
  fill.launch({1, 4, 0, &stream}, std::span(values));
  stream.synchronize();
  EXPECT_THAT(values, Each(7));
}

TEST(CpuDevice, RefusesADeclaredAlignmentThatIsNotMet) {
  const Folder folder;
  folder.write("k.json", R"({"parameters": [{"alignment": 8}]})");
  const Device device("cpu");
  alignas(8) std::array<int, 4> values{};
  const Kernel fill = Binary(folder.write("k.ptx", fill_module(1))).load(device, "fill");
  EXPECT_THAT(failure_of([&] { fill.launch({1, 1}, std::span(values).subspan(1)); }),
              HasSubstr("(out) must be aligned to 8 bytes"));
  fill.launch({1, 1}, std::span(values).subspan(2));
}

class Cache : public testing::Test {
 protected:
  Kernel load(const std::string& name) const {
    return Binary(folder.path(name), loader).load(device, "fill");
  }

  uint64_t bytes_of_one_module() const {
    const Loader unbounded(ks_config{});
    Binary(bytes_of(fill_module(1)), unbounded).load(device, "fill");
    return unbounded.stats().cache_bytes;
  }

  Folder folder;
  Device device{"cpu"};
  Loader loader{ks_config{.cache_bytes = 5 * bytes_of_one_module() / 2}};
};

TEST_F(Cache, IsKeyedByContentAndDevice) {
  folder.write("a.ptx", fill_module(1));
  folder.write("b.ptx", fill_module(1));
  load("a.ptx");
  load("b.ptx");
  EXPECT_EQ(std::pair(loader.stats().cache_misses, loader.stats().cache_hits), std::pair(1UL, 1UL));
  Binary(folder.path("a.ptx"), loader).load(Device("cpu"), "fill");
  folder.write("a.ptx", fill_module(2));
  load("a.ptx");
  EXPECT_EQ(loader.stats().cache_misses, 3U);
}

TEST_F(Cache, LoadsOnceForConcurrentRequests) {
  folder.write("a.ptx", fill_module(1));
  std::latch start(8);
  std::vector<std::jthread> threads;
  for (int i = 0; i < 8; ++i) {
    threads.emplace_back([&] {
      start.arrive_and_wait();
      load("a.ptx");
    });
  }
  threads.clear();
  EXPECT_EQ(std::pair(loader.stats().cache_misses, loader.stats().cache_hits), std::pair(1UL, 7UL));
}

TEST_F(Cache, EvictsTheLeastRecentlyUsedAndLeavesItsKernelsWorking) {
  for (const int i : {1, 2, 3}) folder.write(std::to_string(i), fill_module(i));
  load("1");
  const Kernel second = load("2");
  load("1");
  load("3");
  load("1");
  EXPECT_EQ(
      std::tuple(loader.stats().cache_misses, loader.stats().cache_evictions, loader.stats().cache_modules),
      std::tuple(3U, 1U, 2U));
  const Buffer<int> out(device, 1);
  second.launch({1, 1}, out);
  EXPECT_THAT(out.read(), ElementsAre(2));
}

TEST_F(Cache, KeepsNothingOfAReleasedDevice) {
  for (int i = 0; i < 10; ++i) Binary(bytes_of(fill_module(i)), loader).load(Device("cpu"), "fill");
  EXPECT_EQ(std::pair(loader.stats().cache_modules, loader.stats().cache_bytes), std::pair(0UL, 0UL));
}

TEST_F(Cache, InvalidatesExactlyOnePath) {
  folder.write("a.ptx", fill_module(1));
  folder.write("a.ptx2", fill_module(2));
  load("a.ptx");
  load("a.ptx2");
  loader.invalidate(folder.path("./a.ptx"));
  load("a.ptx2");
  EXPECT_EQ(loader.stats().cache_misses, 2U);
  load("a.ptx");
  EXPECT_EQ(loader.stats().cache_misses, 3U);
}

}  // namespace
}  // namespace kernspect::test
