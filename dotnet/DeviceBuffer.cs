using static Kernspect.Native;

namespace Kernspect;

/// <summary>Memory of a device, whatever its elements are.</summary>
public abstract class DeviceBuffer : IDisposable
{
    private protected DeviceBuffer(nint owned, ElementType type)
    {
        Handle = new Handle(owned, ks_buffer_release);
        Type = type;
    }

    /// <summary>Its address as kernels see it.</summary>
    public ulong Address => ks_buffer_address(Handle);

    internal Handle Handle { get; }
    internal ElementType Type { get; }
    internal long[]? Shape { get; private protected init; }
    internal long[]? Strides { get; private protected init; }

    public void Dispose() => Handle.Dispose();
}

/// <summary>An array in a device's memory. Synchronise any stream that uses it before a read or a write.</summary>
public sealed unsafe class DeviceBuffer<T> : DeviceBuffer where T : unmanaged
{
    internal DeviceBuffer(nint owned) : base(owned, Element<T>.Type) { }

    /// <summary>The number of its elements.</summary>
    public long Length => ks_buffer_size(Handle) / sizeof(T);

    /// <summary>Copies <paramref name="values"/> into the buffer, from the element <paramref name="start"/> on.</summary>
    public void Write(ReadOnlySpan<T> values, long start = 0)
    {
        fixed (T* data = values) Check(ks_buffer_write(Handle, BytesIn(start), data, BytesIn(values.Length)));
    }

    /// <summary>Fills <paramref name="values"/> from the buffer, from the element <paramref name="start"/> on.</summary>
    public void Read(Span<T> values, long start = 0)
    {
        fixed (T* data = values) Check(ks_buffer_read(Handle, BytesIn(start), data, BytesIn(values.Length)));
    }

    /// <summary>Returns a copy of all its elements.</summary>
    public T[] ToArray()
    {
        // For a variable that no longer fits, the length is 0 and the read says why.
        var values = new T[Length];
        Read(values);
        return values;
    }

    /// <summary>Returns a view of some of its elements, which keeps the whole alive.</summary>
    public DeviceBuffer<T> Slice(long start, long length) => new(View(start, length));

    /// <summary>
    /// Returns a view with a shape, for a sidecar's rules or a tensor map. The strides count elements, and with
    /// none the view is contiguous.
    /// </summary>
    public DeviceBuffer<T> WithShape(ReadOnlySpan<long> shape, ReadOnlySpan<long> strides = default)
    {
        if (!strides.IsEmpty && strides.Length != shape.Length)
            throw new ArgumentException("A view needs a stride for each axis, or none.", nameof(strides));
        if (shape.IndexOfAnyExceptInRange(0, long.MaxValue) >= 0 || strides.IndexOfAnyExceptInRange(0, long.MaxValue) >= 0)
            throw new ArgumentException("A shape or a stride cannot be negative.");
        return new(View(0, Length)) { Shape = shape.ToArray(), Strides = strides.IsEmpty ? null : strides.ToArray() };
    }

    internal static long BytesIn(long count)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(count);
        ArgumentOutOfRangeException.ThrowIfGreaterThan(count, long.MaxValue / sizeof(T));
        return count * sizeof(T);
    }

    private nint View(long start, long length)
    {
        Check(ks_buffer_view(Handle, BytesIn(start), BytesIn(length), out nint view));
        return view;
    }
}

/// <summary>
/// A pointer within a struct. It is only an address, so keep its buffer until the kernel has finished.
/// </summary>
public readonly record struct DevicePointer(ulong Address)
{
    public static implicit operator DevicePointer(DeviceBuffer? buffer) => new(buffer?.Address ?? 0);
}

/// <inheritdoc cref="DevicePointer"/>
public readonly record struct DevicePointer<T>(ulong Address) where T : unmanaged
{
    public static implicit operator DevicePointer<T>(DeviceBuffer<T>? buffer) => new(buffer?.Address ?? 0);
}
