// Which tensor maps the driver accepts, and what copies through them move.
#include "probe.cuh"

constexpr int kTensorBytes = 1 << 17;
constexpr int kTileBytes = 4096;
constexpr int kElementBytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};

struct Shape {
  int type = 1, rank = 2;
  uint64_t sizes[5] = {72, 20, 6, 3, 2}, strides[4] = {640, 12800, 12800, 25600};
  uint32_t box[5] = {16, 8, 2, 2, 1}, steps[5] = {1, 1, 1, 1, 1};
  int interleave = 0, swizzle = 0, fill = 0;

  CUresult encode(CUtensorMap& map, void* address) const {
    return cuTensorMapEncodeTiled(&map, CUtensorMapDataType(type), rank, address, sizes, strides, box, steps,
                                  CUtensorMapInterleave(interleave), CUtensorMapSwizzle(swizzle), {},
                                  CUtensorMapFloatOOBfill(fill));
  }
};

Array<uint32_t> tensor_of_noise() {
  return {kTensorBytes / 4, [](int i) {
            return i % 9 == 0   ? noise(i) & 0xff801800
                   : i % 9 == 1 ? noise(i) & 0x807fffff
                   : i % 9 == 2 ? noise(i) | 0x7f800000
                                : noise(i);
          }};
}

