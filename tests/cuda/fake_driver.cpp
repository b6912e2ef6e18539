// A test double of libcuda. It aborts when a rule of the real driver is broken, and runs PTX on the
// CPU device. Launches wait until something synchronises, as late as a GPU could run them.
//
// FAKE_CUDA_ARCH and FAKE_CUDA_VERSION choose the GPU and the driver. FAKE_CUDA_MODE is "stub",
// "bad-jit" or "moved-parameter". FAKE_CUDA_LOG makes it describe each load, launch and wait.
// FAKE_CUDA_FAULT is the error that a faulting kernel gives, and FAKE_CUDA_POINTER_DEVICE the GPU of all
// memory. FAKE_CUDA_PAGEABLE=1 says that the GPU reaches all of the host's memory.
#include <elf.h>

#include <cstdio>
#include <cstring>
#include <mutex>

#include "devices/cpu/cpu_device.hpp"
#include "devices/cuda/driver_api.hpp"
#include "formats/elf.hpp"
#include "loader/binary.hpp"
#include "ptx/scan.hpp"

namespace kernspect::cuda {
namespace {

constexpr Result kInvalidValue = 1;
constexpr uint64_t kDefaultShared = 48 << 10;
constexpr int kOptInShared = 101376;

struct Module;

struct Function {
  Module* module;
  Kernel kernel;
  std::optional<int> dynamic_shared = {};
  int carveout = -1;
  bool allows_large_clusters = false;
};

struct Module {
  std::unique_ptr<DeviceCode> loaded;
  std::shared_ptr<DeviceModule> code;  // null for a cubin, which is accepted and not run
  std::map<std::string, Function> functions = {};
  std::map<std::string, DeviceRange> cubin_variables = {};
};

struct Pending {
  Handle stream;
  const Function* function;
  LaunchShape shape;
  std::vector<uint8_t> arguments;
};

struct State {
  std::mutex mutex;
  std::shared_ptr<Device> cpu = make_cpu_device();
  bool is_initialized = false;
  int retains = 0;
  Result sticky = kSuccess;
  std::vector<Pending> pending;
};

State& state() {
  static State& instance = *new State;
  return instance;
}

thread_local int context_depth = 0;

std::string setting(const char* name, const char* fallback = "") {
  const char* value = std::getenv(name);
  return value != nullptr ? value : fallback;
}

uint32_t architecture() {
  return std::stoul(setting("FAKE_CUDA_ARCH", "86"));
}

void log(const std::string& line) {
  if (!setting("FAKE_CUDA_LOG").empty()) std::fprintf(stderr, "driver: %s\n", line.c_str());
}

void require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "a rule of the driver is broken: %s\n", rule);
  std::abort();
}

// For a call that needs a current context.
template <class Work>
Result in_context(const Work& work) {
  const std::lock_guard lock(state().mutex);
  require(context_depth > 0 && state().retains > 0, "a retained context must be current");
  try {
    return work();
  } catch (const Error&) {
    return kInvalidValue;
  }
}

// Nothing for all streams.
Result finish(std::optional<Handle> stream) {
  std::erase_if(state().pending, [&](const Pending& launch) {
    if (stream && *stream != launch.stream) return false;
    try {
      const std::shared_ptr<DeviceModule>& code = launch.function->module->code;
      if (code && state().sticky == kSuccess)
        code->launch(launch.function->kernel, launch.shape, {launch.arguments}, {});
    } catch (const Error&) {
      state().sticky = std::stoi(setting("FAKE_CUDA_FAULT", "700"));
    }
    return true;
  });
  return state().sticky;
}

Result cuInit(unsigned flags) {
  require(flags == 0, "cuInit takes no flags");
  state().is_initialized = true;
  return kSuccess;
}

Result cuDriverGetVersion(int* version) {
  *version = std::stoi(setting("FAKE_CUDA_VERSION", "13000"));
  return kSuccess;
}

Result cuGetErrorString(Result, const char** text) {
  *text = "the double refuses";
  return kSuccess;
}

Result cuDeviceGetCount(int* count) {
  require(state().is_initialized, "cuInit comes first");
  *count = 2;
  return kSuccess;
}

Result cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return kSuccess;
}

Result cuDeviceGetName(char* name, int size, int) {
  std::snprintf(name, size, "Test Double");
  return kSuccess;
}

