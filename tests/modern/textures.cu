// Textures and surfaces. The expected values follow the programming guide's "Texture Fetching".
#include "common.cuh"

const cudaChannelFormatDesc kFloats = cudaCreateChannelDesc<float>();

// Its texel (x, y, z) is `first` + x + 10y + 100z.
void fill(cudaArray_t array, float first = 0) {
  cudaExtent size;
  OK(cudaArrayGetInfo(nullptr, &size, nullptr, array));
  size = {size.width, std::max<size_t>(size.height, 1), std::max<size_t>(size.depth, 1)};
  std::vector<float> texels;
  for (size_t i = 0; i < size.width * size.height * size.depth; ++i)
    texels.push_back(first + i % size.width + i / size.width % size.height * 10 +
                     i / size.width / size.height * 100);
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = make_cudaPitchedPtr(texels.data(), size.width * sizeof(float), size.width, size.height);
  copy.dstArray = array;
  copy.extent = size;
  copy.kind = cudaMemcpyHostToDevice;
  OK(cudaMemcpy3D(&copy));
}

struct Texels {
  explicit Texels(cudaExtent size, unsigned flags = 0) {
    OK(cudaMalloc3DArray(&array, &kFloats, size, flags));
    fill(array);
    resource.res.array.array = array;
  }
  ~Texels() { cudaFreeArray(array); }

  cudaArray_t array = nullptr;
  cudaResourceDesc resource = {};
};

template <class Read>
__global__ void apply(Read read, uint64_t handle, float* out) {
  out[T] = read(handle, T);
}

// Values are compared in 256ths. The texture is destroyed while the kernel may still be running.
template <class Read>
void expect(const cudaResourceDesc& resource, const cudaTextureDesc& settings, Read read,
            std::vector<double> wanted) {
  cudaTextureObject_t texture = 0;
  Array<float> out(wanted.size());
  OK(cudaCreateTextureObject(&texture, &resource, &settings, nullptr));
  apply<<<1, wanted.size()>>>(read, texture, out.data);
  OK(cudaDestroyTextureObject(texture));
  for (size_t i = 0; i < wanted.size(); ++i) EQUAL(256 * out.read()[i], 256 * wanted[i]);
}

#define READ(expression) [] __device__(uint64_t t, int i) -> float { return expression; }

cudaTextureDesc settings_of(cudaTextureAddressMode mode, bool is_normalized, bool filters = false) {
  cudaTextureDesc settings = {{mode, mode, mode}, cudaTextureFilterMode(filters)};
  settings.normalizedCoords = is_normalized;
  settings.borderColor[0] = -1;
  return settings;
}

const cudaTextureDesc kPlain = settings_of(cudaAddressModeClamp, false);
const cudaTextureDesc kFiltered = settings_of(cudaAddressModeClamp, false, true);

CASE(address_modes) {
  const Texels row({4});
  const auto read = READ(tex1D<float>(t, (2 * i - 2.5f) / 4));  // at the texels -3, -1, 1, 3 and 5
  expect(row.resource, settings_of(cudaAddressModeWrap, true), read, {1, 3, 1, 3, 1});
  expect(row.resource, settings_of(cudaAddressModeClamp, true), read, {0, 0, 1, 3, 3});
  expect(row.resource, settings_of(cudaAddressModeMirror, true), read, {2, 0, 1, 3, 2});
  expect(row.resource, settings_of(cudaAddressModeBorder, true), read, {-1, -1, 1, 3, -1});
  expect(row.resource, settings_of(cudaAddressModeWrap, false), READ(tex1D<float>(t, 5.5f)), {3});
}

