// Drives the C API through random opens, loads, launches, variable writes, reloads, evictions and releases,
// and compares all that a kernel sees with a plain model. The model has no cache and no handles. It knows two
// rules:
//
//   - Each opening of a file has its own variables on each device.
//   - Across a reload, a variable keeps its value exactly if it keeps its size and its initialiser.
//
// Each thread has its own files and handles, so its model is exact. The threads share a loader with a small
// cache, and a device, and their files often have equal content. Whatever leaks between them shows as a
// wrong value. KERNSPECT_TEST_SEED chooses other sequences.
#include <malloc.h>

#include <map>
#include <random>

#include "support.hpp"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
extern "C" size_t __sanitizer_get_current_allocated_bytes();
#endif

namespace kernspect::test {
namespace {

struct Source {
  uint32_t version = 0;
  uint32_t first_total = 0;
  uint32_t gain_count = 1;

  bool operator==(const Source&) const = default;

  // Each thread of `add` adds its argument to `total`, and `report` stores the version and both variables.
  std::string text() const {
    return module_of(".global .u32 total = " + std::to_string(first_total) + ";\n.const .u32 gain[" +
                     std::to_string(gain_count) + R"(];
      .entry add(.param .u32 amount) { .reg .b32 %a; ld.param.u32 %a, [amount]; mul.lo.u32 %a, %a, 3; red.global.add.u32 [total], %a; }
      .entry report(.param .u64 out) { .reg .b32 %r; .reg .b64 %p; ld.param.u64 %p, [out];
        ld.global.u32 %r, [total]; st.global.u32 [%p+4], %r; ld.const.u32 %r, [gain]; st.global.u32 [%p+8], %r;
        st.global.u32 [%p], )" +
                     std::to_string(version) + "; }\n");
  }
};

// What the kernels of one opening should see on one device.
struct Expected {
  Source source;
  uint32_t total = source.first_total;
  uint32_t gain = 0;

  void reload(const Source& next) {
    if (next.first_total != source.first_total) total = next.first_total;
    if (next.gain_count != source.gain_count) gain = 0;
    source = next;
  }
};

using SharedExpected = std::shared_ptr<Expected>;

// Calls a function whose last parameter receives a handle.
template <class T, class Function, class... Args>
std::shared_ptr<T> own(void (*release)(T*), Function function, Args... args) {
  return {detail::get<T*>(function, args...), release};
}

class RandomUser {
 public:
  RandomUser(ks_loader* loader, std::shared_ptr<ks_device> common, uint32_t seed)
      : loader_(loader), random_(seed) {
    devices_.push_back(make_device(std::move(common)));
    devices_.push_back(make_device(own(ks_device_release, ks_device_open, "cpu")));
  }

  void act() {
    constexpr std::array kActions = {
        &RandomUser::open,          &RandomUser::watch,        &RandomUser::load,
        &RandomUser::load,          &RandomUser::load_watched, &RandomUser::launch,
        &RandomUser::launch,        &RandomUser::launch,       &RandomUser::launch,
        &RandomUser::take_variable, &RandomUser::use_variable, &RandomUser::use_variable,
        &RandomUser::reload,        &RandomUser::invalidate,   &RandomUser::release,
        &RandomUser::release};
    (this->*kActions[below(kActions.size())])();
  }

  uint32_t comparisons = 0;
  uint32_t reloads = 0;

 private:
  struct OpenDevice {
    std::shared_ptr<ks_device> handle;
    std::shared_ptr<ks_stream> stream;
    uint32_t number = 0;
  };

  struct OpenFile {
    std::shared_ptr<ks_binary> handle;
    Source source;
    std::map<uint32_t, SharedExpected> on_devices = {};
  };

  struct WatchedFile {
    std::shared_ptr<ks_watcher> handle;
    std::string name;
    std::shared_ptr<ks_stream> stream;
    SharedExpected expected;
  };

  struct HeldKernel {
    std::shared_ptr<ks_kernel> handle;
    bool is_add = false;
    std::shared_ptr<ks_stream> stream;
    SharedExpected expected;
  };

  struct HeldVariable {
    std::shared_ptr<ks_buffer> handle;
    bool is_total = false;
    SharedExpected expected;
  };

  uint32_t below(size_t count) { return static_cast<uint32_t>(random_() % count); }
  Source any_source() { return {below(4), below(4) / 3, 1 + below(4) / 3}; }

  template <class T>
  T* any_of(std::vector<T>& all) {
    return all.empty() ? nullptr : &all[below(all.size())];
  }

  template <class T>
  void release_any(std::vector<T>& all) {
    if (!all.empty()) all.erase(all.begin() + below(all.size()));
  }

  // The lists stay short, so that what is in them is used again and again.
  template <class T>
  void keep(std::vector<T>& all, size_t most, T added) {
    if (all.size() == most) release_any(all);
    all.push_back(std::move(added));
  }

