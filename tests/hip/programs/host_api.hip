// Managed variables, the heap, occupancy, and the calls on memory beyond plain copies.
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_ext.h>

#include <algorithm>
#include <climits>
#include <cstdint>
#include <numeric>
#include <string_view>

#include "expect.h"

// On RV32, this has 32 bytes on the host and 16 on the device.
struct Account {
  char tag;
  long balance;
  int visits[1];
  int* log;
};

__managed__ int weights[4] = {1, 2, 3, 4};
__managed__ int total;
static __managed__ double scale = 0.5;
__managed__ Account accounts[2] = {{'a', -5, {7}, nullptr}, {'b', 6, {8}, nullptr}};
__managed__ size_t length = 3;
__managed__ int* cursor;
template <class T>
__managed__ T unit = T(1);

__global__ void accumulate() { atomicAdd(&total, weights[threadIdx.x] * unit<int>); }
__global__ void increment(int* values) { values[threadIdx.x] += 1; }
__global__ void add_wide(unsigned long long* value) { *value += 1; }

__global__ void settle() {
  Account& account = accounts[threadIdx.x];
  account.balance *= static_cast<long>(length / scale);
  if (account.log != nullptr) *account.log = account.tag;
  if (threadIdx.x == 1) cursor = account.visits;
}

// A global object's constructor may use managed variables, and launch.
const int at_start = [] {
  increment<<<1, 1>>>(&total);
  return total;
}();

void check_managed() {
  CHECK(at_start == 1);
  total = 100;
  weights[3] = 40;
  accumulate<<<1, 4>>>();
  CHECK(hipDeviceSynchronize() == hipSuccess && total == 146);
  increment<<<1, 2>>>(weights + 1);
  increment<<<1, 1>>>(accounts[1].visits);
  CHECK(Ints(weights, weights + 4) == Ints{1, 3, 4, 40} && accounts[0].visits[0] == 7 && accounts[1].visits[0] == 9);

  accounts[0].log = &total;
  settle<<<1, 2>>>();
  CHECK(accounts[0].balance == -30 && accounts[1].balance == 36 && total == 'a' && accounts[0].log == &total);
  CHECK(cursor == accounts[1].visits);

  int value = 5;
  void* address = nullptr;
  CHECK(hipMemcpyToSymbol(total, &value, sizeof value) == hipSuccess && total == 5);
  CHECK(hipGetSymbolAddress(&address, weights) == hipSuccess && address == weights);
  CHECK(to_host(weights + 3, 1) == Ints{40} && hipMemset(accounts[1].visits, 0, 4) == hipSuccess);
  CHECK(accounts[1].visits[0] == 0);
  REFUSED(hipErrorInvalidValue, hipFree(weights));
  REFUSED(hipErrorInvalidValue, hipMemset(weights, 0, 20));

  // What does not fit on RV32 stops the launch, and is never cut.
  const hipError_t if_narrow = WIDTH == 32 ? hipErrorInvalidValue : hipSuccess;
  uint64_t large = uint64_t{1} << 32;
  length = large;
  accumulate<<<1, 1>>>();
  CHECK(hipGetLastError() == if_narrow && length == large);
  length = 3;
  add_wide<<<1, 1>>>(reinterpret_cast<unsigned long long*>(&length));
  CHECK(hipGetLastError() == if_narrow && length == (WIDTH == 32 ? 3 : 4));
}

struct Shape {
  __device__ virtual ~Shape() {}
  __device__ virtual int area() const = 0;
};

struct alignas(128) Square : Shape {
  __device__ explicit Square(int side) : side(side) {}
  __device__ int area() const override { return side * side; }
  int side;
};

struct Huge {
  __device__ Huge() : first(1) {}
  int first;
  char rest[1 << 20];
};

__device__ int* lists[64];

__global__ void build() {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  lists[thread] = static_cast<int*>(malloc((thread + 1) * sizeof(int)));
  for (unsigned i = 0; i <= thread; ++i) lists[thread][i] = i + 1;
}

__global__ void consume(int* sums) {
  int* sum = new int[2]();
  for (unsigned i = 0; i <= threadIdx.x; ++i) sum[1] += lists[threadIdx.x][i];
  Shape* shape = new Square(3);
  sums[threadIdx.x] = sum[1] + shape->area() + reinterpret_cast<uintptr_t>(shape) % 128;
  delete shape;
  delete[] sum;
  std::free(lists[threadIdx.x]);
}

