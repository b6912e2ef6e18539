// Correct programs for the driver, and for the driver, the runtime and the compilers together.
#include <cuda.h>
#include <cudaTypedefs.h>
#include <nvJitLink.h>
#include <nvrtc.h>

#include <cstring>
#include <vector>

#include "cases.cuh"

const std::string kHeader = ".version 8.0\n.target sm_80\n.address_size 64\n";

// Stores twice(value) at out[index].
const std::string kCaller = kHeader + R"(
.extern .func (.param .b32 result) twice(.param .b32 x);
.visible .entry put(.param .u64 out, .param .u32 index, .param .u32 value) {
  .reg .b32 %r<3>;
  .reg .b64 %rd<2>;
  ld.param.u64 %rd0, [out];
  ld.param.u32 %r0, [index];
  ld.param.u32 %r1, [value];
  call (%r2), twice, (%r1);
  mad.wide.u32 %rd1, %r0, 4, %rd0;
  st.u32 [%rd1], %r2;
  ret;
})";

const std::string kCallee = kHeader + R"(
.visible .global .u32 calls = 10;
.visible .func (.param .b32 result) twice(.param .b32 x) {
  .reg .b32 %r;
  red.global.add.u32 [calls], 1;
  ld.param.b32 %r, [x];
  add.s32 %r, %r, %r;
  st.param.b32 [result], %r;
  ret;
})";

CUcontext start() {
  CUcontext context = nullptr;
  OK(cuInit(0));
  OK(cuDevicePrimaryCtxRetain(&context, 0));
  OK(cuCtxSetCurrent(context));
  return context;
}

CUcontext new_context() {
  CUcontext context = nullptr;
#if CUDA_VERSION >= 13000
  OK(cuCtxCreate(&context, nullptr, 0, 0));
#else
  OK(cuCtxCreate(&context, 0, 0));
#endif
  return context;
}

CUresult add_ptx(CUlinkState linker, const std::string& text, const char* name) {
  return cuLinkAddData(linker, CU_JIT_INPUT_PTX, const_cast<char*>(text.c_str()), text.size() + 1, name, 0,
                       nullptr, nullptr);
}

const void* linked_image() {
  CUlinkState linker = nullptr;
  void* image = nullptr;
  OK(cuLinkCreate(0, nullptr, nullptr, &linker));
  OK(add_ptx(linker, kCaller, "caller"));
  OK(add_ptx(linker, kCallee, "callee"));
  OK(cuLinkComplete(linker, &image, nullptr));
  return image;
}

CUfunction put_in(const void* image) {
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  OK(cuModuleLoadData(&module, image));
  OK(cuModuleGetFunction(&function, module, "put"));
  return function;
}

void put(CUfunction function, CUdeviceptr out, unsigned index, unsigned value) {
  void* arguments[] = {&out, &index, &value};
  OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
}

unsigned read(CUdeviceptr cell) {
  unsigned value = 0;
  OK(cuMemcpyDtoH(&value, cell, sizeof value));
  return value;
}

CUdeviceptr allocate(size_t size = 4) {
  CUdeviceptr cells = 0;
  OK(cuMemAlloc(&cells, size));
  return cells;
}

void expect_doubling(CUfunction function) {
  const CUdeviceptr out = allocate();
  put(function, out, 0, 21);
  EQUAL(read(out), 42);
}

CASE(the_driver_needs_init_and_a_context) {
  CUdeviceptr cells = 0;
  CUcontext current = nullptr;
  EQUAL(cuMemAlloc(&cells, 4), CUDA_ERROR_NOT_INITIALIZED);
  OK(cuInit(0));
  EQUAL(cuMemAlloc(&cells, 4), CUDA_ERROR_INVALID_CONTEXT);
  const CUcontext outer = new_context(), inner = new_context();
  EQUAL(cuMemAlloc(&cells, 0), CUDA_ERROR_INVALID_VALUE);
  cells = allocate();
  OK(cuCtxDestroy(inner));
  OK(cuCtxGetCurrent(&current));
  TRUE(current == outer);
  EQUAL(cuMemGetAddressRange(nullptr, nullptr, cells), CUDA_ERROR_NOT_FOUND);
}

CASE(the_runtime_and_the_driver_share_one_device) {
  unsigned *cell = nullptr, value = 0;
  CUcontext current = nullptr;
  OK(cudaMalloc(&cell, 4));
  OK(cuCtxGetCurrent(&current));
  TRUE(current == start());
  put(put_in(linked_image()), reinterpret_cast<CUdeviceptr>(cell), 0, 4);
  OK(cudaMemcpy(&value, cell, 4, cudaMemcpyDeviceToHost));
  EQUAL(value, 8);
  OK(cuMemFree(reinterpret_cast<CUdeviceptr>(cell)));
}

