using static FixThrottle.Native;

namespace FixThrottle;

// Questions that spend nothing.
public sealed partial class Throttle
{
    /// <summary>The cause of the last refusal.</summary>
    public Cause RefusalCause()
    {
        using var throttle = Handle.Use();
        Check(ft_refusal_cause(throttle.Address, out int cause));
        return (Cause)cause;
    }

    /// <summary>The wait that the last refusal gave.</summary>
    public Wait RefusalWait()
    {
        using var throttle = Handle.Use();
        Check(ft_refusal_wait_ns(throttle.Address, out ulong nanoseconds));
        return new(nanoseconds);
    }

    /// <summary>The name of the limit behind the last refusal, or null if it had another cause.</summary>
    public unsafe string? RefusalLimit()
    {
        using var throttle = Handle.Use();
        byte* name = stackalloc byte[NameCapacity];
        Check(ft_refusal_limit(throttle.Address, name, NameCapacity));
        return name[0] == 0 ? null : Decode(name);
    }

    /// <summary>Whether the last refusal was by a limit with no room for another key.</summary>
    public bool RefusalIsTableFull()
    {
        using var throttle = Handle.Use();
        Check(ft_refusal_is_table_full(throttle.Address, out int yes));
        return yes != 0;
    }

    /// <summary>The wait until the message fits, as a refusal would give it.</summary>
    public Wait WaitFor(in Message message)
    {
        using var throttle = Handle.Use();
        Check(ft_wait_ns_keyed(
            throttle.Address, message.Type, message.Weight, message.Flags, in message.Keys, MostKeys, out ulong nanoseconds));
        return new(nanoseconds);
    }

    /// <summary>How many such messages fit now.</summary>
    public ulong Headroom(in Message message)
    {
        using var throttle = Handle.Use();
        Check(ft_headroom_keyed(
            throttle.Address, message.Type, message.Weight, message.Flags, in message.Keys, MostKeys, out ulong count));
        return count;
    }

    /// <summary>Whether it is halted, by its kill switch or by an operator.</summary>
    public bool IsHalted()
    {
        using var throttle = Handle.Use();
        Check(ft_is_halted(throttle.Address, out int yes));
        return yes != 0;
    }
}
