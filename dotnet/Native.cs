// The part of kernspect.h and binding.h that this package calls. Those headers say what each function does.
using System.Runtime.InteropServices;

namespace Kernspect;

internal static unsafe partial class Native
{
    private const string Library = "kernspect";
    private const StringMarshalling Utf8 = StringMarshalling.Utf8;

    // After a build for one runtime, the library is where Kernspect.targets has put it, and .NET does not look there.
    static Native() => NativeLibrary.SetDllImportResolver(typeof(Native).Assembly, (_, assembly, _) =>
    {
        string folder = Path.GetDirectoryName(assembly.Location) ?? AppContext.BaseDirectory;
        string path = Path.Combine(folder, "kernspect", "libkernspect.so");
        return File.Exists(path) ? NativeLibrary.Load(path) : 0;
    });

    public enum ArgKind { Scalar, Number, Bytes, Buffer, Pointer, Null, TensorMap }

    public struct Arg
    {
        public byte* Name;
        public ArgKind Kind;
        public ElementType Type;
        public void* Data;
        public nuint Size;
        public nint Buffer;
        public long* Shape;
        public int Rank;
        public int IsReadOnly;
        public long* Strides;
        public ulong Reserved;
    }

    public struct TensorMap
    {
        public nuint StructSize;
        public Arg* Tensor;
        public fixed int Box[5];
        public int Swizzle;
        public byte* Element;
        public int FillsWithNan;
    }

    public struct Launch
    {
        public nuint StructSize;
        public Dim3 Grid;
        public Dim3 Block;
        public Dim3 Cluster;
        public uint Shared;
        public nint Stream;
        public uint Threads;
        public double TimeoutSeconds;
        public Engine Engine;
        public uint Reserved;
        public int GridCountsBlocks;
        public nint ShouldStop;
        public nint Print;
        public nint User;
        public int IsCooperative;
    }

    public struct Config
    {
        public nuint StructSize;
        public nint Arch;
        public nint Kind;
        public nint MaxPtxVersion;
        public ulong MaxShared;
        public ulong CacheBytes;
        public uint MaxRegisters;
        public uint Threads;
        public int NoValidate;
        public int NoOptimize;
        public int NoSidecar;
        public int WriteMissingSidecar;
        public int MapFiles;
        public nint Log;
        public nint LogUser;
        public int HasImage;
        public uint Image;
        public nint File;
        public nint* IncludeFolders;
        public nint* Definitions;
    }

    public struct Checks
    {
        public nuint StructSize;
        public byte* Check;
    }

    public struct KernelInfo
    {
        public nuint StructSize;
        public nint Name;
        public nint Demangled;
        public nint Signature;
    }

    public struct Reload
    {
        public nuint StructSize;
        public ReloadKind Kind;
        public int Status;
        public int IsBreaking;
        public nint Path;
        public nint Message;
    }

    public struct WatchOptions
    {
        public nuint StructSize;
        public uint SettleMs;
        public uint GraceMs;
        public delegate* unmanaged<Reload*, nint, void> Callback;
        public nint User;
    }

    /// <summary>Throws the calling thread's last error, unless <paramref name="status"/> is KS_OK.</summary>
    public static void Check(int status)
    {
        if (status != 0)
            throw new KernspectException(Text(ks_last_error()), Text(ks_status_name(status)), Text(ks_last_json()));
    }

    /// <summary>Does as Check does, and passes on the warnings of a call that can have some.</summary>
    public static void CheckAndWarn(int status)
    {
        Check(status);
        Warnings.Report(Text(ks_last_warnings()));
    }

    public static string Text(nint text) => Marshal.PtrToStringUTF8(text) ?? "";

    [LibraryImport(Library)] public static partial nint ks_status_name(int status);
    [LibraryImport(Library)] public static partial nint ks_last_error();
    [LibraryImport(Library)] public static partial nint ks_last_warnings();
    [LibraryImport(Library)] public static partial nint ks_last_json();

    [LibraryImport(Library)] public static partial int ks_loader_create(in Config config, out nint loader);
    [LibraryImport(Library)] public static partial void ks_loader_release(nint loader);

    [LibraryImport(Library, StringMarshalling = Utf8)]
    public static partial int ks_binary_open(nint loader, string path, out nint binary);
    [LibraryImport(Library)]
    public static partial int ks_binary_open_memory(nint loader, ReadOnlySpan<byte> data, nint size, nint name, out nint binary);
    [LibraryImport(Library)]
    public static partial int ks_binary_open_memory_with_sidecar(
        nint loader, ReadOnlySpan<byte> data, nint size, nint name, ReadOnlySpan<byte> sidecar, nint sidecarSize, out nint binary);
    [LibraryImport(Library)] public static partial int ks_binary_kernel_count(Handle binary, out nint count);
    [LibraryImport(Library)] public static partial int ks_binary_kernel_at(Handle binary, nint position, out nint signature);
    [LibraryImport(Library)] public static partial void ks_binary_release(nint binary);

