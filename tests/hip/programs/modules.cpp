// The module API, from a program that any C++ compiler builds and that has no kernels of its own.
//
//   modules use FILE        checks the module of module.hip
//   modules load FILE...    prints what loading each file gives, from its path and then from memory
#include <array>
#include <fstream>
#include <iterator>
#include <string>

#include "expect.h"

namespace {

struct Step {
  char sign;
  long amount;
};

std::string content_of(const char* path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

hipFunction_t function_of(hipModule_t module, const char* name) {
  hipFunction_t function = nullptr;
  SUCCEEDS(hipModuleGetFunction(&function, module, name));
  return function;
}

template <class T>
T* global_of(hipModule_t module, const char* name, size_t count = 1) {
  void* address = nullptr;
  size_t size = 0;
  CHECK(hipModuleGetGlobal(&address, &size, module, name) == hipSuccess && size == count * sizeof(T));
  return static_cast<T*>(address);
}

template <class... Types>
hipError_t launch(hipFunction_t function, unsigned threads, Types... values) {
  void* arguments[] = {&values...};
  return hipModuleLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, nullptr, arguments, nullptr);
}

void check_launches(hipModule_t module, int* data) {
  hipFunction_t add = function_of(module, "add");
  SUCCEEDS(launch(add, 2, char{1}, data, Step{'+', 100}));
  CHECK(to_host(data, 2) == Ints{112, 123});

  struct {
    char first;
    int* data;
    Step step;
  } packed{2, data, {'-', 50}};
  size_t size = sizeof packed;
  void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &packed, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   HIP_LAUNCH_PARAM_END};
  SUCCEEDS(hipModuleLaunchKernel(add, 1, 1, 1, 2, 1, 1, 0, nullptr, nullptr, extra));
  CHECK(to_host(data, 2) == Ints{74, 95});
  REFUSED(hipErrorInvalidValue, hipModuleLaunchKernel(add, 1, 1, 1, 2, 1, 1, 0, nullptr, extra, extra));
  size -= 1;
  REFUSED(hipErrorInvalidValue, hipModuleLaunchKernel(add, 1, 1, 1, 2, 1, 1, 0, nullptr, nullptr, extra));

  int most = 0;
  CHECK(hipFuncGetAttribute(&most, HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, add) == hipSuccess &&
        most == 1024);
  CHECK(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(&most, add, 64, 0) == hipSuccess && most > 0);
}

void check_names(hipModule_t module) {
  hipFunction_t function = nullptr;
  // This is the host's symbol. RV32 spells size_t in another way.
  CHECK(function_of(module, "_Z5scalePim") == function_of(module, "scale"));
  REFUSED(hipErrorNotFound, hipModuleGetFunction(&function, module, "twice"));
  REFUSED(hipErrorNotFound, hipModuleGetFunction(&function, module, "relaese"));
  REFUSED(hipErrorNotFound, hipModuleGetGlobal(nullptr, nullptr, module, "absent"));
}

// Requires: check_launches has run.
void check_variables(hipModule_t module, int* data) {
  CHECK(*global_of<int>(module, "launches") == 102);
  Step* last = global_of<Step>(module, "last");
  CHECK(to_host(last, 1)[0].amount == 154);
  const long amount = -1000;
  const int offsets[] = {0, 0};
  const float gain = 3;
  SUCCEEDS(hipMemcpyHtoD(&last->amount, &amount, sizeof amount));
  SUCCEEDS(hipMemcpyHtoD(global_of<int>(module, "offsets", 2), offsets, sizeof offsets));
  SUCCEEDS(hipMemcpyHtoD(global_of<float>(module, "tuning::gain"), &gain, sizeof gain));
  SUCCEEDS(launch(function_of(module, "add"), 2, char{0}, data, Step{'+', 1}));
  SUCCEEDS(launch(function_of(module, "scale"), 1, data, size_t{1}));
  CHECK(to_host(data, 2) == Ints{75, 288} && to_host(last, 1)[0].amount == -999);
}

int use(const char* path) {
  // The device is in use before a module has told it its width.
  int* data = to_device<int>({1, 2});
  hipModule_t first = nullptr;
  SUCCEEDS(hipModuleLoad(&first, path));
  check_launches(first, data);
  check_names(first);
  check_variables(first, data);

  hipModule_t second = nullptr;
  std::array<char, 8> log = {'x'};
  hipJitOption options[] = {hipJitOptionErrorLogBuffer, hipJitOptionErrorLogBufferSizeBytes};
  void* values[] = {log.data(), reinterpret_cast<void*>(log.size())};
  CHECK(hipModuleLoadDataEx(&second, content_of(path).data(), 2, options, values) == hipSuccess &&
        log[0] == 0);
  CHECK(*global_of<int>(second, "launches") == 100);
  auto* address = zeros<unsigned long long>(1);
  hipFunction_t allocate = function_of(first, "allocate");
  SUCCEEDS(launch(allocate, 1, address));
  SUCCEEDS(hipModuleUnload(first));
  CHECK(launch(function_of(second, "release"), 1, address, data) == hipSuccess &&
        to_host(data, 1) == Ints{42});
  REFUSED(hipErrorInvalidHandle, launch(allocate, 1, address));
  REFUSED(hipErrorInvalidHandle, hipModuleUnload(first));

  // A module that takes the place of an unloaded one starts afresh, and unloading gives its memory back.
  size_t before = 0, after = 0, all = 0;
  hipMemGetInfo(&before, &all);
  SUCCEEDS(hipModuleLoad(&first, path));
  check_launches(first, data = to_device<int>({1, 2}));
  CHECK(hipFree(data) == hipSuccess && hipModuleUnload(first) == hipSuccess);
  CHECK(hipMemGetInfo(&after, &all) == hipSuccess && after == before);
  return finish();
}

}  // namespace

int main(int count, char** words) {
  if (std::string(words[1]) == "use") return use(words[2]);
  for (int i = 2; i < count; ++i) {
    hipModule_t module = nullptr;
    std::string content = content_of(words[i]);
    content.resize(content.size() + (1 << 20));  // A header may claim more than a damaged file has.
    std::printf("%s ", hipGetErrorName(hipModuleLoad(&module, words[i])));
    std::printf("%s\n", hipGetErrorName(hipModuleLoadData(&module, content.data())));
  }
}
