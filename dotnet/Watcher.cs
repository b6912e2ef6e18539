using System.Runtime.InteropServices;
using static Kernspect.Native;

namespace Kernspect;

/// <summary>What a reload did. After a failure, the last good kernel stays.</summary>
public enum ReloadKind { Code, Metadata, Failed }

/// <summary>How the reload of one file went.</summary>
/// <param name="Kind">Whether it brought new code, brought only a new sidecar, or failed.</param>
/// <param name="Path">The file.</param>
/// <param name="IsBreaking">Whether a signature changed in a way that old calls do not fit.</param>
/// <param name="Message">The error, or the differences.</param>
public sealed record Reload(ReloadKind Kind, string Path, bool IsBreaking, string Message);

/// <summary>Hot reload. Its kernels always launch their newest good version, and variables keep their values.</summary>
public sealed unsafe class Watcher : IDisposable
{
    [ThreadStatic] private static bool isInCallback;

    private readonly Handle handle;

    /// <param name="device">The device that its kernels run on.</param>
    /// <param name="path">A binary, a .cu file, or a folder of binaries.</param>
    /// <param name="onReload">
    /// With this, a thread polls and calls it, so that a compilation never holds up a frame. Like any thread's
    /// work it must not throw, and it cannot dispose of a watcher. Without it, call Poll.
    /// </param>
    /// <param name="includeFolders">For a .cu file, what would follow each -I of nvcc.</param>
    /// <param name="definitions">For a .cu file, what would follow each -D of nvcc, such as "TILE=32".</param>
    public Watcher(Device device, string path, Action<Reload>? onReload = null, string[]? includeFolders = null, string[]? definitions = null)
    {
        using Handle loader = CreateLoader(includeFolders ?? [], definitions ?? []);
        var listener = new GCHandle<Action<Reload>>(onReload!);
        try
        {
            var options = new WatchOptions { StructSize = (nuint)sizeof(WatchOptions), User = GCHandle<Action<Reload>>.ToIntPtr(listener) };
            if (onReload is not null) options.Callback = &Forward;
            Check(ks_watcher_create(loader, device.Handle, path, options, out nint made));
            handle = new Handle(made, watcher =>
            {
                ks_watcher_release(watcher);  // This ends the thread, which needs the listener until then.
                listener.Dispose();
            });
        }
        catch
        {
            listener.Dispose();
            throw;
        }
    }

    /// <summary>Loads a kernel, as Binary.Load does. If a folder is watched, <paramref name="file"/> is within it.</summary>
    public Kernel Load(string name, string? file = null) => Kernel.Take(ks_watcher_kernel(handle, file, name, out nint made), made);

    /// <summary>Reloads what has changed, and says for each such file how that went.</summary>
    public IReadOnlyList<Reload> Poll()
    {
        List<Reload> reloads = [];
        using var listener = new GCHandle<Action<Reload>>(reloads.Add);
        Check(ks_watcher_poll(handle, &Forward, GCHandle<Action<Reload>>.ToIntPtr(listener)));
        return reloads;
    }

    /// <summary>Stops watching. The kernels stay as they are.</summary>
    public void Dispose()
    {
        // The release waits for the polling thread, which would here be waiting for itself.
        if (isInCallback) throw new InvalidOperationException("A watcher cannot be disposed of within onReload.");
        handle.Dispose();
    }

    private static Handle CreateLoader(string[] includeFolders, string[] definitions)
    {
        using var pins = new Pins();
        nint* List(string[] texts) => pins.Pin<nint>([.. texts.Select(text => (nint)pins.Pin(text)), 0]);
        var config = new Config { StructSize = (nuint)sizeof(Config), IncludeFolders = List(includeFolders), Definitions = List(definitions) };
        Check(ks_loader_create(config, out nint made));
        return new Handle(made, ks_loader_release);
    }

    [UnmanagedCallersOnly]
    private static void Forward(Native.Reload* reload, nint listener)
    {
        isInCallback = true;
        var described = new Reload(reload->Kind, Text(reload->Path), reload->IsBreaking != 0, Text(reload->Message));
        GCHandle<Action<Reload>>.FromIntPtr(listener).Target(described);
        isInCallback = false;
    }
}