  OpenDevice make_device(std::shared_ptr<ks_device> handle) {
    std::shared_ptr<ks_stream> stream = own(ks_stream_release, ks_stream_create, handle.get());
    return {std::move(handle), std::move(stream), next_number_++};
  }

  void open() {
    const Source source = any_source();
    const std::string path = folder_.write("opened.ptx", source.text());
    keep(files_, 3, {own(ks_binary_release, ks_binary_open, loader_, path.c_str()), source});
  }

  void watch() {
    if (watched_.size() == 2) return;
    const Source source = any_source();
    const OpenDevice& device = *any_of(devices_);
    const std::string name = std::to_string(next_number_++) + ".ptx";
    const ks_watch_options quick{sizeof quick, 1, 1};
    watched_.push_back({own(ks_watcher_release, ks_watcher_create, loader_, device.handle.get(),
                            folder_.write(name, source.text()).c_str(), &quick),
                        name, device.stream, std::make_shared<Expected>(Expected{source})});
  }

  void load() {
    OpenFile* file = any_of(files_);
    if (file == nullptr) return;
    const OpenDevice& device = *any_of(devices_);
    SharedExpected& expected = file->on_devices[device.number];
    if (!expected) expected = std::make_shared<Expected>(Expected{file->source});
    const bool is_add = below(2) == 0;
    keep(kernels_, 8,
         {own(ks_kernel_release, ks_kernel_load, device.handle.get(), file->handle.get(),
              is_add ? "add" : "report"),
          is_add, device.stream, expected});
  }

  void load_watched() {
    const WatchedFile* file = any_of(watched_);
    if (file == nullptr) return;
    const bool is_add = below(2) == 0;
    keep(kernels_, 8,
         {own(ks_kernel_release, ks_watcher_kernel, file->handle.get(), nullptr, is_add ? "add" : "report"),
          is_add, file->stream, file->expected});
  }

  void launch() {
    const HeldKernel* kernel = any_of(kernels_);
    if (kernel == nullptr) return;
    Expected& expected = *kernel->expected;
    ks_launch launch{.struct_size = sizeof launch,
                     .grid = {1},
                     .block = {1},
                     .stream = below(2) == 0 ? kernel->stream.get() : nullptr,
                     .threads = 2,
                     .engine = below(2) == 0 ? KS_ENGINE_JIT : KS_ENGINE_INTERPRETER};
    const uint32_t amount = below(1000);
    std::array<uint32_t, 3> seen{};
    ks_arg argument{.kind = KS_ARG_POINTER, .data = seen.data(), .size = sizeof seen};
    if (kernel->is_add) {
      launch.grid[0] = 1 + below(6);
      launch.block[0] = 1 + below(64);
      argument = {.kind = KS_ARG_SCALAR, .type = KS_U32, .data = &amount};
      expected.total += 3 * amount * launch.grid[0] * launch.block[0];
    }
    detail::check(ks_kernel_launch(kernel->handle.get(), &launch, &argument, 1));
    if (launch.stream != nullptr) detail::check(ks_stream_synchronize(launch.stream));
    if (kernel->is_add) return;
    EXPECT_THAT(seen, ElementsAre(expected.source.version, expected.total, expected.gain));
    ++comparisons;
  }

  void take_variable() {
    const HeldKernel* kernel = any_of(kernels_);
    if (kernel == nullptr) return;
    const bool is_total = below(2) == 0;
    keep(variables_, 4,
         {own(ks_buffer_release, ks_kernel_variable, kernel->handle.get(), is_total ? "total" : "gain"),
          is_total, kernel->expected});
  }

  void use_variable() {
    const HeldVariable* variable = any_of(variables_);
    if (variable == nullptr) return;
    Expected& expected = *variable->expected;
    uint32_t& value = variable->is_total ? expected.total : expected.gain;
    uint32_t seen = 0;
    detail::check(ks_buffer_read(variable->handle.get(), 0, &seen, sizeof seen));
    EXPECT_EQ(seen, value);
    EXPECT_EQ(ks_buffer_size(variable->handle.get()),
              variable->is_total ? 4 : 4 * expected.source.gain_count);
    ++comparisons;
    value = below(1000);
    detail::check(ks_buffer_write(variable->handle.get(), 0, &value, sizeof value));
  }

  // Saves by renaming, so that the watcher sees one change.
  ks_reload_kind save_and_wait(const WatchedFile& file, const std::string& text) const {
    std::filesystem::rename(folder_.write("draft", text), folder_.path(file.name));
    std::optional<ks_reload_kind> kind;
    const auto note = [](const ks_reload* reload, void* noted) {
      *static_cast<decltype(kind)*>(noted) = reload->kind;
    };
    for (int turn = 0; !kind && turn < 100'000; ++turn) {
      detail::check(ks_watcher_poll(file.handle.get(), note, &kind));
      std::this_thread::sleep_for(std::chrono::microseconds(500));
    }
    return kind.value();
  }