CASE(filtering_has_weights_of_eight_bits) {
  const Texels row({4}), plane({4, 3}), volume({4, 3, 2});
  expect(row.resource, kFiltered, READ(tex1D<float>(t, 1.5f + 0.3f * i)),
         {1, 1 + 77 / 256.0, 1 + 154 / 256.0});
  expect(row.resource, settings_of(cudaAddressModeWrap, true, true), READ(tex1D<float>(t, 0)), {1.5});
  expect(plane.resource, kFiltered, READ(tex2D<float>(t, 1.75f, 1 + 4 * i)), {6.25, 21.25});
  expect(volume.resource, kFiltered, READ(tex3D<float>(t, 3, 0.5f, 1.25f)), {77.5});
}

CASE(layers_and_cubes) {
  const Texels rows({4, 0, 3}, cudaArrayLayered), planes({4, 2, 3}, cudaArrayLayered);
  const Texels cube({2, 2, 6}, cudaArrayCubemap), cubes({2, 2, 12}, cudaArrayCubemap | cudaArrayLayered);
  expect(rows.resource, kPlain, READ(tex1DLayered<float>(t, 2.5f, i)), {2, 102, 202});
  expect(planes.resource, kFiltered, READ(tex2DLayered<float>(t, 1, 1, i)), {5.5, 105.5});
  const auto each_face =
      READ(texCubemap<float>(t, i / 2 == 0 ? 1 - i % 2 * 2 : 0.5f, i / 2 == 1 ? 1 - i % 2 * 2 : 0.5f,
                             i / 2 == 2 ? 1 - i % 2 * 2 : 0.5f));
  expect(cube.resource, kPlain, each_face, {0, 101, 211, 301, 401, 500});
  expect(cubes.resource, kPlain, READ(texCubemapLayered<float>(t, 0.5f, 0.5f, 1, i)), {401, 1001});
}

__device__ float gather(uint64_t texture, int i) {
  const float4 all = tex2Dgather<float4>(texture, 2, 1);
  return (&all.x)[i];
}

__device__ float query(uint64_t texture, int i) {
  int answers[3];
  asm("{ .reg .pred p; txq.width.b32 %0, [%3]; txq.height.b32 %1, [%3]; istypep.texref p, %3; selp.b32 %2, "
      "1, 0, p; }"
      : "=r"(answers[0]), "=r"(answers[1]), "=r"(answers[2])
      : "l"(texture));
  return answers[i];
}

CASE(gathering_and_queries) {
  const Texels plane({4, 3}, cudaArrayTextureGather);
  expect(plane.resource, kPlain, READ(gather(t, i)), {11, 12, 2, 1});
  expect(plane.resource, kPlain, READ(query(t, i)), {4, 3, 0});
}

CASE(mip_levels) {
  cudaResourceDesc resource = {cudaResourceTypeMipmappedArray};
  cudaMipmappedArray_t& whole = resource.res.mipmap.mipmap;
  cudaArray_t level = nullptr;
  OK(cudaMallocMipmappedArray(&whole, &kFloats, {8, 2}, 9));
  for (int i = 0; i < 4; ++i) {
    OK(cudaGetMipmappedArrayLevel(&level, whole, i));
    fill(level, 1000 * i);
  }
  EQUAL(cudaGetMipmappedArrayLevel(&level, whole, 4), cudaErrorInvalidValue);
  cudaGetLastError();
  cudaTextureDesc settings = settings_of(cudaAddressModeClamp, true);
  settings.maxMipmapLevelClamp = 2;
  expect(resource, settings, READ(tex2DLod<float>(t, 0.9f, 0.9f, i)), {17, 1003, 2001, 2001});
  expect(resource, settings, READ(tex2DGrad<float>(t, 0, 0, {(1 << i) / 8.0f, 0}, {0, 0})), {0, 1000, 2000});
  settings.mipmapFilterMode = cudaFilterModeLinear;
  expect(resource, settings, READ(tex2DLod<float>(t, 0, 0, 1.25f)), {1250});
  OK(cudaFreeMipmappedArray(whole));
}