Result cuDeviceGetAttribute(int* value, int which, int) {
  const std::map<int, uint32_t> values = {{1, 1024},
                                          {2, 1024},
                                          {3, 1024},
                                          {4, 64},
                                          {5, INT32_MAX},
                                          {6, 65535},
                                          {7, 65535},
                                          {12, 65536},
                                          {16, 84},
                                          {75, architecture() / 10},
                                          {76, architecture() % 10},
                                          {88, std::stoi(setting("FAKE_CUDA_PAGEABLE", "0"))},
                                          {97, kOptInShared}};
  *value = static_cast<int>(values.at(which));
  return kSuccess;
}

Result cuDevicePrimaryCtxRetain(Handle* context, int) {
  const std::lock_guard lock(state().mutex);
  ++state().retains;
  *context = &state();
  return kSuccess;
}

Result cuDevicePrimaryCtxRelease(int) {
  const std::lock_guard lock(state().mutex);
  require(--state().retains >= 0 && context_depth == 0,
          "each release follows a retain, and each push is popped");
  require(state().retains > 0 || state().pending.empty(), "the last release resets the context");
  return kSuccess;
}

Result cuCtxPushCurrent(Handle context) {
  require(context == &state(), "only the primary context is used");
  ++context_depth;
  return kSuccess;
}

Result cuCtxPopCurrent(Handle*) {
  require(--context_depth >= 0, "each pop follows a push");
  return kSuccess;
}

Result cuCtxSynchronize() {
  return in_context([] { return finish(std::nullopt); });
}

Result cuStreamCreate(Handle* stream, unsigned) {
  *stream = new char;
  return in_context([] { return kSuccess; });
}

Result cuStreamDestroy(Handle stream) {
  delete static_cast<char*>(stream);
  return in_context([] { return kSuccess; });
}

Result cuPointerGetAttribute(void* value, int which, uint64_t address) {
  require(which == 9, "only a pointer's device is asked for");
  // The tests of arrays make up an address above all real ones for memory that is never used.
  if (address >> 48 == 0 && state().cpu->classify(address) != AddressKind::Reachable) return kInvalidValue;
  *static_cast<int*>(value) = std::stoi(setting("FAKE_CUDA_POINTER_DEVICE", "0"));
  return kSuccess;
}

Result cuStreamSynchronize(Handle stream) {
  if (stream != nullptr) log(fmt::format("wait for stream {}", reinterpret_cast<uintptr_t>(stream)));
  return in_context([&] { return finish(stream); });
}

Result cuMemAlloc(uint64_t* address, size_t size) {
  return in_context([&] {
    if (size == 0) return kInvalidValue;
    *address = state().cpu->allocate(size);
    state().cpu->write(*address, std::vector<uint8_t>(size, 0xcd));
    return state().sticky;
  });
}

Result cuMemFree(uint64_t address) {
  return in_context([&] {
    state().cpu->release(address);
    return kSuccess;
  });
}

Result cuMemcpyHtoD(uint64_t address, const void* data, size_t size) {
  return in_context([&] {
    finish(nullptr);
    state().cpu->write(address, {static_cast<const uint8_t*>(data), size});
    return state().sticky;
  });
}

Result cuMemcpyDtoH(void* data, uint64_t address, size_t size) {
  return in_context([&] {
    finish(nullptr);
    state().cpu->read(address, {static_cast<uint8_t*>(data), size});
    return state().sticky;
  });
}

// The copy is made at once, after all that comes before it.
Result cuMemcpyAsync(uint64_t to, uint64_t from, size_t size, Handle stream) {
  return in_context([&] {
    finish(stream);
    state().cpu->copy(to, from, size);
    return state().sticky;
  });
}

// An event is the stream that it was last recorded on.
Result cuEventCreate(Handle* event, unsigned) {
  *event = new Handle();
  return in_context([] { return kSuccess; });
}

Result cuEventDestroy(Handle event) {
  delete static_cast<Handle*>(event);
  return in_context([] { return kSuccess; });
}

Result cuEventRecord(Handle event, Handle stream) {
  *static_cast<Handle*>(event) = stream;
  return in_context([] { return kSuccess; });
}

Result cuEventQuery(Handle event) {
  return in_context([event] {
    const bool is_pending =
        std::ranges::count(state().pending, *static_cast<Handle*>(event), &Pending::stream) != 0;
    return is_pending ? kNotReady : state().sticky;
  });
}

