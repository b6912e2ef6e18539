using System.Runtime.InteropServices;
using static Kernspect.Native;

namespace Kernspect;

/// <summary>
/// One argument of a launch. Numbers and buffers convert to it by themselves, and keep their exact type, so a
/// double for a float is refused. The default value is a null pointer.
/// </summary>
public readonly struct Argument
{
    private sealed record Tiling(int[] Box, int Swizzle, bool FillsWithNaN, string? Element);

    private string? Name { get; init; }
    private byte[]? Bytes { get; init; }
    private ElementType Type { get; init; }
    private DeviceBuffer? Buffer { get; init; }
    private Tiling? Tiles { get; init; }

    /// <summary>A null pointer.</summary>
    public static Argument Null => default;

    /// <summary>A number or an enum, or a struct as the bytes that it has in memory.</summary>
    public static Argument Of<T>(in T value) where T : unmanaged =>
        new() { Bytes = MemoryMarshal.AsBytes(new ReadOnlySpan<T>(in value)).ToArray(), Type = Element<T>.Type };

    /// <summary>An array that the kernel takes as a CUtensorMap.</summary>
    /// <param name="tensor">A buffer from WithShape.</param>
    /// <param name="box">The elements that one copy moves along each axis.</param>
    /// <param name="swizzle">0, 32, 64 or 128 bytes.</param>
    /// <param name="fillsWithNaN">Whether a copy reads NaN outside the tensor, in place of zeros.</param>
    /// <param name="element">A type such as "tf32", or null for the tensor's own.</param>
    public static Argument TensorMap(DeviceBuffer tensor, ReadOnlySpan<int> box, int swizzle = 0, bool fillsWithNaN = false, string? element = null)
    {
        ArgumentNullException.ThrowIfNull(tensor);
        if (box.Length is < 1 or > 5 || box.IndexOfAnyExceptInRange(1, int.MaxValue) >= 0)
            throw new ArgumentException("A box is one to five numbers above 0.", nameof(box));
        return new() { Buffer = tensor, Tiles = new Tiling(box.ToArray(), swizzle, fillsWithNaN, element) };
    }

    /// <summary>An argument for the parameter of that name, wherever it stands.</summary>
    public static Argument Named(string name, Argument value) => value with { Name = name };

    public static implicit operator Argument(DeviceBuffer? buffer) => new() { Buffer = buffer };
    public static implicit operator Argument(bool value) => Of(value);
    public static implicit operator Argument(byte value) => Of(value);
    public static implicit operator Argument(sbyte value) => Of(value);
    public static implicit operator Argument(short value) => Of(value);
    public static implicit operator Argument(ushort value) => Of(value);
    public static implicit operator Argument(int value) => Of(value);
    public static implicit operator Argument(uint value) => Of(value);
    public static implicit operator Argument(long value) => Of(value);
    public static implicit operator Argument(ulong value) => Of(value);
    public static implicit operator Argument(Half value) => Of(value);
    public static implicit operator Argument(float value) => Of(value);
    public static implicit operator Argument(double value) => Of(value);

    internal unsafe Arg ToNative(Pins pins)
    {
        Arg arg = Buffer is not null ? ForBuffer(Buffer, pins) : ForValue(pins);
        if (Tiles is not null) arg = ForTensorMap(Tiles, arg, pins);
        arg.Name = pins.Pin(Name);
        return arg;
    }

    private unsafe Arg ForValue(Pins pins)
    {
        if (Bytes is null) return new() { Kind = ArgKind.Null };
        ArgKind kind = Type == ElementType.Unknown ? ArgKind.Bytes : ArgKind.Scalar;
        return new() { Kind = kind, Type = Type, Data = pins.Pin(Bytes), Size = (nuint)Bytes.Length };
    }

    private static unsafe Arg ForBuffer(DeviceBuffer buffer, Pins pins) => new()
    {
        Kind = ArgKind.Buffer,
        Type = buffer.Type,
        Buffer = pins.Pin(buffer.Handle),
        Shape = pins.Pin(buffer.Shape),
        Rank = buffer.Shape?.Length ?? 0,
        Strides = pins.Pin(buffer.Strides),
    };

    private static unsafe Arg ForTensorMap(Tiling tiles, Arg tensor, Pins pins)
    {
        var map = new Native.TensorMap
        {
            StructSize = (nuint)sizeof(Native.TensorMap),
            Tensor = pins.Pin([tensor]),
            Swizzle = tiles.Swizzle,
            Element = pins.Pin(tiles.Element),
            FillsWithNan = tiles.FillsWithNaN ? 1 : 0,
        };
        tiles.Box.CopyTo(new Span<int>(map.Box, 5));
        return new() { Kind = ArgKind.TensorMap, Data = pins.Pin([map]) };
    }
}
