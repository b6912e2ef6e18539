// Tests of the C# package, with no test framework, since the package must build with no registry.
// The arguments are the folder `examples`, and a folder to write in.
using System.Runtime.InteropServices;
using System.Text;
using Kernspect;

string saxpyPath = Path.Combine(args[0], "saxpy.ptx");
using var device = new Device("cpu");
using var binary = new Binary(saxpyPath);
using Kernel saxpy = binary.Load(device, "saxpy");

const string Header = ".version 8.0\n.target sm_80\n.address_size 64\n";
string Adding(int step) => Header + $$"""
    .global .u32 total;
    .global .f32 table[3];
    .entry add() { .reg .u32 %old; atom.global.add.u32 %old, [total], {{step}}; ret; }
    .entry spin() { again: bra again; }
    """;

Test("a launch gives the right numbers on each engine", () =>
{
    foreach (Engine engine in Enum.GetValues<Engine>())
    {
        using DeviceBuffer<float> x = device.Upload<float>([1, 2, 3, 4]), y = device.Allocate<float>(4);
        saxpy.Launch(new Launch(1, 32) { Engine = engine }, 4, 2.5f, x, y);
        Expect(y.ToArray() is [2.5f, 5, 7.5f, 10]);
    }
});

Test("a wrong argument is refused, and a fault has its place", () =>
{
    using DeviceBuffer<float> x = device.Allocate<float>(4);
    using DeviceBuffer<double> wide = device.Allocate<double>(4);
    Expect(Throws<KernspectException>(() => saxpy.Launch(new Launch(1, 32), 4, 2.5, x, x)).Code == "parameter_mismatch");
    Expect(Throws<KernspectException>(() => saxpy.Launch(new Launch(1, 32), 4, 2.5f, wide, x)).Message.Contains("f64"));
    KernspectException fault = Throws<KernspectException>(() => saxpy.Launch(new Launch(1, 32), 4, 2.5f, x, x.Slice(0, 3)));
    Expect(fault.Code == "kernel_fault" && fault.Json.Contains("out_of_bounds"));
    Throws<ArgumentOutOfRangeException>(() => _ = new Launch(0, 32));
    Expect(Throws<KernspectException>(() => new Binary("größe.ptx")) is { Code: "file_not_found" } missing && missing.Message.Contains("größe"));
});

Test("views, offsets, names and borrowed memory work", () =>
{
    float[] own = GC.AllocateArray<float>(2, pinned: true);
    using DeviceBuffer<float> x = device.Allocate<float>(4), y = device.Borrow<float>(Marshal.UnsafeAddrOfPinnedArrayElement(own, 0), 2);
    x.Write([3, 4], start: 2);
    saxpy.Launch(new Launch(1, 32), Argument.Named("param_1", 2f), 2, x.Slice(2, 2).WithShape([1, 2]), y);
    Expect(own is [6, 8]);
    Throws<KernspectException>(() => x.Write([1, 2], start: 3));
    Throws<ArgumentOutOfRangeException>(() => device.Allocate<float>(-1));
    Throws<ArgumentOutOfRangeException>(() => device.Allocate<float>(long.MaxValue / 2));
});

Test("a tensor map takes its shape from a buffer", () =>
{
    using var hopper = new Device("cpu:H100");
    using var code = new Binary(".version 8.0\n.target sm_90\n.address_size 64\n.entry k(.param .align 64 .b8 map[128]) { ret; }"u8);
    using Kernel kernel = code.Load(hopper, "k");
    using DeviceBuffer<float> tensor = hopper.Allocate<float>(64 * 64).WithShape([64, 64]);
    kernel.Launch(new Launch(1, 1), Argument.TensorMap(tensor, [8, 32], swizzle: 128));
    Expect(Throws<KernspectException>(() => kernel.Launch(new Launch(1, 1), Argument.TensorMap(tensor, [8, 300]))).Message.Contains("300"));
});

Test("a handle outlives its makers, and refuses use once it is disposed of", () =>
{
    var own = new Device("cpu");
    var opened = new Binary(File.ReadAllBytes(saxpyPath), """{"parameters": [{"name": "count"}, {}, {}, {}]}"""u8);
    Expect(opened.ListKernels().Single().Text.Contains("count"));
    Kernel kernel = opened.Load(own, "saxpy");
    DeviceBuffer<float> x = own.Upload<float>([1]);
    own.Dispose();
    opened.Dispose();
    kernel.Launch(new Launch(1, 1), 1, 2f, x, x);
    Expect(x.ToArray() is [3]);
    x.Dispose();
    x.Dispose();
    Throws<ObjectDisposedException>(() => kernel.Launch(new Launch(1, 1), 1, 2f, x, x));
    Throws<ObjectDisposedException>(() => own.Allocate<int>(1));
});

