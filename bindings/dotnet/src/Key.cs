using System.Runtime.InteropServices;
using System.Text;
using static FixThrottle.Native;

namespace FixThrottle;

/// <summary>One value of one tag, such as a symbol, for a limit with <c>per</c>. The default is no key.</summary>
[StructLayout(LayoutKind.Sequential)]
public readonly record struct Key
{
    private readonly ulong _low, _high;

    /// <summary>The key for these bytes, as they are on the wire. Make it once and keep it.</summary>
    public Key(int tag, ReadOnlySpan<byte> value)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(tag);
        Check(ft_key((uint)tag, NotNull(value), (nuint)value.Length, out this));
    }

    /// <summary>The key for this text in UTF-8, letter case included.</summary>
    public Key(int tag, string value) : this(tag, Encoding.UTF8.GetBytes(value ?? throw new ArgumentNullException(nameof(value))))
    {
    }

    internal bool IsNone => (_low | _high) == 0;
}

[StructLayout(LayoutKind.Sequential)]
internal readonly record struct Keys(Key First, Key Second);
