// Steps eight particles through the bindings that `kernspect bind particles.cu --lang cpp -o particles.hpp`
// writes. Its arguments are the build to load, and how many positions to make room for.
#include "particles.hpp"

#include <iostream>

using namespace bindings::particles;

int main(int argc, char** argv) try {
  const kernspect::Device device;
  const StepParticles step(device, kernspect::Binary(argc > 1 ? argv[1] : "particles.ptx"));
  const kernspect::Buffer<float4> positions(device, argc > 2 ? std::stoul(argv[2]) : 8);
  const kernspect::Buffer<float4> velocities(device, 8);

  step.world().write({.gravity = {0, -4, 0}, .time_scale = 1, .max_speed = 100, .paused = false});
  step.launch({1, 32}, {.positions = pointer_to(positions),
                        .velocities = pointer_to(velocities),
                        .count = 8,
                        .bounded = true,
                        .integrator = Integrator::SemiImplicit,
                        .dt = 0.5F,
                        .drag = 0.25F,
                        .wind = {2, 0, 1, 0},
                        .bounds = {.low = {-10, 0, -10}, .high = {10, 10, 10}},
                        .layer_gain = {1, 1, 1},
                        .frame = 0});

  const float4 p = positions.read()[0];
  const float4 v = velocities.read()[0];
  std::cout << step.particles_stepped().read() << " particles at " << p.x << ' ' << p.y << ' ' << p.z
            << ", moving by " << v.x << ' ' << v.y << ' ' << v.z << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
