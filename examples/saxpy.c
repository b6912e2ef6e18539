/* cc saxpy.c $(pkg-config --cflags --libs kernspect) && ./a.out saxpy.ptx */
#include <kernspect/kernspect.h>
#include <stdio.h>
#include <stdlib.h>

static void check(ks_status status) {
  if (status == KS_OK) return;
  fprintf(stderr, "%s\n", ks_last_error());
  exit(1);
}

int main(int argc, char** argv) {
  ks_device* device;
  ks_binary* binary;
  ks_kernel* saxpy;
  check(ks_device_open("auto", &device));
  check(ks_binary_open(NULL, argc > 1 ? argv[1] : "saxpy.ptx", &binary));
  check(ks_kernel_load(device, binary, "saxpy", &saxpy));

  const int n = 4;
  const float a = 2.5F;
  float values[] = {1, 2, 3, 4};
  ks_buffer* x;
  ks_buffer* y;
  check(ks_buffer_create(device, sizeof values, &x));
  check(ks_buffer_create(device, sizeof values, &y));
  check(ks_buffer_write(x, 0, values, sizeof values));

  const ks_launch launch = {.struct_size = sizeof launch, .grid = {1}, .block = {32}};
  const ks_arg args[] = {
      {.kind = KS_ARG_SCALAR, .type = KS_S32, .data = &n},
      {.kind = KS_ARG_SCALAR, .type = KS_F32, .data = &a},
      {.kind = KS_ARG_BUFFER, .type = KS_F32, .buffer = x},
      {.kind = KS_ARG_BUFFER, .type = KS_F32, .buffer = y},
  };
  check(ks_kernel_launch(saxpy, &launch, args, 4));
  check(ks_buffer_read(y, 0, values, sizeof values));
  printf("%g %g %g %g\n", values[0], values[1], values[2], values[3]);

  ks_buffer_release(x);
  ks_buffer_release(y);
  ks_kernel_release(saxpy);
  ks_binary_release(binary);
  ks_device_release(device);
  return 0;
}
