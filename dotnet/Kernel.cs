using static Kernspect.Native;

namespace Kernspect;

/// <summary>All that is known of one build of a kernel.</summary>
/// <param name="Name">Its symbol.</param>
/// <param name="Text">Its declaration, such as "saxpy(u32 n, f32 a, f32* x, f32* y)".</param>
/// <param name="Json">One kernel of "kernspect inspect --json".</param>
public sealed record Signature(string Name, string Text, string Json)
{
    public override string ToString() => Text;

    internal static unsafe Signature Take(nint owned)
    {
        using var handle = new Handle(owned, ks_signature_release);
        var info = new KernelInfo { StructSize = (nuint)sizeof(KernelInfo) };
        Check(ks_signature_info(handle, ref info));
        Check(ks_signature_json(handle, out nint json));
        return new Signature(Native.Text(info.Name), Native.Text(info.Signature), Native.Text(json));
    }
}

/// <summary>A kernel that is ready to launch on one device.</summary>
public sealed class Kernel : IDisposable
{
    private readonly Handle handle;

    private Kernel(nint owned) => handle = new Handle(owned, ks_kernel_release);

    /// <summary>The signature as it is now. That of a watched kernel may change with each reload.</summary>
    public Signature Signature
    {
        get
        {
            Check(ks_kernel_signature(handle, out nint made));
            return Signature.Take(made);
        }
    }

    /// <summary>Checks every argument, launches, and waits unless the launch has a stream.</summary>
    public unsafe void Launch(in Launch launch, params ReadOnlySpan<Argument> arguments)
    {
        using var pins = new Pins();
        var args = new Arg[arguments.Length];
        for (int i = 0; i < args.Length; i++) args[i] = arguments[i].ToNative(pins);
        fixed (Arg* first = args) CheckAndWarn(ks_kernel_launch(handle, launch.ToNative(pins), first, args.Length));
    }

    /// <summary>
    /// Gives a __device__ or __constant__ variable as a buffer, which follows each reload. This throws unless the
    /// variable is a T or an array of them, but any variable is an array of bytes.
    /// </summary>
    public unsafe DeviceBuffer<T> Variable<T>(string name) where T : unmanaged
    {
        Check(ks_kernel_typed_variable(handle, name, Element<T>.Type, sizeof(T), out nint made));
        return new DeviceBuffer<T>(made);
    }

    /// <summary>Returns the value of a variable that is one T.</summary>
    public T Read<T>(string name) where T : unmanaged
    {
        using DeviceBuffer<T> variable = OneValue<T>(name);
        return variable.ToArray()[0];
    }

    /// <summary>Sets a variable that is one T.</summary>
    public void Write<T>(string name, in T value) where T : unmanaged
    {
        using DeviceBuffer<T> variable = OneValue<T>(name);
        variable.Write(new ReadOnlySpan<T>(in value));
    }

    public void Dispose() => handle.Dispose();

    /// <summary>Takes the result of a call that loads a kernel.</summary>
    internal static Kernel Take(int status, nint made)
    {
        Check(status);
        var kernel = new Kernel(made);
        Warnings.Report(Text(ks_last_warnings()));
        return kernel;
    }

    internal Kernel Bind(string signature, string? variables) => Take(ks_kernel_bind(handle, signature, variables, out nint made), made);

    private DeviceBuffer<T> OneValue<T>(string name) where T : unmanaged
    {
        DeviceBuffer<T> variable = Variable<T>(name);
        long length = variable.Length;
        if (length == 1) return variable;
        variable.Dispose();
        throw new ArgumentException($"The variable '{name}' holds {length} values of {typeof(T).Name}, not one.", nameof(name));
    }
}