// Requires: the heap is empty, and has 64 KiB.
__global__ void exhaust(int* facts) {
  void* blocks[65];
  for (void*& block : blocks) facts[0] += (block = malloc(1024)) != nullptr;
  facts[1] = malloc(1) == nullptr && malloc(SIZE_MAX) == nullptr && new Huge == nullptr &&
             new (std::nothrow_t{}) int == nullptr;
  free(blocks[10]);
  free(blocks[12]);
  facts[2] = malloc(1025) == nullptr;
  free(blocks[11]);
  facts[3] = malloc(3072) == blocks[10];
}

// Allocates and frees at random, and counts the bytes that another block overwrote.
__global__ void churn(int* damaged) {
  unsigned char* blocks[16] = {};
  unsigned sizes[16] = {};
  unsigned state = threadIdx.x + 1;
  for (int step = 0; step < 300 + 16; ++step) {
    state = state * 1664525 + 1013904223;
    const unsigned slot = step < 300 ? state >> 28 : step - 300;
    const auto mark = static_cast<unsigned char>(threadIdx.x * 16 + slot);
    for (unsigned i = 0; i < sizes[slot]; ++i) {
      if (blocks[slot][i] != mark) atomicAdd(damaged, 1);
    }
    free(blocks[slot]);
    sizes[slot] = step < 300 ? (state >> 8) % 700 : 0;
    blocks[slot] = step < 300 ? static_cast<unsigned char*>(malloc(sizes[slot])) : nullptr;
    memset(blocks[slot], mark, sizes[slot]);
    __syncthreads();
  }
}

__global__ void free_badly(int mistake, int* buffer) {
  char* block = static_cast<char*>(malloc(64));
  if (mistake == 0) free(block);
  free(mistake == 0 ? block : mistake == 1 ? block + 16 : reinterpret_cast<char*>(buffer));
}

void check_heap() {
  size_t size = 0;
  CHECK(hipDeviceGetLimit(&size, hipLimitMallocHeapSize) == hipSuccess && size == 8 << 20);
  SUCCEEDS(hipDeviceSetLimit(hipLimitMallocHeapSize, 65536));
  int* sums = zeros<int>(64);
  build<<<4, 16>>>();
  int* third = nullptr;
  hipMemcpyFromSymbol(&third, lists, sizeof third, 2 * sizeof third);
  CHECK(to_host(third, 3) == Ints{1, 2, 3});
  REFUSED(hipErrorInvalidValue, hipFree(third));
  consume<<<1, 64>>>(sums);
  Ints expected(64);
  for (int i = 0; i < 64; ++i) expected[i] = (i + 1) * (i + 2) / 2 + 9;
  CHECK(to_host(sums, 64) == expected);
  REFUSED(hipErrorInvalidValue, hipDeviceSetLimit(hipLimitMallocHeapSize, 1 << 20));
  int* facts = zeros<int>(5);
  churn<<<1, 4>>>(facts + 4);
  exhaust<<<1, 1>>>(facts);
  CHECK(to_host(facts, 5) == Ints{64, 1, 1, 1, 0});

  for (int mistake = 0; mistake < 3; ++mistake) {
    hipDeviceReset();
    free_badly<<<1, 1>>>(mistake, zeros<int>(1));
    REFUSED(hipErrorLaunchFailure, hipDeviceSynchronize());
  }
  hipDeviceReset();
}

__global__ void __launch_bounds__(96) staged(int* out) {
  __shared__ int tile[250];
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[blockIdx.x] = tile[blockDim.x - 1];
}

// Each block reads what the next one wrote.
__global__ void pass_around(int* values) {
  if (threadIdx.x == 0) values[blockIdx.x] = blockIdx.x + 1;
  cooperative_groups::this_grid().sync();
  if (threadIdx.x == 0) values[gridDim.x + blockIdx.x] = values[(blockIdx.x + 1) % gridDim.x];
}