Result cuEventSynchronize(Handle event) {
  return in_context([event] { return finish(*static_cast<Handle*>(event)); });
}

Result cuEventElapsedTime(float* elapsed, Handle start, Handle end) {
  require(cuEventQuery(start) != kNotReady && cuEventQuery(end) != kNotReady,
          "only events that are done have a time");
  *elapsed = 0;
  return kSuccess;
}

Result cuStreamWaitEvent(Handle, Handle event, unsigned) {
  return cuEventSynchronize(event);
}

// The map's bytes are its arguments, so that a test can see them.
Result cuTensorMapEncodeTiled(void* map, int element, uint32_t rank, void*, const uint64_t* sizes,
                              const uint64_t* strides, const uint32_t* box, const uint32_t* steps,
                              int interleave, int swizzle, int, int fill) {
  require(reinterpret_cast<uintptr_t>(map) % 64 == 0 && rank == 2 && steps[1] == 1 && interleave == 0,
          "the map is a plain one");
  const std::array<uint64_t, 8> words = {static_cast<uint64_t>(element),
                                         sizes[0],
                                         sizes[1],
                                         strides[0],
                                         box[0],
                                         box[1],
                                         static_cast<uint64_t>(swizzle),
                                         static_cast<uint64_t>(fill)};
  std::memcpy(map, words.data(), sizeof words);
  return kSuccess;
}

Result cuMemsetD8(uint64_t address, unsigned char value, size_t size) {
  return cuMemcpyHtoD(address, std::vector<uint8_t>(size, value).data(), size);
}

// As for the real driver, the length must be found from the image itself.
std::string read_image(const char* image) {
  require(std::strncmp(image, "\x50\xed\x55\xba", 4) != 0, "the image is chosen before the driver sees it");
  if (std::strncmp(image, "\177ELF", 4) != 0) return image;
  const auto field = [image](size_t offset, size_t size) {
    uint64_t value = 0;
    std::memcpy(&value, image + offset, size);
    return value;
  };
  return {image, field(0x28, 8) + field(0x3a, 2) * field(0x3c, 2)};
}

Result cuModuleLoadDataEx(Handle* handle, const void* image, unsigned count, int* options, void** values) {
  return in_context([&] {
    std::map<int, uintptr_t> given;
    for (unsigned i = 0; i < count; ++i) given[options[i]] = reinterpret_cast<uintptr_t>(values[i]);
    if (setting("FAKE_CUDA_MODE") == "bad-jit") {
      std::snprintf(reinterpret_cast<char*>(given.at(5)), given.at(6), "ptxas fatal: the log's own words");
      return kInvalidPtx;
    }
    const Blob content = Blob::from_string(read_image(static_cast<const char*>(image)));
    const Image found = Binary::from_memory(content, "image", {}).catalog().images[0];
    if (!runs_on(found.kind, found.target.value_or(Target{}), architecture())) return kNoBinaryForGpu;
    log(fmt::format("load {}, optimisation {}, registers {}", describe(found), given[7], given[0]));
    const bool is_ptx = found.kind == ImageKind::Ptx;
    auto* module = new Module;
    if (is_ptx) {
      module->loaded = state().cpu->load(
          {content, std::make_shared<const ptx::Module>(ptx::scan_module(content, "image"))});
      module->code = module->loaded->instantiate("image", {});
    } else {
      for (const ElfSymbol& symbol : ElfFile(ByteReader(content.bytes(), "image")).read_symbols()) {
        if (symbol.type == STT_OBJECT)
          module->cubin_variables[std::string(symbol.name)] = {state().cpu->allocate(symbol.size),
                                                               symbol.size};
      }
    }
    const Config config{.arch = is_ptx ? std::optional(Target{architecture()}) : std::nullopt};
    for (const Kernel& kernel : Binary::from_memory(content, "image", config).inspect({}).kernels)
      module->functions.emplace(kernel.name, Function{module, kernel});
    *handle = module;
    return kSuccess;
  });
}

Result cuModuleUnload(Handle module) {
  return in_context([&] {
    for (const Pending& launch : state().pending)
      require(launch.function->module != module, "a module outlives its launches");
    delete static_cast<Module*>(module);
    return kSuccess;
  });
}

Result cuModuleGetFunction(Handle* function, Handle module, const char* name) {
  return in_context([&] {
    *function = &static_cast<Module*>(module)->functions.at(name);
    return kSuccess;
  });
}

