"""Steps eight particles through the bindings of `kernspect bind particles.cu --lang python -o particles.py`.

Its arguments are the build to load, and how many positions to make room for.
"""

import sys

import kernspect
from particles import Bounds, Float4, Integrator, Params, StepParticles, World


def main(path: str = "particles.ptx", room: str = "8") -> None:
    device = kernspect.Device()
    step = StepParticles(kernspect.open(path), device)
    positions, velocities = device.zeros(int(room), Float4.dtype), device.zeros(8, Float4.dtype)

    step.world.write(World(gravity=(0, -4, 0), time_scale=1, max_speed=100))
    params = Params(
        positions=positions,
        velocities=velocities,
        count=8,
        bounded=True,
        integrator=Integrator.SemiImplicit,
        dt=0.5,
        drag=0.25,
        wind=(2, 0, 1, 0),
        bounds=Bounds(low=(-10, 0, -10), high=(10, 10, 10)),
        layer_gain=[1, 1, 1],
    )
    step.launch(params, grid=1, block=32)

    p, v = (" ".join(f"{each.read()[0][axis]:g}" for axis in "xyz") for each in (positions, velocities))
    print(f"{step.particles_stepped.read()} particles at {p}, moving by {v}")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except kernspect.Error as error:
        sys.exit(str(error))