void check_occupancy() {
  hipDeviceProp_t device;
  hipFuncAttributes kernel;
  int grid = 0, block = 0, resident = 0, value = 0;
  SUCCEEDS(hipGetDeviceProperties(&device, 0));
  CHECK(hipDeviceGetAttribute(&value, hipDeviceAttributeCooperativeLaunch, 0) == hipSuccess && value == 1);
  SUCCEEDS(hipFuncGetAttributes(&kernel, staged));
  CHECK(kernel.maxThreadsPerBlock == 96 && kernel.sharedSizeBytes >= 1000 && kernel.sharedSizeBytes < 1300);
  SUCCEEDS(hipFuncSetAttribute(staged, hipFuncAttributeMaxDynamicSharedMemorySize, 60000));
  REFUSED(hipErrorInvalidValue, hipFuncSetAttribute(staged, hipFuncAttributeMaxDynamicSharedMemorySize, 70000));
  CHECK(hipOccupancyMaxPotentialBlockSize(&grid, &block, staged) == hipSuccess && grid > 0 && block > 0 && block <= 96);
  CHECK(hipOccupancyMaxPotentialBlockSize(&grid, &block, staged, 0, 20) == hipSuccess && block == 20);
  const auto shared_for = [](int threads) { return size_t{1024} * threads; };
  SUCCEEDS(hipOccupancyMaxPotentialBlockSizeVariableSMem(&grid, &block, increment, shared_for));
  CHECK(block > 0 && block <= 64);
  CHECK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&resident, staged, 97, 0) == hipSuccess && resident == 0);
  REFUSED(hipErrorInvalidDeviceFunction, hipFuncGetAttributes(&kernel, &grid));

  // The promise of the occupancy calls is that exactly so many blocks can wait for each other.
  SUCCEEDS(hipOccupancyMaxActiveBlocksPerMultiprocessor(&resident, pass_around, 256, 0));
  CHECK(resident <= device.maxBlocksPerMultiProcessor && resident * 256 <= device.maxThreadsPerMultiProcessor);
  const int most = resident * device.multiProcessorCount;
  int* values = zeros<int>(2 * most);
  void* arguments[] = {&values};
  SUCCEEDS(hipLaunchCooperativeKernel(pass_around, most, 256, arguments, 0, nullptr));
  Ints expected(most);
  for (int i = 0; i < most; ++i) expected[i] = (i + 1) % most + 1;
  CHECK(most > 1 && to_host(values + most, most) == expected);
  const int too_many = most + device.multiProcessorCount;
  REFUSED(hipErrorCooperativeLaunchTooLarge, hipLaunchCooperativeKernel(pass_around, too_many, 256, arguments, 0, nullptr));
}

void check_boxes() {
  Ints cube(27), corner(8);
  std::iota(cube.begin(), cube.end(), 0);
  hipPitchedPtr memory;
  CHECK(hipMalloc3D(&memory, make_hipExtent(12, 3, 3)) == hipSuccess && memory.pitch >= 12);
  hipMemcpy3DParms copy = {};
  copy.srcPtr = make_hipPitchedPtr(cube.data(), 12, 3, 3);
  copy.dstPtr = memory;
  copy.extent = make_hipExtent(12, 3, 3);
  copy.kind = hipMemcpyHostToDevice;
  SUCCEEDS(hipMemcpy3D(&copy));
  copy = {nullptr, make_hipPos(4, 1, 1), memory, nullptr, {}, make_hipPitchedPtr(corner.data(), 8, 2, 2),
          make_hipExtent(8, 2, 2), hipMemcpyDeviceToHost};
  CHECK(hipMemcpy3D(&copy) == hipSuccess && corner == Ints{13, 14, 16, 17, 22, 23, 25, 26});
  SUCCEEDS(hipMemset2D(memory.ptr, memory.pitch, 0xff, 4, 2));
  SUCCEEDS(hipMemsetD32(static_cast<int*>(memory.ptr) + 1, 70000, 1));
  // A box that leaves its buffer is refused before any row is written.
  REFUSED(hipErrorInvalidValue, hipMemset2D(memory.ptr, memory.pitch, 1, 4, 10));
  REFUSED(hipErrorInvalidValue, hipMemset2D(memory.ptr, SIZE_MAX / 2 + 1, 1, 4, 3));
  SUCCEEDS(hipMemcpy2DAsync(corner.data(), 8, memory.ptr, memory.pitch, 8, 4, hipMemcpyDeviceToHost));
  CHECK(corner == Ints{-1, 70000, -1, 4, 6, 7, 9, 10});
}

hipMemoryType type_of(const void* pointer) {
  hipPointerAttribute_t attributes;
  SUCCEEDS(hipPointerGetAttributes(&attributes, pointer));
  return attributes.type;
}

