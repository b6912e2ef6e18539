namespace Kernspect;

/// <summary>The sides of a grid, a block or a cluster. The default value leaves them to the kernel or its sidecar.</summary>
public readonly record struct Dim3
{
    public Dim3(int x, int y = 1, int z = 1)
    {
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(x);
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(y);
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(z);
        (X, Y, Z) = (x, y, z);
    }

    public int X { get; }
    public int Y { get; }
    public int Z { get; }

    public static implicit operator Dim3(int x) => new(x);
    public static implicit operator Dim3((int X, int Y) sides) => new(sides.X, sides.Y);
    public static implicit operator Dim3((int X, int Y, int Z) sides) => new(sides.X, sides.Y, sides.Z);
}

/// <summary>How the CPU device runs a kernel. Auto interprets, and compiles what has run for long.</summary>
public enum Engine { Auto, Interpreter, Jit }

/// <summary>The shape of a launch, and how it runs.</summary>
public readonly record struct Launch(Dim3 Grid, Dim3 Block = default)
{
    public Dim3 Cluster { get; init; }

    /// <summary>The bytes of dynamic shared memory.</summary>
    public int Shared { get; init; }

    /// <summary>The stream to launch on. With none, the launch waits until the kernel has finished.</summary>
    public DeviceStream? Stream { get; init; }

    /// <summary>Makes all blocks resident at once, for a kernel that calls grid.sync().</summary>
    public bool IsCooperative { get; init; }

    /// <summary>How long the kernel may run on the CPU device, or zero for no limit.</summary>
    public TimeSpan Timeout { get; init; }

    public Engine Engine { get; init; }

    internal unsafe Native.Launch ToNative(Pins pins)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(Shared);
        return new()
        {
            StructSize = (nuint)sizeof(Native.Launch),
            Grid = Grid,
            Block = Block,
            Cluster = Cluster,
            Shared = (uint)Shared,
            Stream = pins.Pin(Stream?.Handle),
            TimeoutSeconds = Math.Max(Timeout.TotalSeconds, 0),
            Engine = Engine,
            IsCooperative = IsCooperative ? 1 : 0,
        };
    }
}
