namespace Kernspect;

/// <summary>The bits of a bfloat16.</summary>
public readonly record struct BF16(ushort Bits);

/// <summary>The bits of an 8-bit float with a 4-bit exponent.</summary>
public readonly record struct E4M3(byte Bits);

/// <summary>The bits of an 8-bit float with a 5-bit exponent.</summary>
public readonly record struct E5M2(byte Bits);

// The values are those of ks_type.
internal enum ElementType { Unknown, Bool, U8, U16, U32, U64, U128, S8, S16, S32, S64, S128, F16, BF16, F32, F64, E4M3, E5M2 }

internal static class Element<T> where T : unmanaged
{
    /// <summary>An enum has the type of its values, and a struct has none.</summary>
    public static readonly ElementType Type = Find(typeof(T).IsEnum ? Enum.GetUnderlyingType(typeof(T)) : typeof(T));

    private static ElementType Find(Type type)
    {
        Type[] known =
        [
            typeof(bool), typeof(byte), typeof(ushort), typeof(uint), typeof(ulong), typeof(UInt128),
            typeof(sbyte), typeof(short), typeof(int), typeof(long), typeof(Int128),
            typeof(Half), typeof(BF16), typeof(float), typeof(double), typeof(E4M3), typeof(E5M2),
        ];
        return (ElementType)(Array.IndexOf(known, type) + 1);
    }
}