void check_kinds_of_memory() {
  hipStream_t stream;
  unsigned flags = 0;
  SUCCEEDS(hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, -1));
  CHECK(hipStreamGetFlags(stream, &flags) == hipSuccess && flags == hipStreamNonBlocking);
  int *plain, *pinned, *managed, *mapped;
  Ints own = {1, 2, 3};
  hipMallocAsync(&plain, 40, stream);
  hipHostAlloc(&pinned, 4, hipHostMallocMapped);
  hipMallocManaged(&managed, 4);
  CHECK(type_of(plain + 9) == hipMemoryTypeDevice && type_of(pinned) == hipMemoryTypeHost);
  CHECK(type_of(managed) == hipMemoryTypeManaged && type_of(accounts) == hipMemoryTypeManaged);
  CHECK(type_of(own.data()) == hipMemoryTypeUnregistered);
  CHECK(hipHostGetFlags(&flags, pinned) == hipSuccess && flags == hipHostMallocMapped);
  void* start = nullptr;
  size_t size = 0;
  CHECK(hipMemGetAddressRange(&start, &size, plain + 3) == hipSuccess && start == plain && size == 40);
  SUCCEEDS(hipMemPrefetchAsync(managed, 4, hipCpuDeviceId, stream));
  SUCCEEDS(hipMemAdvise(managed, 4, hipMemAdviseSetPreferredLocation, 0));
  REFUSED(hipErrorInvalidDevice, hipMemPrefetchAsync(managed, 4, 1));
  CHECK(hipFreeAsync(plain, stream) == hipSuccess && type_of(plain) == hipMemoryTypeUnregistered);

  SUCCEEDS(hipHostRegister(own.data(), 12, hipHostRegisterMapped));
  REFUSED(hipErrorHostMemoryAlreadyRegistered, hipHostRegister(own.data() + 2, 4, 0));
  SUCCEEDS(hipHostGetDevicePointer(&mapped, own.data(), 0));
  SUCCEEDS(hipMemset(mapped, 0, 4));
  hipEvent_t before, after;
  float time = 0;
  hipEventCreate(&before);
  hipEventCreate(&after);
  hipExtLaunchKernelGGL(increment, 1, 3, 0, stream, before, after, 0, mapped);
  CHECK(hipEventElapsedTime(&time, before, after) == hipSuccess && time > 0);
  increment<<<1, 1>>>(own.data() + 2);
  CHECK(own == Ints{1, 3, 5} && hipHostUnregister(own.data()) == hipSuccess);
  REFUSED(hipErrorHostMemoryNotRegistered, hipHostUnregister(own.data()));
}

uint64_t amount(hipMemPool_t pool, hipMemPoolAttr attribute) {
  uint64_t value = 1;
  SUCCEEDS(hipMemPoolGetAttribute(pool, attribute, &value));
  return value;
}

void check_pools() {
  hipMemPool_t pool;
  const hipMemPoolProps properties = {hipMemAllocationTypePinned, hipMemHandleTypeNone, {hipMemLocationTypeDevice, 0}};
  int *first, *second;
  uint64_t threshold = UINT64_MAX;
  SUCCEEDS(hipMemPoolCreate(&pool, &properties));
  SUCCEEDS(hipMemPoolSetAttribute(pool, hipMemPoolAttrReleaseThreshold, &threshold));
  SUCCEEDS(hipMallocFromPoolAsync(&first, 100, pool, nullptr));
  CHECK(hipDeviceSetMemPool(0, pool) == hipSuccess && hipMallocAsync(&second, 20, nullptr) == hipSuccess);
  CHECK(hipFreeAsync(first, nullptr) == hipSuccess && amount(pool, hipMemPoolAttrReleaseThreshold) == UINT64_MAX);
  CHECK(amount(pool, hipMemPoolAttrUsedMemCurrent) == 20 && amount(pool, hipMemPoolAttrUsedMemHigh) == 120);
  CHECK(hipMemPoolDestroy(pool) == hipSuccess && hipFree(second) == hipSuccess);
  REFUSED(hipErrorInvalidValue, hipMallocFromPoolAsync(&first, 4, pool, nullptr));
}

#if WIDTH == 64
// RV32 refuses these kernels when it compiles them, which test_hipcc.py checks.
struct Rows {
  const size_t* starts;
};

__global__ void gather(Rows rows, long** lists, long* out) {
  out[threadIdx.x] = -lists[threadIdx.x][rows.starts[threadIdx.x]];
}

void check_buffers_of_words() {
  long** lists = to_device<long*>({to_device<long>({1, LONG_MAX}), to_device<long>({3, 4})});
  long* out = zeros<long>(2);
  gather<<<1, 2>>>({to_device<size_t>({1, 0})}, lists, out);
  CHECK(to_host(out, 2) == std::vector<long>{-LONG_MAX, -3});
}
#endif

int main() {
  check_heap();
  // The device has now been reset, which managed variables must survive.
  check_managed();
  check_occupancy();
  check_boxes();
  check_kinds_of_memory();
  check_pools();
#if WIDTH == 64
  check_buffers_of_words();
#endif
  return finish();
}