CASE(linear_and_pitched_memory) {
  Array<int8_t> bytes(128, [](int i) { return i % 2 == 0 ? -127 : i; });
  cudaResourceDesc resource = {cudaResourceTypeLinear};
  resource.res.linear = {bytes.data, cudaCreateChannelDesc<char2>(), 6};
  expect(resource, kPlain, READ(tex1Dfetch<char2>(t, i - 1).y), {0, 1, 3, 5, 0});
  resource.resType = cudaResourceTypePitch2D;
  resource.res.pitch2D = {bytes.data, cudaCreateChannelDesc<signed char>(), 32, 2, 96};
  expect(resource, kPlain, READ(tex2D<signed char>(t, 1, i)), {1, 97, 97});
  cudaTextureDesc fractions = kPlain;
  fractions.readMode = cudaReadModeNormalizedFloat;
  expect(resource, fractions, READ(tex2D<float>(t, 30 + i, 1)), {-1, 1});
  cudaTextureObject_t texture = 0;
  EQUAL(cudaCreateTextureObject(&texture, &resource, &kFiltered, nullptr), cudaErrorInvalidFilterSetting);
}

__global__ void edit(cudaSurfaceObject_t surface, int* out, int bug) {
  const int x = 4 * T;
  surf2Dwrite(surf2Dread<int>(surface, x + 8, 0, cudaBoundaryModeClamp), surface, bug == 1 ? T : x,
              1 + (bug == 2 ? 2 : 0));
  surf2Dwrite(7, surface, x, 3, cudaBoundaryModeZero);
  PTX("sured.b.add.2d.u32.trap [%0, {0, 2}], %1;", ::"l"(surface), "r"(T));
  asm("suq.height.b32 %0, [%1];" : "=r"(out[T]) : "l"(surface));
  out[T] += surf2Dread<int>(surface, -4, 0, cudaBoundaryModeZero);
}

CASE(surfaces) {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
  cudaResourceDesc resource = {};
  cudaArray_t& array = resource.res.array.array;
  cudaSurfaceObject_t surface = 0;
  Array<int> cells(12, [](int i) { return i + 1; }), heights(4);
  OK(cudaMallocArray(&array, &format, 4, 3, cudaArraySurfaceLoadStore));
  OK(cudaMemcpy2DToArray(array, 0, 0, cells.data, 16, 16, 3, cudaMemcpyDeviceToDevice));
  OK(cudaCreateSurfaceObject(&surface, &resource));
  edit<<<1, 4>>>(surface, heights.data, bug());
  heights.expect([](int) { return 3; });
  OK(cudaMemcpy2DFromArray(cells.data, 16, array, bug() == 3 ? 4 : 0, 0, 16, 3, cudaMemcpyDeviceToDevice));
  cells.expect([](int i) { return std::vector<int>{1, 2, 3, 4, 3, 4, 4, 4, 15, 10, 11, 12}[i]; });
  OK(cudaDestroySurfaceObject(surface));
  if (bug() != 4) OK(cudaFreeArray(array));
}

CASE(the_driver_reads_bytes_as_fractions) {
  Array<float> out(2);
  const CUDA_ARRAY_DESCRIPTOR description = {2, 0, CU_AD_FORMAT_UNSIGNED_INT8, 1};
  const uint8_t bytes[] = {0, 255};
  CUDA_RESOURCE_DESC resource = {};
  const CUDA_TEXTURE_DESC settings = {};
  CUtexObject texture = 0;
  OK(cuArrayCreate(&resource.res.array.hArray, &description));
  OK(cuMemcpyHtoA(resource.res.array.hArray, 0, bytes, 2));
  OK(cuTexObjectCreate(&texture, &resource, &settings, nullptr));
  if (bug() == 1) OK(cuArrayDestroy(resource.res.array.hArray));
  if (bug() == 2) OK(cuTexObjectDestroy(texture));
  if (bug() == 2) OK(cudaDeviceSynchronize());
  apply<<<1, 2>>>(READ(tex1D<float>(t, i)), texture, out.data);
  out.expect([](int i) { return i; });
  OK(cuTexObjectDestroy(texture));
  OK(cuArrayDestroy(resource.res.array.hArray));
}