CASE(a_library_has_variables_in_each_context) {
  start();
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  CUdeviceptr calls = 0;
  size_t offset = 0, size = 0;
  OK(cuLibraryLoadData(&library, linked_image(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  OK(cuLibraryGetKernel(&kernel, library, "put"));
  OK(cuKernelGetParamInfo(kernel, 2, &offset, &size));
  TRUE(offset == 12 && size == 4);
  for (int context = 0; context < 2; ++context) {
    new_context();
    expect_doubling(reinterpret_cast<CUfunction>(kernel));
    OK(cuLibraryGetGlobal(&calls, nullptr, library, "calls"));
    EQUAL(read(calls), 11);
  }
}

CASE(arguments_may_come_packed) {
  start();
  struct {
    CUdeviceptr out;
    unsigned index, value;
  } packed = {allocate(8), 1, 3};
  size_t size = sizeof packed;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   CU_LAUNCH_PARAM_END};
  OK(cuLaunchKernel(put_in(linked_image()), 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
  EQUAL(read(packed.out + 4), 6);
}

CASE(the_linker_logs_what_is_wrong) {
  start();
  char log[500];
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, reinterpret_cast<void*>(sizeof log)}, *image = nullptr;
  CUlinkState linker = nullptr;
  OK(cuLinkCreate(2, options, values, &linker));
  OK(add_ptx(linker, kCaller, "caller"));
  TRUE(cuLinkComplete(linker, &image, nullptr) != CUDA_SUCCESS &&
       std::strstr(log, "'twice' is used, but not defined"));
  OK(add_ptx(linker, kCallee, "first"));
  OK(add_ptx(linker, kCallee, "second"));
  TRUE(cuLinkComplete(linker, &image, nullptr) != CUDA_SUCCESS &&
       std::strstr(log, "is already defined on line 6 of first"));
  CUmodule module = nullptr;
  EQUAL(cuModuleLoadDataEx(&module, (kHeader + ".entry k() { add.f33 %f; }").c_str(), 2, options, values),
        CUDA_ERROR_INVALID_PTX);
  TRUE(std::strstr(log, ":4:"));
}

CASE(a_kernel_walks_from_one_mapping_into_the_next) {
  start();
  const CUmemAllocationProp properties = {
      CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_NONE, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  size_t granule = 0;
  CUdeviceptr base = 0;
  CUmemGenericAllocationHandle physical = 0;
  OK(cuMemGetAllocationGranularity(&granule, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  OK(cuMemAddressReserve(&base, 4 * granule, 0, 0, 0));
  OK(cuMemCreate(&physical, granule, &properties, 0));
  for (size_t i = 0; i < 2; ++i) {
    OK(cuMemMap(base + i * granule, granule, 0, physical, 0));
    OK(cuMemSetAccess(base + i * granule, granule, &access, 1));
  }
  EQUAL(cuMemMap(base, granule, 0, physical, 0), CUDA_ERROR_INVALID_VALUE);
  OK(cuMemRelease(physical));
  put(put_in(linked_image()), base, granule / 4 + 1, 5);
  EQUAL(read(base + 4), 10);  // Both mappings are of the same memory.
  EQUAL(cuMemAddressFree(base, 4 * granule), CUDA_ERROR_INVALID_VALUE);
  OK(cuMemUnmap(base, 2 * granule));
  OK(cuMemAddressFree(base, 4 * granule));
}

CASE(sets_and_pitched_copies_touch_only_their_box) {
  start();
  const CUdeviceptr cells = allocate(4 * 8);
  unsigned short found[3][2] = {};
  OK(cuMemsetD32(cells, 0x00010002, 8));
  OK(cuMemsetD2D16(cells + 8 + 2, 8, 7, 1, 2));
  CUDA_MEMCPY2D copy = {};
  copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.srcDevice = cells;
  copy.srcPitch = 8;
  copy.srcXInBytes = 2;
  copy.srcY = 1;
  copy.dstMemoryType = CU_MEMORYTYPE_HOST;
  copy.dstHost = found;
  copy.dstPitch = copy.WidthInBytes = 4;
  copy.Height = 3;
  OK(cuMemcpy2D(&copy));
  const unsigned short expected[3][2] = {{7, 2}, {7, 2}, {1, 2}};
  OK(std::memcmp(found, expected, sizeof found));
}

CASE(a_stream_waits_for_a_word) {
  start();
  const CUdeviceptr words = allocate(8);
  CUstream first = nullptr, second = nullptr;
  OK(cuMemsetD32(words, 0, 2));
  OK(cuStreamCreate(&first, 0));
  OK(cuStreamCreate(&second, 0));
  OK(cuStreamWaitValue32(first, words, 3, CU_STREAM_WAIT_VALUE_GEQ));
  OK(cuStreamWriteValue32(first, words + 4, 9, 0));
  OK(cuStreamWriteValue32(second, words, 2, 0));
  OK(cuStreamSynchronize(second));
  EQUAL(cuStreamQuery(first), CUDA_ERROR_NOT_READY);
  OK(cuStreamWriteValue32(second, words, 4, 0));
  EQUAL(read(words + 4), 9);
}

CASE(a_function_is_found_in_the_form_of_its_version) {
  start();
  void* function = nullptr;
  CUdriverProcAddressQueryResult outcome;
  CUdeviceptr cells = 0;
  CUcontext context = nullptr;
  OK(cuGetProcAddress("cuMemAlloc", &function, 12000, 0, &outcome));
  OK(reinterpret_cast<PFN_cuMemAlloc_v3020>(function)(&cells, 4));
  OK(cuGetProcAddress("cuCtxCreate", &function, 11000, 0, &outcome));
  OK(reinterpret_cast<CUresult (*)(CUcontext*, unsigned, CUdevice)>(function)(&context, 0, 0));
  OK(cuGetProcAddress("cuLibraryUnload", &function, 11000, 0, &outcome));
  TRUE(function == nullptr && outcome == CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
  OK(cuGetProcAddress("cuNothing", &function, 12000, 0, &outcome));
  TRUE(function == nullptr && outcome == CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
}

const char* const kCallerSource = R"(
__device__ unsigned twice(unsigned x);
extern "C" __global__ void put(unsigned* out, unsigned index, unsigned value) { out[index] = twice(value); })";
const char* const kCalleeSource = "__device__ unsigned twice(unsigned x) { return 2 * x; }";

std::string compile(const std::string& source, std::vector<const char*> options, bool wants_ir = false) {
  nvrtcProgram program = nullptr;
  size_t size = 0;
  options.push_back("-arch=sm_80");
  OK(nvrtcCreateProgram(&program, source.c_str(), "k.cu", 0, nullptr, nullptr));
  OK(nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data()));
  OK(wants_ir ? nvrtcGetLTOIRSize(program, &size) : nvrtcGetCUBINSize(program, &size));
  std::string result(size, '\0');
  OK(wants_ir ? nvrtcGetLTOIR(program, result.data()) : nvrtcGetCUBIN(program, result.data()));
  return result;
}

std::string link(std::vector<const char*> options, nvJitLinkInputType type,
                 const std::vector<std::string>& inputs) {
  nvJitLinkHandle linker = nullptr;
  size_t size = 0;
  options.push_back("-arch=sm_80");
  OK(nvJitLinkCreate(&linker, static_cast<unsigned>(options.size()), options.data()));
  for (const std::string& input : inputs)
    OK(nvJitLinkAddData(linker, type, input.data(), input.size(), "input"));
  OK(nvJitLinkComplete(linker));
  OK(nvJitLinkGetLinkedCubinSize(linker, &size));
  std::string cubin(size, '\0');
  OK(nvJitLinkGetLinkedCubin(linker, cubin.data()));
  OK(nvJitLinkDestroy(&linker));
  return cubin;
}

CASE(a_cubin_from_nvrtc_runs) {
  const std::string cubin = compile(std::string(kCalleeSource) + kCallerSource, {});
  if (const char* path = std::getenv("CUBIN"))
    std::fwrite(cubin.data(), 1, cubin.size(), std::fopen(path, "wb"));
  start();
  expect_doubling(put_in(cubin.data()));
}

CASE(a_cubin_from_link_time_optimisation_runs) {
  start();
  const auto as_ir = [](const char* source) { return compile(source, {"-dlto", "-rdc=true"}, true); };
  expect_doubling(
      put_in(link({"-lto"}, NVJITLINK_INPUT_LTOIR, {as_ir(kCallerSource), as_ir(kCalleeSource)}).data()));
}

CASE(a_cubin_that_is_linked_from_cubins_runs) {
  start();
  const auto as_cubin = [](const char* source) { return compile(source, {"-rdc=true"}); };
  expect_doubling(
      put_in(link({}, NVJITLINK_INPUT_CUBIN, {as_cubin(kCallerSource), as_cubin(kCalleeSource)}).data()));
}

// The tests run this one with a file of their own.
SPECIAL_CASE(load_file) {
  start();
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  OK(cuModuleLoad(&module, std::getenv("CUBIN")));
  OK(cuModuleGetFunction(&function, module, "put"));
  expect_doubling(function);
}
