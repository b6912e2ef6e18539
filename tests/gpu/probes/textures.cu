// What textures give, for each format, shape and mode.
#include <bit>

#include "probe.cuh"

constexpr int kSamples = 1024;

// Floats are between -2 and 2, so that no sum overflows.
uint32_t any_word(const cudaChannelFormatDesc& format, uint32_t bits) {
  if (format.f != cudaChannelFormatKindFloat) return bits;
  return format.x == 16 ? (bits & 0x8fff8fff) | 0x30003000 : (bits & 0x81ffffff) | 0x3e000000;
}

template <class Make>
void fill(cudaArray_t array, Make make) {
  cudaChannelFormatDesc format;
  cudaExtent size;
  OK(cudaArrayGetInfo(&format, &size, nullptr, array));
  size = {size.width, std::max<size_t>(size.height, 1), std::max<size_t>(size.depth, 1)};
  const size_t pitch = size.width * (format.x + format.y + format.z + format.w) / 8;
  std::vector<uint32_t> words(pitch * size.height * size.depth / 4 + 1);
  for (size_t i = 0; i < words.size(); ++i) words[i] = make(format, i);
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = make_cudaPitchedPtr(words.data(), pitch, size.width, size.height);
  copy.dstArray = array;
  copy.extent = size;
  copy.kind = cudaMemcpyHostToDevice;
  OK(cudaMemcpy3D(&copy));
}

cudaResourceDesc array_of(cudaChannelFormatDesc format, cudaExtent size, unsigned flags = 0) {
  cudaResourceDesc resource = {};
  OK(cudaMalloc3DArray(&resource.res.array.array, &format, size, flags));
  fill(resource.res.array.array, [](auto format, int i) { return any_word(format, noise(i)); });
  return resource;
}

// A coordinate from -1/2 to 3/2 of `size`. Half of them are on a coarse grid, where texels and weights tie.
__device__ float place(int sample, int axis, float size) {
  const uint32_t bits = noise(sample, axis + 1);
  const int steps = int(sample % 2 == 0 ? bits % (1 << 22) : bits % (1 << 13) << 9) - (1 << 20);
  return __fmul_rn(float(steps) / (1 << 21), size);
}

template <class Read>
__global__ void apply(Read read, uint64_t texture, float scale, float4* out) {
  out[T] = read(texture, T, place(T, 0, scale), place(T, 1, scale), place(T, 2, scale));
}

// For what a GPU takes from tables of its own, which we only come close to.
void answer_roughly(const std::string& name, const std::vector<uint32_t>& words) {
  std::string text = "about";
  for (int i = 0; i < 128; ++i)
    text += " " + std::to_string(std::lround(1024 * std::bit_cast<float>(words[i])));
  answer(name, text);
}

template <class Read>
void sample(const std::string& name, const cudaResourceDesc& resource, cudaTextureDesc settings, Read read,
            bool is_rough = false) {
  cudaTextureObject_t texture = 0;
  Array<uint32_t> out(4 * kSamples);
  if (const cudaError_t status = cudaCreateTextureObject(&texture, &resource, &settings, nullptr)) {
    cudaGetLastError();
    return answer(name, status);
  }
  apply<<<1, kSamples>>>(read, texture, settings.normalizedCoords ? 1 : 8,
                         reinterpret_cast<float4*>(out.data));
  if (is_rough) {
    answer_roughly(name, out.read());
  } else {
    answer(name, out.read());
  }
  OK(cudaDestroyTextureObject(texture));
}

#define READ(...) \
  [] __device__(uint64_t t, int i, float x, float y, float z) -> float4 { return __VA_ARGS__; }

cudaTextureDesc settings_of(int mode, bool is_normalized, bool filters, bool gives_fractions = false) {
  const auto each = cudaTextureAddressMode(mode);
  cudaTextureDesc settings = {
      {each, each, each}, cudaTextureFilterMode(filters), cudaTextureReadMode(gives_fractions)};
  settings.normalizedCoords = is_normalized;
  for (int i = 0; i < 4; ++i) settings.borderColor[i] = 0.3f * i - 0.2f;
  return settings;
}

std::string name_of(const char* what, std::vector<int> numbers) {
  std::string name = what;
  for (const int number : numbers) name += " " + std::to_string(number);
  return name;
}

const cudaChannelFormatDesc kFloats = cudaCreateChannelDesc<float4>();

