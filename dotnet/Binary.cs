using static Kernspect.Native;

namespace Kernspect;

/// <summary>An opened file. Its kernels on one device share the variables of their module.</summary>
public sealed class Binary : IDisposable
{
    private readonly Handle handle;

    /// <summary>Opens a file of any format, with the sidecar that lies beside it.</summary>
    public Binary(string path)
    {
        Check(ks_binary_open(0, path, out nint made));
        handle = new Handle(made, ks_binary_release);
    }

    /// <summary>Opens a copy of a file's content, such as an embedded resource, and of its sidecar's.</summary>
    public Binary(ReadOnlySpan<byte> content, ReadOnlySpan<byte> sidecar = default)
    {
        nint made;
        Check(sidecar.IsEmpty
            ? ks_binary_open_memory(0, content, content.Length, 0, out made)
            : ks_binary_open_memory_with_sidecar(0, content, content.Length, 0, sidecar, sidecar.Length, out made));
        handle = new Handle(made, ks_binary_release);
    }

    /// <summary>Returns every build of every kernel.</summary>
    public IReadOnlyList<Signature> ListKernels()
    {
        CheckAndWarn(ks_binary_kernel_count(handle, out nint count));
        var all = new Signature[count];
        for (int i = 0; i < all.Length; i++)
        {
            Check(ks_binary_kernel_at(handle, i, out nint made));
            all[i] = Signature.Take(made);
        }
        return all;
    }

    /// <summary>Loads the one kernel that has this symbol, C++ name or base name, or that matches this glob.</summary>
    public Kernel Load(Device device, string name) => Kernel.Take(ks_kernel_load(device.Handle, handle, name, out nint made), made);

    public void Dispose() => handle.Dispose();
}
