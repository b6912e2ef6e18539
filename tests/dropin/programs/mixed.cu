// CUDA's runtime fills and reads a buffer of kernspect's own API, whose kernel runs in between.
#include <kernspect/kernspect.h>
#include <cstdio>

int main(int, char** words) {
  ks_device* device;
  ks_binary* binary;
  ks_kernel* squares;
  ks_buffer* buffer;
  float values[4] = {};
  if (ks_device_open("auto", &device) || ks_binary_open(nullptr, words[1], &binary) ||
      ks_kernel_load(device, binary, "squares", &squares) || ks_buffer_create(device, sizeof values, &buffer))
    return 3;

  const int count = 4;
  const float scale = 2;
  ks_launch launch = {sizeof launch, {1}, {32}};
  ks_arg arguments[3] = {
      {nullptr, KS_ARG_SCALAR, KS_S32}, {nullptr, KS_ARG_SCALAR, KS_F32}, {nullptr, KS_ARG_BUFFER, KS_F32}};
  arguments[0].data = &count;
  arguments[1].data = &scale;
  arguments[2].buffer = buffer;
  void* address = reinterpret_cast<void*>(ks_buffer_address(buffer));
  if (cudaMemset(address, 1, sizeof values) || cudaDeviceSynchronize() ||
      ks_kernel_launch(squares, &launch, arguments, 3) ||
      cudaMemcpy(values, address, sizeof values, cudaMemcpyDeviceToHost))
    return 4;
  std::printf("%s: %g %g %g %g\n", ks_device_name(device), values[0], values[1], values[2], values[3]);
}