  void reload() {
    const WatchedFile* file = any_of(watched_);
    const Source next = any_source();
    if (file == nullptr || next == file->expected->source) return;
    if (below(4) == 0) {
      EXPECT_EQ(save_and_wait(*file, any_source().text() + "}"), KS_RELOAD_FAILED);
      launch();
    }
    EXPECT_EQ(save_and_wait(*file, next.text()), KS_RELOADED_CODE);
    file->expected->reload(next);
    ++reloads;
  }

  void invalidate() {
    detail::check(
        ks_loader_invalidate(loader_, below(8) == 0 ? nullptr : folder_.path("opened.ptx").c_str()));
  }

  void release() {
    switch (below(8)) {
      case 0: return release_any(files_);
      case 1: return release_any(watched_);
      case 2: devices_[1] = make_device(own(ks_device_release, ks_device_open, "cpu")); return;
      case 3: return release_any(variables_);
      default: return release_any(kernels_);
    }
  }

  Folder folder_;
  ks_loader* loader_;
  std::mt19937 random_;
  uint32_t next_number_ = 0;
  std::vector<OpenDevice> devices_;
  std::vector<OpenFile> files_;
  std::vector<WatchedFile> watched_;
  std::vector<HeldKernel> kernels_;
  std::vector<HeldVariable> variables_;
};

TEST(Model, EveryKernelSeesWhatThePlainModelSays) {
  constexpr uint32_t kThreads = 3;
  const char* chosen = std::getenv("KERNSPECT_TEST_SEED");
  const uint32_t seed = chosen != nullptr ? std::stoul(chosen) : 1;
  constexpr uint64_t kCacheBytes = 10'000;  // for about four modules
  const Loader loader({.cache_bytes = kCacheBytes});
  const std::shared_ptr<ks_device> common = own(ks_device_release, ks_device_open, "cpu");
  const auto use = [&](uint32_t own_seed) {
    RandomUser user(loader.get(), common, own_seed);
    for (int step = 0; step < 3000 && !testing::Test::HasFailure(); ++step) {
      SCOPED_TRACE(testing::Message() << "seed " << own_seed << ", step " << step);
      EXPECT_EQ(failure_of([&] { user.act(); }), "ok");
    }
    EXPECT_GT(user.comparisons, 400U);
    EXPECT_GT(user.reloads, 50U);
  };
  std::vector<std::jthread> threads;
  for (uint32_t i = 0; i < kThreads; ++i) threads.emplace_back(use, seed * kThreads + i);
  threads.clear();
  EXPECT_GT(loader.stats().cache_evictions, 0U);
  EXPECT_LE(loader.stats().cache_bytes, kCacheBytes);
}

size_t heap_in_use() {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  return __sanitizer_get_current_allocated_bytes();
#else
  return ::mallinfo2().uordblks + ::mallinfo2().hblkhd;
#endif
}

size_t count_of_mappings() {
  std::ifstream maps("/proc/self/maps");
  return std::count(std::istreambuf_iterator(maps), {}, '\n');
}

// Compiled code and large variables are mapped, and all else is on the heap. One version takes over 10,000
// bytes. The allowance is for the freed blocks that malloc keeps for each thread, and counts as in use.
TEST(Model, MemoryDoesNotGrowWithTheNumberOfReloads) {
  constexpr uint32_t kWarmUp = 100;
  constexpr uint32_t kMeasured = 300;
  const Folder folder;
  const Device device("cpu");
  const Watcher watcher(device, folder.write("k.ptx", Source{}.text()), {1, 600'000}, Loader(ks_config{}));
  const Kernel report = watcher.kernel("report");
  const Buffer<uint32_t> gain = report.variable<uint32_t>("gain");
  const Buffer<uint32_t> seen(device, 3);
  // The device remembers its last few thousand released addresses, so that record is filled beforehand.
  for (int i = 0; i < 5000; ++i) Buffer<uint32_t>(device, 1).size();
  size_t heap = 0;
  size_t mappings = 0;
  for (uint32_t version = 1; version <= kWarmUp + kMeasured; ++version) {
    folder.write("k.ptx", Source{version, version, 10'000 + version % 2}.text());
    ASSERT_THAT(next_report(watcher), HasSubstr("reloaded"));
    gain.write(std::array{version});
    report.launch({.grid = 1, .block = 1, .engine = version % 2 == 0 ? KS_ENGINE_JIT : KS_ENGINE_INTERPRETER},
                  seen);
    ASSERT_THAT(seen.read(), Each(version));
    if (version == kWarmUp) std::tie(heap, mappings) = std::pair(heap_in_use(), count_of_mappings());
  }
  EXPECT_LT(heap_in_use(), heap + 200 * kMeasured);
  EXPECT_LT(count_of_mappings(), mappings + kMeasured / 10);
}

}  // namespace
}  // namespace kernspect::test