// Each name ends with the address mode, whether coordinates are normalised, and whether it filters.
CASE(shapes) {
  const auto row = array_of(kFloats, {7}), plane = array_of(kFloats, {7, 8}, cudaArrayTextureGather);
  const auto volume = array_of(kFloats, {7, 8, 5}), planes = array_of(kFloats, {7, 8, 3}, cudaArrayLayered);
  const auto cube = array_of(kFloats, {4, 4, 6}, cudaArrayCubemap);
  for (int way = 0; way < 16; ++way) {
    const std::vector<int> numbers = {way / 4, way / 2 % 2, way % 2};
    const cudaTextureDesc settings = settings_of(way / 4, way / 2 % 2, way % 2);
    sample(name_of("1D", numbers), row, settings, READ(tex1D<float4>(t, x)));
    sample(name_of("2D", numbers), plane, settings, READ(tex2D<float4>(t, x, y)));
    sample(name_of("3D", numbers), volume, settings, READ(tex3D<float4>(t, x, y, z)));
    sample(name_of("gather", numbers), plane, settings, READ(tex2Dgather<float4>(t, x, y, 1)));
    sample(name_of("layers", numbers), planes, settings, READ(tex2DLayered<float4>(t, x, y, i % 5 - 1)));
    sample(name_of("cube", numbers), cube, settings,
           READ(texCubemap<float4>(t, x - 0.5f, y - 0.5f, z - 0.5f)));
  }
}

// Each name ends with the kind, bits and number of channels, and whether it filters, gives fractions and is
// sRGB.
CASE(formats) {
  for (int kind = 0; kind < 3; ++kind) {
    for (int bits = kind == cudaChannelFormatKindFloat ? 16 : 8; bits <= 32; bits *= 2) {
      for (const int channels : {1, 4}) {
        const int more = channels == 4 ? bits : 0;
        const auto plane = array_of({bits, more, more, more, cudaChannelFormatKind(kind)}, {8, 8});
        for (const int way : {0, 1, 2, 3, 6, 7}) {
          cudaTextureDesc settings = settings_of(cudaAddressModeBorder, false, way % 2, way / 2 % 2);
          settings.sRGB = way / 4;
          sample(name_of("format", {kind, bits, channels, way % 2, way / 2 % 2, way / 4}), plane, settings,
                 READ(tex2D<float4>(t, x * 0.6f, y * 0.6f)),
                 bits == 8 && way / 2 != 0 && (kind == cudaChannelFormatKindSigned ? way % 2 : way / 4));
        }
      }
    }
  }
}

// One texel of each channel is 1 and the rest are 0, so what comes back is that texel's weight.
CASE(weights) {
  const auto row = array_of(kFloats, {2}), plane = array_of(kFloats, {2, 2}),
             volume = array_of(kFloats, {2, 2, 2});
  const cudaTextureDesc settings = settings_of(cudaAddressModeClamp, false, true);
  for (const auto& each : {row, plane, volume})
    fill(each.res.array.array, [](auto, int i) { return i / 4 == i % 4 ? 0x3f800000 : 0; });
  sample("1D weights", row, settings, READ(tex1D<float4>(t, 0.75f + x / 16)));
  sample("2D weights", plane, settings, READ(tex2D<float4>(t, 0.75f + x / 16, 0.75f + y / 16)));
  const auto in_volume = READ(tex3D<float4>(t, 0.75f + x / 16, 0.75f + y / 16, 0.75f + z / 16));
  sample("3D weights, near", volume, settings, in_volume);
  fill(volume.res.array.array, [](auto, int i) { return i / 4 == i % 4 + 4 ? 0x3f800000 : 0; });
  sample("3D weights, far", volume, settings, in_volume);
}

CASE(odd_values) {
  const auto row = array_of(kFloats, {64});
  const auto odd_place =
      READ(tex1D<float4>(t, __uint_as_float(noise(i) & (i % 2 ? 0xffffffff : 0xffc00000))));
  for (int way = 0; way < 8; ++way)
    sample(name_of("odd places", {way / 2, way % 2}), row, settings_of(way / 2, true, way % 2), odd_place);
  fill(row.res.array.array, [](auto, int i) {
    const uint32_t odd[] = {0,          0x7f800000, 0x7f800001, 0x7f7fffff,
                            0x00400000, 0x00800000, 0x3f800000, 0x4b000000};
    return odd[noise(i) % 8] | (noise(i) & 0x80000000);
  });
  for (int filters = 0; filters < 2; ++filters)
    sample(name_of("odd texels", {filters}), row, settings_of(cudaAddressModeClamp, false, filters),
           READ(tex1D<float4>(t, i / 16.0f)));
}

void fill_levels(const cudaResourceDesc& resource) {
  for (int level = 0; level < 5; ++level) {
    cudaArray_t array = nullptr;
    OK(cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, level));
    // The first channel is the number of the level.
    fill(array, [level](auto format, int i) {
      return i % 4 == 0 ? std::bit_cast<uint32_t>(float(level)) : any_word(format, noise(i, level));
    });
  }
}

