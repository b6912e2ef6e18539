// Steps eight particles through generated bindings.
// Its arguments are the build to load, and how many positions to make room for.
using Bindings.Particles;
using Kernspect;

try
{
    using var device = new Device();
    using var binary = new Binary(args.Length > 0 ? args[0] : "particles.ptx");
    using var step = new StepParticles(device, binary);
    using var positions = device.Allocate<Float4>(args.Length > 1 ? int.Parse(args[1]) : 8);
    using var velocities = device.Allocate<Float4>(8);

    step.World = new World { Gravity = new() { Y = -4 }, TimeScale = 1, MaxSpeed = 100 };
    step.Launch(new Launch(Grid: 1, Block: 32), new Params
    {
        Positions = positions,
        Velocities = velocities,
        Count = 8,
        Bounded = true,
        Integrator = Integrator.SemiImplicit,
        Dt = 0.5f,
        Drag = 0.25f,
        Wind = new() { X = 2, Z = 1 },
        Bounds = new() { Low = new() { X = -10, Z = -10 }, High = new() { X = 10, Y = 10, Z = 10 } },
        LayerGain = new(1, 1, 1),
    });

    Float4 p = positions.ToArray()[0], v = velocities.ToArray()[0];
    Console.WriteLine($"{step.ParticlesStepped} particles at {p.X} {p.Y} {p.Z}, moving by {v.X} {v.Y} {v.Z}");
    return 0;
}
catch (KernspectException error)
{
    Console.Error.WriteLine(error.Message);
    return 1;
}