// Each answer is for one field, at each of the values in turn.
CASE(what_is_accepted) {
  auto tensor = tensor_of_noise();
  CUtensorMap map;
  const auto vary = [&](const std::string& name, Shape shape, std::vector<uint64_t> values, auto set) {
    std::string statuses;
    for (const uint64_t value : values) {
      set(shape, value);
      statuses += std::to_string(shape.encode(map, tensor.data)) + " ";
    }
    answer(name, statuses);
  };
#define VARY(field, ...) \
  vary(kind + #field " = " #__VA_ARGS__, shape, {__VA_ARGS__}, [](Shape& s, uint64_t v) { s.field = v; })
  for (const Shape shape : {Shape{}, Shape{.swizzle = 2}, Shape{.fill = 1}, Shape{.rank = 3, .interleave = 1},
                            Shape{.rank = 3, .interleave = 2, .swizzle = 1}}) {
    const std::string kind =
        std::to_string(shape.interleave) + std::to_string(shape.swizzle) + std::to_string(shape.fill) + ": ";
    VARY(type, 0, 1, 2, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16);
    VARY(rank, 0, 1, 2, 5);
    VARY(sizes[0], 0, 1, 4294967295, 4294967296, 4294967297);
    VARY(sizes[1], 0, 1, 4294967296);
    VARY(strides[0], 0, 8, 16, 48, 1099511627744, 1099511627776);
    VARY(box[0], 0, 4, 8, 12, 32, 40, 256, 264);
    VARY(box[1], 0, 256, 257);
    VARY(steps[0], 0, 2, 8, 9);
    VARY(steps[1], 0, 8, 9);
    VARY(swizzle, 0, 1, 2, 3, 4, 5, 6, 7);
  }
  for (const uint32_t side : {28, 29, 30, 64})
    answer("a box of 8 KiB times " + std::to_string(side),
           Shape{.rank = 3, .box = {256, 16, side}}.encode(map, tensor.data));
  ASK(Shape{}.encode(map, tensor.data + 2));
  ASK(Shape{}.encode(map, nullptr));
  alignas(128) static char place[256];
  ASK(Shape{}.encode(*reinterpret_cast<CUtensorMap*>(place + 16), tensor.data));
}

enum Way { kLoad, kStore, kAdd, kMax, kIm2col };

__global__ void copy(const __grid_constant__ CUtensorMap map, Way way, int3 at, int bytes, uint32_t* out) {
  __shared__ alignas(1024) uint32_t tile[kTileBytes / 4];
  __shared__ Mbarrier barrier;
  for (int i = 0; i < kTileBytes / 4; ++i)
    tile[i] = way == kLoad || way == kIm2col ? 0xeeeeeeee : noise(i, 1) & (i % 5 ? ~0 : 0x80ffffff);
  barrier.init(1);
#define OPERANDS ::"r"(shared(tile)), "l"(&map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(shared(&barrier))
  if (way == kLoad)
    PTX("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, "
        "%4}], [%5];",
        OPERANDS);
  if (way == kIm2col)
    PTX("cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes [%0], [%1, {%2, "
        "%3, %4, 0}], [%5], {1, 0};",
        OPERANDS);
  if (way == kStore)
    PTX("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%1, {%2, %3, %4}], [%0];", OPERANDS);
  if (way == kAdd)
    PTX("cp.reduce.async.bulk.tensor.3d.global.shared::cta.add.bulk_group [%1, {%2, %3, %4}], [%0];",
        OPERANDS);
  if (way == kMax)
    PTX("cp.reduce.async.bulk.tensor.3d.global.shared::cta.max.bulk_group [%1, {%2, %3, %4}], [%0];",
        OPERANDS);
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
  barrier.expect(way == kLoad || way == kIm2col ? bytes : 0);
  // The wait is bounded, so that a wrong count of bytes cannot hang a GPU.
  int is_over = 0;
  for (int tries = 0; tries < 50 && is_over == 0; ++tries) {
    __nanosleep(20000);
    PTX("{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], 0; selp.b32 %0, 1, 0, p; }", : "=r"(is_over) : "r"(shared(&barrier)));
  }
  for (int i = 0; i < kTileBytes / 4; ++i) out[i] = tile[i];
  out[kTileBytes / 4] = is_over;
}

void try_copy(const std::string& name, Shape shape, Way way, int3 at) {
  auto tensor = tensor_of_noise();
  Array<uint32_t> tile(kTileBytes / 4 + 1);
  CUtensorMap map;
  shape.rank = 3;
  if (const CUresult status = shape.encode(map, tensor.data)) return answer(name, status);
  int bytes = kElementBytes[shape.type] * shape.box[0];
  for (int axis = 1; axis < 3; ++axis) bytes *= (shape.box[axis] + shape.steps[axis] - 1) / shape.steps[axis];
  copy<<<1, 1>>>(map, way, at, bytes, tile.data);
  if (way == kLoad) return answer(name, tile.read());
  const std::vector<uint32_t> before = tensor.values;
  std::vector<uint32_t> changes;
  tensor.read();
  for (uint32_t i = 0; i < before.size(); ++i) {
    if (tensor.values[i] != before[i]) changes.insert(changes.end(), {i, tensor.values[i]});
  }
  answer(name, changes);
}

CASE(loads) {
  for (int type = 0; type < 13; ++type) {
    for (int fill = 0; fill < 2; ++fill)
      try_copy("load of type " + std::to_string(type) + (fill ? " with NaN" : ""),
               {.type = type, .fill = fill}, kLoad, {64, -1, 4});
  }
  for (int swizzle = 1; swizzle < 4; ++swizzle) {
    const Shape shape = {.box = {8U << swizzle, 9, 2}, .swizzle = swizzle};
    try_copy("load with swizzle " + std::to_string(swizzle), shape, kLoad, {-8, 3, 1});
    try_copy("store with swizzle " + std::to_string(swizzle), shape, kStore, {64, 15, 1});
  }
  try_copy("load with steps", {.box = {16, 8, 3}, .steps = {1, 3, 2}}, kLoad, {8, 15, 1});
  try_copy("store with steps", {.box = {16, 8, 3}, .steps = {1, 3, 2}}, kStore, {8, 15, 1});
  try_copy("store past a ragged end", {.sizes = {67, 20, 6}}, kStore, {56, 0, 0});
  try_copy("store of floats past a ragged end", {.type = 7, .sizes = {65, 20, 6}}, kStore, {56, 0, 0});
  try_copy("sum past a ragged end", {.type = 2, .sizes = {65, 20, 6}}, kAdd, {56, 0, 0});
  try_copy("store of narrow rows", {.box = {16, 9, 2}, .swizzle = 2}, kStore, {0, 0, 0});
  try_copy("load of tf32 past a ragged end", {.type = 11, .sizes = {65, 20, 6}, .fill = 1}, kLoad,
           {56, 0, 0});
  try_copy("load past a ragged end", {.sizes = {67, 20, 6}}, kLoad, {56, 0, 0});
}

CASE(inner_steps) {
  try_copy("load with an inner step", {.steps = {2, 1, 1}}, kLoad, {8, 0, 0});
}

CASE(narrow_rows) {
  for (int swizzle = 1; swizzle < 4; ++swizzle)
    try_copy("load of narrow rows with swizzle " + std::to_string(swizzle),
             {.box = {4U << swizzle, 9, 2}, .swizzle = swizzle}, kLoad, {0, 0, 0});
}

CASE(stores) {
  for (const int type : {2, 4, 6, 7, 8, 9, 10, 11, 12}) {
    try_copy("store of type " + std::to_string(type), {.type = type}, kStore, {64, 1, 4});
    try_copy("sum of type " + std::to_string(type), {.type = type}, kAdd, {64, 1, 4});
  }
  for (const int type : {2, 3, 4, 5, 6, 9})
    try_copy("greatest of type " + std::to_string(type), {.type = type}, kMax, {64, 1, 4});
}

CASE(im2col) {
  auto tensor = tensor_of_noise();
  const Shape shape = {.sizes = {24, 5, 4, 3}, .strides = {64, 320, 1280}};
  for (int way = 0; way < 8; ++way) {
    Array<uint32_t> tile(kTileBytes / 4 + 1);
    CUtensorMap map;
    const int lower[] = {-(way % 2), -(way % 2)}, upper[] = {-(way / 2 % 2), 0};
    const uint32_t steps[] = {1, 1U + way / 4, 1U + way / 4, 1};
    OK(cuTensorMapEncodeIm2col(&map, CU_TENSOR_MAP_DATA_TYPE_UINT16, 4, tensor.data, shape.sizes,
                               shape.strides, lower, upper, 16, 64, steps, {}, {}, {}, {}));
    copy<<<1, 1>>>(map, kIm2col, {16, 1, 1}, 64 * 32, tile.data);
    answer("im2col " + std::to_string(way), tile.read());
  }
}

// A fault spoils the process, so each of these is a case of its own.
void try_fault(const char* name, Way way, int3 at) {
  auto tensor = tensor_of_noise();
  CUtensorMap map;
  OK((Shape{.rank = 3}.encode(map, tensor.data)));
  copy<<<1, 1>>>(map, way, at, 512, tensor.data + kTensorBytes / 8);
  answer(name, cudaDeviceSynchronize());
}

CASE(unaligned_load) {
  try_fault("a load that starts within 16 bytes", kLoad, {3, 0, 0});
}
CASE(unaligned_store) {
  try_fault("a store that starts within 16 bytes", kStore, {3, 0, 0});
}
CASE(negative_store) {
  try_fault("a store that starts before the tensor", kStore, {0, -1, 0});
}