    [LibraryImport(Library)] public static partial int ks_signature_info(Handle signature, ref KernelInfo info);
    [LibraryImport(Library)] public static partial int ks_signature_json(Handle signature, out nint json);
    [LibraryImport(Library)] public static partial void ks_signature_release(nint signature);

    [LibraryImport(Library, StringMarshalling = Utf8)] public static partial int ks_device_open(string name, out nint device);
    [LibraryImport(Library, StringMarshalling = Utf8)]
    public static partial int ks_device_open_checked(string name, in Checks checks, out nint device);
    [LibraryImport(Library)] public static partial int ks_device_report(Handle device, int isFinal, out nint report, out nint findings);
    [LibraryImport(Library)] public static partial nint ks_device_name(Handle device);
    [LibraryImport(Library)] public static partial void ks_device_release(nint device);
    [LibraryImport(Library)] public static partial nint ks_report_text(Handle report);
    [LibraryImport(Library)] public static partial nint ks_report_json(Handle report);
    [LibraryImport(Library)] public static partial void ks_report_release(nint report);

    [LibraryImport(Library)] public static partial int ks_buffer_create(Handle device, long size, out nint buffer);
    [LibraryImport(Library)] public static partial int ks_buffer_borrow(Handle device, nint memory, long size, out nint buffer);
    [LibraryImport(Library)] public static partial int ks_buffer_view(Handle buffer, long offset, long size, out nint view);
    [LibraryImport(Library)] public static partial int ks_buffer_write(Handle buffer, long offset, void* data, long size);
    [LibraryImport(Library)] public static partial int ks_buffer_read(Handle buffer, long offset, void* data, long size);
    [LibraryImport(Library)] public static partial long ks_buffer_size(Handle buffer);
    [LibraryImport(Library)] public static partial ulong ks_buffer_address(Handle buffer);
    [LibraryImport(Library)] public static partial void ks_buffer_release(nint buffer);

    [LibraryImport(Library)] public static partial int ks_stream_create(Handle device, out nint stream);
    [LibraryImport(Library)] public static partial int ks_stream_synchronize(Handle stream);
    [LibraryImport(Library)] public static partial void ks_stream_release(nint stream);

    [LibraryImport(Library, StringMarshalling = Utf8)]
    public static partial int ks_kernel_load(Handle device, Handle binary, string name, out nint kernel);
    [LibraryImport(Library, StringMarshalling = Utf8)]
    public static partial int ks_kernel_bind(Handle kernel, string signature, string? variables, out nint bound);
    [LibraryImport(Library, StringMarshalling = Utf8)]
    public static partial int ks_kernel_typed_variable(Handle kernel, string name, ElementType type, nint elementSize, out nint buffer);
    [LibraryImport(Library)] public static partial int ks_kernel_signature(Handle kernel, out nint signature);
    [LibraryImport(Library)] public static partial int ks_kernel_launch(Handle kernel, in Launch launch, Arg* args, nint count);
    [LibraryImport(Library)] public static partial void ks_kernel_release(nint kernel);

    [LibraryImport(Library, StringMarshalling = Utf8)]
    public static partial int ks_watcher_create(Handle loader, Handle device, string path, in WatchOptions options, out nint watcher);
    [LibraryImport(Library, StringMarshalling = Utf8)]
    public static partial int ks_watcher_kernel(Handle watcher, string? file, string name, out nint kernel);
    [LibraryImport(Library)]
    public static partial int ks_watcher_poll(Handle watcher, delegate* unmanaged<Reload*, nint, void> callback, nint user);
    [LibraryImport(Library)] public static partial void ks_watcher_release(nint watcher);
}

/// <summary>
/// Owns one handle of the C API. As a SafeHandle it is never released during a call, and a call that comes after
/// its release throws ObjectDisposedException.
/// </summary>
internal sealed class Handle : SafeHandle
{
    private readonly Action<nint> release;

    public Handle(nint owned, Action<nint> release) : base(0, ownsHandle: true)
    {
        this.release = release;
        SetHandle(owned);
    }

    public override bool IsInvalid => handle == 0;

    protected override bool ReleaseHandle()
    {
        release(handle);
        return true;
    }
}

/// <summary>Keeps arrays in their place and handles alive, while a struct of the C API points to them.</summary>
internal sealed unsafe class Pins : IDisposable
{
    private List<GCHandle>? arrays;
    private List<Handle>? handles;

    public T* Pin<T>(T[]? array) where T : unmanaged
    {
        if (array is null) return null;
        (arrays ??= []).Add(GCHandle.Alloc(array, GCHandleType.Pinned));
        return (T*)arrays[^1].AddrOfPinnedObject();
    }

    public byte* Pin(string? text) => text is null ? null : Pin(System.Text.Encoding.UTF8.GetBytes(text + '\0'));

    public nint Pin(Handle? handle)
    {
        if (handle is null) return 0;
        bool isHeld = false;
        handle.DangerousAddRef(ref isHeld);
        (handles ??= []).Add(handle);
        return handle.DangerousGetHandle();
    }

    public void Dispose()
    {
        arrays?.ForEach(array => array.Free());
        handles?.ForEach(handle => handle.DangerousRelease());
    }
}