// A cubin's variables are plain memory that starts as zeros, since its code never runs.
std::optional<DeviceRange> find_variable(const Module& module, const std::string& name) {
  if (module.code) {
    const std::optional<DeviceVariable> found = module.code->find_variable(name);
    return found ? std::optional(found->range) : std::nullopt;
  }
  const auto found = module.cubin_variables.find(name);
  return found != module.cubin_variables.end() ? std::optional(found->second) : std::nullopt;
}

Result cuModuleGetGlobal(uint64_t* address, size_t* size, Handle module, const char* name) {
  return in_context([&] {
    const std::optional<DeviceRange> range = find_variable(*static_cast<Module*>(module), name);
    if (range) std::tie(*address, *size) = std::pair(range->address, range->size);
    return range ? kSuccess : kNotFound;
  });
}

Result cuFuncSetAttribute(Handle handle, int which, int value) {
  return in_context([&] {
    Function& function = *static_cast<Function*>(handle);
    if (which == 8) function.dynamic_shared = value;
    if (which == 9) function.carveout = value;
    if (which == 14) function.allows_large_clusters = value != 0;
    return function.kernel.shared_memory_static.value_or(0) + function.dynamic_shared.value_or(0) <=
                   kOptInShared
               ? kSuccess
               : kInvalidValue;
  });
}

Result cuFuncGetParamInfo(Handle function, size_t index, size_t* offset, size_t* size) {
  const Parameter& parameter = static_cast<Function*>(function)->kernel.parameters.at(index);
  *offset = parameter.offset.value_or(0) + (setting("FAKE_CUDA_MODE") == "moved-parameter" ? 4 : 0);
  *size = parameter.size;
  return kSuccess;
}

Result cuLaunchKernelEx(const LaunchConfig* config, Handle handle, void**, void** extra) {
  return in_context([&] {
    const Function& function = *static_cast<Function*>(handle);
    const auto dims = [](const auto& axes) { return Dim3{axes[0], axes[1], axes[2]}; };
    const Bytes arguments =
        extra == nullptr ? Bytes() : Bytes(static_cast<uint8_t*>(extra[1]), *static_cast<size_t*>(extra[3]));
    require(arguments.size() == function.kernel.param_bytes, "the argument block has no tail padding");
    const uint64_t fixed = function.kernel.shared_memory_static.value_or(0);
    require(int64_t{config->dynamic_shared} <= function.dynamic_shared.value_or(kDefaultShared - fixed),
            "large shared memory needs opting in");
    Dim3 cluster;
    bool is_cooperative = false;
    for (const LaunchAttribute& attribute : std::span(config->attributes, config->attribute_count)) {
      if (attribute.id == 2) is_cooperative = attribute.value[0] != 0;
      if (attribute.id == 4) cluster = dims(attribute.value);
    }
    require(function.kernel.blocks_are_clusters == true ||
                (config->grid[0] % cluster.x == 0 && config->grid[1] % cluster.y == 0),
            "the cluster divides the grid");
    require(cluster.volume() <= 8 || function.allows_large_clusters,
            "a cluster of over 8 blocks needs opting in");
    log(fmt::format("launch {}, cluster {}, carveout {}, grid {}, stream {}{}", function.kernel.name,
                    to_string(cluster), function.carveout, to_string(dims(config->grid)),
                    reinterpret_cast<uintptr_t>(config->stream), is_cooperative ? ", cooperative" : ""));
    state().pending.push_back({config->stream,
                               &function,
                               {dims(config->grid), dims(config->block), config->dynamic_shared, cluster},
                               {arguments.begin(), arguments.end()}});
    return state().sticky;
  });
}

}  // namespace

extern "C" [[gnu::visibility("default")]] Result cuGetProcAddress_v2(const char* name, void** function,
                                                                     int version, uint64_t, int*) {
  if (setting("FAKE_CUDA_MODE") == "stub") return kStubLibrary;
  require(version < 13000, "the version is pinned below 13000, where signatures change");
  const std::map<std::string, void*> functions = {
#define DRIVER_FUNCTION(id, ...) {#id, reinterpret_cast<void*>(static_cast<decltype(Driver::id)>(id))},
#include "devices/cuda/driver.def"
#undef DRIVER_FUNCTION
      {"cuFuncGetParamInfo", reinterpret_cast<void*>(cuFuncGetParamInfo)}};
  *function = functions.at(name);
  return kSuccess;
}

}  // namespace kernspect::cuda