// Each name ends with whether it filters within a level and between levels, and with the bias.
CASE(levels) {
  cudaResourceDesc resource = {cudaResourceTypeMipmappedArray};
  OK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &kFloats, {16, 16}, 5));
  fill_levels(resource);
  for (const int way : {0, 1, 2, 3, 4, 6}) {
    const std::vector<int> numbers = {way % 2, way / 2 % 2, way / 4};
    cudaTextureDesc settings = settings_of(cudaAddressModeWrap, true, way % 2);
    settings.mipmapFilterMode = cudaTextureFilterMode(way / 2 % 2);
    settings.mipmapLevelBias = way / 4;
    settings.maxMipmapLevelClamp = 3.25f;
    sample(name_of("level", numbers), resource, settings, READ(tex2DLod<float4>(t, x, y, 4 * z)));
    sample(name_of("no level", numbers), resource, settings, READ(tex2D<float4>(t, x, y)));
    sample(name_of("gradient along an axis", numbers), resource, settings,
           READ(tex2DGrad<float4>(t, x, y, {z / 2, 0}, {0, 0})), true);
    sample(name_of("gradient", numbers), resource, settings,
           READ(tex2DGrad<float4>(t, x, y, {z / 2, x / 4}, {y / 4, z / 8})), true);
  }
}

CASE(odd_settings) {
  cudaTextureDesc settings = settings_of(cudaAddressModeClamp, false, true);
  settings.addressMode[0] = cudaAddressModeBorder;
  sample("a row with a border only at its ends", array_of(kFloats, {7}), settings, READ(tex1D<float4>(t, x)));
  sample("a plane read as a row", array_of(kFloats, {7, 8}), settings, READ(tex1D<float4>(t, x)));
  settings = settings_of(cudaAddressModeBorder, false, true);
  sample("rows with a border", array_of(kFloats, {7, 0, 3}, cudaArrayLayered), settings,
         READ(tex1DLayered<float4>(t, x, i % 3)));
  sample("a row read as a plane", array_of(kFloats, {7}), settings, READ(tex2D<float4>(t, x, y / 8)));
  sample("two channels", array_of({16, 16, 0, 0, cudaChannelFormatKindFloat}, {8, 8}), settings,
         READ(tex2D<float4>(t, x, y)));

  cudaResourceDesc resource = {cudaResourceTypeMipmappedArray};
  OK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &kFloats, {16, 16, 16}, 5));
  fill_levels(resource);
  settings = settings_of(cudaAddressModeWrap, true, true);
  settings.mipmapFilterMode = cudaFilterModeLinear;
  settings.minMipmapLevelClamp = 1.5f;
  settings.maxMipmapLevelClamp = 4;
  sample("no level in a volume with a least level", resource, settings, READ(tex3D<float4>(t, x, y, z)),
         true);
  sample("level in a volume", resource, settings, READ(tex3DLod<float4>(t, x, y, z, i / 8.0f)), true);
  sample("gradient in a volume", resource, settings,
         READ(tex3DGrad<float4>(t, x, y, z, {z / 2, x / 4, y / 4}, {y / 4, z / 8, x / 2})), true);
}

#define QUERY(question) asm("txq." question ".b32 %0, [%1];" : "=r"(*out++) : "l"(texture))

__global__ void query(uint64_t texture, int* out) {
  QUERY("width");
  QUERY("height");
  QUERY("depth");
  asm("{ .reg .pred p; istypep.texref p, %1; selp.b32 %0, 1, 0, p; }" : "=r"(*out) : "l"(texture));
}

CASE(queries) {
  const cudaTextureDesc settings = settings_of(cudaAddressModeClamp, true, false);
  const std::map<std::string, cudaResourceDesc> shapes = {
      {"a row", array_of(kFloats, {7})},
      {"a plane", array_of(kFloats, {7, 8})},
      {"a volume", array_of(kFloats, {7, 8, 5})},
      {"layers", array_of(kFloats, {7, 8, 3}, cudaArrayLayered)}};
  for (const auto& [name, resource] : shapes) {
    cudaTextureObject_t texture = 0;
    Array<int> out(4);
    OK(cudaCreateTextureObject(&texture, &resource, &settings, nullptr));
    query<<<1, 1>>>(texture, out.data);
    answer("queries of " + name, out.read());
  }
}

CASE(plain_memory) {
  Array<uint32_t> words(1024, [](int i) { return any_word(kFloats, noise(i)); });
  cudaResourceDesc resource = {cudaResourceTypeLinear};
  resource.res.linear = {words.data, cudaCreateChannelDesc<float2>(), 800};
  for (int mode = 0; mode < 4; ++mode)
    sample(name_of("linear", {mode}), resource, settings_of(mode, false, false),
           READ(tex1Dfetch<float4>(t, i % 128 - 8)));
  resource.resType = cudaResourceTypePitch2D;
  resource.res.pitch2D = {words.data, kFloats, 7, 8, 160};
  for (int way = 0; way < 16; ++way)
    sample(name_of("pitched", {way / 4, way / 2 % 2, way % 2}), resource,
           settings_of(way / 4, way / 2 % 2, way % 2), READ(tex2D<float4>(t, x, y)));
}
