/* Steps eight particles through the bindings that `kernspect bind particles.cu --lang c -o particles.h`
 * writes. Its arguments are the build to load, and how many positions to make room for. */
#include "particles.h"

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
  particles_step_particles step;
  check(ks_device_open("auto", &device));
  check(ks_binary_open(NULL, argc > 1 ? argv[1] : "particles.ptx", &binary));
  check(particles_step_particles_load(device, binary, &step));

  ks_buffer* positions;
  ks_buffer* velocities;
  const size_t room = argc > 2 ? strtoul(argv[2], NULL, 10) : 8;
  check(ks_buffer_create(device, room * sizeof(particles_float4), &positions));
  check(ks_buffer_create(device, 8 * sizeof(particles_float4), &velocities));

  const particles_World world = {.gravity = {0, -4, 0}, .time_scale = 1, .max_speed = 100};
  check(particles_world_write(step.variables, &world));
  const particles_Params params = {.positions = ks_buffer_pointer(positions),
                                   .velocities = ks_buffer_pointer(velocities),
                                   .count = 8,
                                   .bounded = true,
                                   .integrator = particles_Integrator_SemiImplicit,
                                   .dt = 0.5F,
                                   .drag = 0.25F,
                                   .wind = {2, 0, 1, 0},
                                   .bounds = {.low = {-10, 0, -10}, .high = {10, 10, 10}},
                                   .layer_gain = {1, 1, 1}};
  const ks_launch launch = {.struct_size = sizeof launch, .grid = {1}, .block = {32}};
  check(particles_step_particles_launch(step, &launch, &params));

  uint32_t stepped;
  particles_float4 p, v;
  check(particles_particles_stepped_read(step.variables, &stepped));
  check(ks_buffer_read(positions, 0, &p, sizeof p));
  check(ks_buffer_read(velocities, 0, &v, sizeof v));
  printf("%u particles at %g %g %g, moving by %g %g %g\n", stepped, p.x, p.y, p.z, v.x, v.y, v.z);

  ks_buffer_release(positions);
  ks_buffer_release(velocities);
  ks_kernel_release(step.kernel);
  ks_binary_release(binary);
  ks_device_release(device);
  return 0;
}
