using static Kernspect.Native;

namespace Kernspect;

/// <summary>What the checks of a device have found, as a count, as words and as the JSON document "execution".</summary>
public sealed record Findings(int Count, string Text, string Json);

/// <summary>A GPU, or the CPU device. What was made from it stays usable after it is disposed.</summary>
public sealed class Device : IDisposable
{
    /// <param name="name">"cpu", "cpu:H100", "cuda", "cuda:1", or "auto" for a GPU if there is one.</param>
    /// <param name="check">
    /// "all", or a list such as "race,init". The device is then the CPU device, and checks every launch.
    /// </param>
    public unsafe Device(string name = "auto", string? check = null)
    {
        using var pins = new Pins();
        var checks = new Checks { StructSize = (nuint)sizeof(Checks), Check = pins.Pin(check) };
        nint made;
        Check(check is null ? ks_device_open(name, out made) : ks_device_open_checked(name == "auto" ? "cpu" : name, checks, out made));
        Handle = new Handle(made, ks_device_release);
        Name = Text(ks_device_name(Handle));
    }

    /// <summary>The name of the device, such as "cpu" or "cuda:0 (NVIDIA H100, sm_90)".</summary>
    public string Name { get; }

    internal Handle Handle { get; }

    /// <summary>Makes a buffer of zeros.</summary>
    public unsafe DeviceBuffer<T> Allocate<T>(long count) where T : unmanaged
    {
        Check(ks_buffer_create(Handle, DeviceBuffer<T>.BytesIn(count), out nint made));
        return new DeviceBuffer<T>(made);
    }

    /// <summary>Makes a buffer with a copy of <paramref name="values"/>.</summary>
    public DeviceBuffer<T> Upload<T>(ReadOnlySpan<T> values) where T : unmanaged
    {
        DeviceBuffer<T> buffer = Allocate<T>(values.Length);
        buffer.Write(values);
        return buffer;
    }

    /// <summary>
    /// Makes a buffer of memory that stays the caller's: pinned or native memory for the CPU device, and a
    /// CUdeviceptr for a GPU.
    /// </summary>
    public DeviceBuffer<T> Borrow<T>(nint memory, long count) where T : unmanaged
    {
        Check(ks_buffer_borrow(Handle, memory, DeviceBuffer<T>.BytesIn(count), out nint made));
        return new DeviceBuffer<T>(made);
    }

    /// <summary>Returns what the checks have found since the last call. A launch with findings does not throw.</summary>
    public Findings TakeFindings()
    {
        Check(ks_device_report(Handle, isFinal: 1, out nint made, out nint count));
        using var report = new Handle(made, ks_report_release);
        return new Findings((int)count, Text(ks_report_text(report)), Text(ks_report_json(report)));
    }

    public void Dispose() => Handle.Dispose();
}

/// <summary>Launches that run in order, while the caller goes on. Disposing of it waits for them.</summary>
public sealed class DeviceStream : IDisposable
{
    public DeviceStream(Device device)
    {
        Check(ks_stream_create(device.Handle, out nint made));
        Handle = new Handle(made, ks_stream_release);
    }

    internal Handle Handle { get; }

    /// <summary>Waits, and throws for the first launch that failed.</summary>
    public void Synchronize() => Check(ks_stream_synchronize(Handle));

    public void Dispose() => Handle.Dispose();
}
