// Edits a kernel while it runs, as a programmer would in an editor. The gravity is set only once, and it lasts
// through every reload. Its argument is the kernel's source, of which it edits a copy.
using System.Collections.Concurrent;
using Bindings.Particles;
using Kernspect;

string original = File.ReadAllText(args.Length > 0 ? args[0] : "../particles.cu");
DirectoryInfo folder = Directory.CreateTempSubdirectory("particles");
string path = Path.Combine(folder.FullName, "particles.cu");
File.WriteAllText(path, original);

using var reloads = new BlockingCollection<Reload>();
using var device = new Device();
using var watcher = new Watcher(device, path, onReload: reloads.Add);
using var step = new StepParticles(watcher);
using var positions = device.Allocate<Float4>(1);
using var velocities = device.Allocate<Float4>(1);
step.World = new World { Gravity = new() { Y = -4 }, TimeScale = 1, MaxSpeed = 100 };

Console.WriteLine($"at first: {Frame()}");
Edit("twice the time step", original.Replace("params.dt * world", "2 * params.dt * world"));
Edit("a syntax error", original.Replace("params.dt * world", "params.dt * * world"));
Edit("two fields swapped", "#define SWAPPED\n" + original);
Edit("all undone", original);
watcher.Dispose();
folder.Delete(recursive: true);

// Lets a particle fall from rest for one step.
string Frame()
{
    try
    {
        velocities.Write([default]);
        step.Launch(new Launch(1, 32), new Params { Positions = positions, Velocities = velocities, Count = 1, Dt = 0.5f });
        return $"gravity {step.World.Gravity.Y}, velocity {velocities.ToArray()[0].Y}";
    }
    catch (KernspectException error) when (error.Code == "parameter_mismatch")
    {
        return error.Message;
    }
}

// The frames go on while the watcher's thread compiles.
void Edit(string what, string source)
{
    File.WriteAllText(path, source);
    Reload? reload;
    while (!reloads.TryTake(out reload, TimeSpan.FromMilliseconds(16))) Frame();
    Console.WriteLine($"{what} ({(reload.Kind == ReloadKind.Failed ? "not loaded" : "loaded")}): {Frame()}");
}
