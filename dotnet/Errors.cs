using System.Collections.Concurrent;

namespace Kernspect;

/// <summary>A refusal, a bad file or a kernel's fault.</summary>
public sealed class KernspectException(string message, string code, string json) : Exception(message)
{
    /// <summary>The kind of problem, such as "parameter_mismatch" or "kernel_fault".</summary>
    public string Code { get; } = code;

    /// <summary>A JSON document with each error and its place, and a fault's block, thread and source line.</summary>
    public string Json { get; } = json;
}

/// <summary>Likely mistakes that did not stop a call, such as a misspelt key in a sidecar.</summary>
public static class Warnings
{
    // A frame loop would otherwise print the same warning many times a second.
    private static readonly ConcurrentDictionary<string, bool> Printed = [];
    private const int MostRemembered = 1000;

    /// <summary>
    /// Is raised on the thread that made the call. With no handler, each warning is printed once on standard error.
    /// </summary>
    public static event Action<string>? Raised;

    internal static void Report(string lines)
    {
        foreach (string warning in lines.Split('\n', StringSplitOptions.RemoveEmptyEntries))
        {
            if (Printed.Count > MostRemembered) Printed.Clear();
            if (Raised is { } handler) handler(warning);
            else if (Printed.TryAdd(warning, true)) Console.Error.WriteLine($"kernspect: warning: {warning}");
        }
    }
}
