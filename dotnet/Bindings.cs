// What the files that `kernspect bind --lang csharp` writes stand on.
using System.Runtime.InteropServices;

namespace Kernspect;

/// <summary>A kernel that was compared with the signature that its binding was written for.</summary>
public abstract class Binding : IDisposable
{
    /// <summary>Takes over <paramref name="loaded"/>, and throws with the differences if the binding is stale.</summary>
    protected Binding(Kernel loaded, string signature, string? variables = null)
    {
        using (loaded) Kernel = loaded.Bind(signature, variables);
    }

    /// <summary>The kernel itself. It refuses every use for as long as a reload has left the binding stale.</summary>
    public Kernel Kernel { get; }

    public void Dispose() => Kernel.Dispose();
}

/// <summary>Reads and writes bit-fields, which C# lacks. Bits count from the low end of a struct's first byte.</summary>
public static class BitField
{
    public static UInt128 Get<T>(in T owner, long first, int count) where T : unmanaged
    {
        ReadOnlySpan<byte> bytes = MemoryMarshal.AsBytes(new ReadOnlySpan<T>(in owner));
        UInt128 value = 0;
        for (long bit = first + count - 1; bit >= first; bit--)
            value = value << 1 | (uint)(bytes[(int)(bit / 8)] >> (int)(bit % 8) & 1);
        return value;
    }

    public static Int128 GetSigned<T>(in T owner, long first, int count) where T : unmanaged =>
        unchecked((Int128)(Get(owner, first, count) << 128 - count)) >> 128 - count;

    /// <summary>Sets a bit-field. This throws, and changes nothing, if the value does not fit.</summary>
    public static void Set<T>(ref T owner, long first, int count, UInt128 value) where T : unmanaged
    {
        ArgumentOutOfRangeException.ThrowIfGreaterThan(value, UInt128.MaxValue >> 128 - count);
        Span<byte> bytes = MemoryMarshal.AsBytes(new Span<T>(ref owner));
        for (long bit = first; bit < first + count; bit++, value >>= 1)
        {
            ref byte holder = ref bytes[(int)(bit / 8)];
            int mask = 1 << (int)(bit % 8);
            holder = (byte)((value & 1) != 0 ? holder | mask : holder & ~mask);
        }
    }

    /// <inheritdoc cref="Set"/>
    public static void SetSigned<T>(ref T owner, long first, int count, Int128 value) where T : unmanaged
    {
        ArgumentOutOfRangeException.ThrowIfGreaterThan(value, Int128.MaxValue >> 128 - count);
        ArgumentOutOfRangeException.ThrowIfLessThan(value, Int128.MinValue >> 128 - count);
        Set(ref owner, first, count, unchecked((UInt128)value) & UInt128.MaxValue >> 128 - count);
    }
}
