/* Uses the C bindings of awkward.cu, through a watcher. Its argument is the build. */
#include "awkward.h"

#include <stdio.h>

int main(int argc, char** argv) {
  const ks_launch one = {.struct_size = sizeof one, .grid = {1}, .block = {1}};
  const awkward_Node node = {.value = 3}, other = {.value = 4};
  ks_device* device;
  ks_watcher* watcher;
  ks_buffer *more, *out, *history;
  awkward_numbers numbers;
  awkward_work work;
  double got[4];
  int16_t last;
  if (ks_device_open("cpu", &device) || ks_watcher_create(NULL, device, argv[argc - 1], NULL, &watcher) ||
      awkward_numbers_watch(watcher, NULL, &numbers) || awkward_work_watch(watcher, NULL, &work) ||
      ks_buffer_create(device, sizeof other, &more) || ks_buffer_write(more, 0, &other, sizeof other) ||
      ks_buffer_create(device, sizeof got, &out) ||
      awkward_work_launch(work, &one, &(awkward_Job){.items = {NULL, ks_buffer_pointer(more)}}, out) ||
      awkward_numbers_launch(numbers, &one, true, awkward_Mode_Subtract, (ks_f16){0x3800}, (ks_bf16){0x4000},
                             (ks_u128)5 << 64, &node, more, out) ||
      ks_buffer_read(out, 0, got, sizeof got) || awkward_fx_history_buffer(numbers.variables, &history) ||
      ks_buffer_read(history, 5 * sizeof last, &last, sizeof last))
    return puts(ks_last_error());
  printf("%g %g %g %g, %d\n", got[0], got[1], got[2], got[3], last);
  return 0;
}