Test("a stream runs in order while the collector runs, and reports a fault when it is waited for", () =>
{
    using var stream = new DeviceStream(device);
    using DeviceBuffer<float> y = device.Allocate<float>(1);
    for (int i = 0; i < 200; i++)
    {
        saxpy.Launch(new Launch(1, 1) { Stream = stream }, 1, 1f, device.Upload<float>([i]), y);
        if (i % 50 == 0) GC.Collect();
    }
    stream.Synchronize();
    Expect(y.ToArray() is [19900]);
    saxpy.Launch(new Launch(1, 2) { Stream = stream }, 2, 1f, y, y);
    Throws<KernspectException>(stream.Synchronize);
});

Test("variables have a type and a length, and a kernel has a time limit", () =>
{
    using var code = new Binary(Encoding.UTF8.GetBytes(Adding(2)));
    using Kernel add = code.Load(device, "add");
    add.Write("total", 10u);
    Parallel.For(0, 100, _ => add.Launch(new Launch(1, 1)));
    Expect(add.Read<uint>("total") == 210 && add.Variable<float>("table").Length == 3);
    Throws<KernspectException>(() => add.Read<float>("total"));
    Throws<ArgumentException>(() => add.Read<float>("table"));
    var brief = new Launch(1, 1) { Timeout = TimeSpan.FromMilliseconds(50) };
    Expect(Throws<KernspectException>(() => code.Load(device, "spin").Launch(brief)).Code == "timeout");
});

Test("a checking device finds a race, and a warning is an event", () =>
{
    using var checking = new Device(check: "race");
    using DeviceBuffer<float> y = checking.Upload<float>([1, 2, 3]);
    binary.Load(checking, "saxpy").Launch(new Launch(1, 2), 2, 1f, y.Slice(1, 2), y);
    Expect(checking.TakeFindings() is { Count: 1 } found && found.Text.Contains("race"));

    List<string> warnings = [];
    Warnings.Raised += warnings.Add;
    new Binary(File.ReadAllBytes(saxpyPath), """{"paramters": []}"""u8).Load(device, "saxpy");
    Expect(warnings.Single().Contains("paramters"));
});

Test("a watcher that is polled keeps its variables, and its last good kernel", () =>
{
    string path = Path.Combine(args[1], "add.ptx");
    File.WriteAllText(path, Adding(1));
    using var watcher = new Watcher(device, path);
    using Kernel add = watcher.Load("add");
    foreach ((string code, ReloadKind kind) in new[] { (Adding(10), ReloadKind.Code), (Header + "nonsense", ReloadKind.Failed) })
    {
        add.Launch(new Launch(1, 1));
        File.WriteAllText(path, code);
        Reload? reload = null;
        SpinWait.SpinUntil(() => (reload = watcher.Poll().SingleOrDefault()) is not null, TimeSpan.FromSeconds(30));
        Expect(reload?.Kind == kind && reload.Path == path);
    }
    add.Launch(new Launch(1, 1));
    Expect(add.Read<uint>("total") == 21);
});

Test("a watcher compiles source with its definitions and include folders", () =>
{
    string path = Path.Combine(args[1], "set.cu"), headers = Directory.CreateDirectory(Path.Combine(args[1], "my headers")).FullName;
    File.WriteAllText(Path.Combine(headers, "base.h"), "constexpr int kBase = 40;");
    File.WriteAllText(path, "#include <base.h>\n__device__ int answer;\n__global__ void set() { answer = kBase + MORE; }");
    using var watcher = new Watcher(device, path, includeFolders: [headers], definitions: ["MORE=2"]);
    using Kernel set = watcher.Load("set");
    set.Launch(new Launch(1, 1));
    Expect(set.Read<int>("answer") == 42);
});

Test("a bit-field refuses a value that does not fit", () =>
{
    ulong word = ulong.MaxValue;
    BitField.SetSigned(ref word, 6, 4, -8);
    Expect(word == ~(0b0111UL << 6) && BitField.GetSigned(word, 6, 4) == -8 && BitField.Get(word, 6, 4) == 8);
    Throws<ArgumentOutOfRangeException>(() => BitField.SetSigned(ref word, 6, 4, 8));
    Throws<ArgumentOutOfRangeException>(() => BitField.Set(ref word, 6, 4, 16));
});

Test("every library of ours comes from the package", () =>
{
    string[] loaded = [.. File.ReadLines("/proc/self/maps").Where(line => line.Contains('/')).Select(line => line[line.IndexOf('/')..])];
    string[] ours = [.. loaded.Where(path => new[] { "kernspect", "zstd", "libzip", "libfmt", "libdw", "LLVM" }.Any(Path.GetFileName(path).Contains))];
    Expect(ours.Any(path => path.EndsWith("kernspect-jit.so")) && ours.All(path => path.StartsWith(AppContext.BaseDirectory)));
});

static void Test(string name, Action body)
{
    body();
    Console.WriteLine($"ok: {name}");
}

static void Expect(bool holds, [System.Runtime.CompilerServices.CallerArgumentExpression(nameof(holds))] string what = "")
{
    if (!holds) throw new Exception($"It is false that {what}");
}

static T Throws<T>(Action body) where T : Exception
{
    try
    {
        body();
    }
    catch (T error)
    {
        return error;
    }
    throw new Exception($"No {typeof(T).Name} was thrown");
}
