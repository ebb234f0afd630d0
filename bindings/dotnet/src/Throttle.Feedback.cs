using static FixThrottle.Native;

namespace FixThrottle;

// Passing on what the venue says.
public sealed partial class Throttle
{
    /// <summary>Frees the outstanding units of a message that the venue has answered. Call it only once.</summary>
    public void Answered(in Message sent)
    {
        using var throttle = Handle.Use();
        Check(ft_answered(throttle.Address, sent.Type, sent.Weight, sent.Flags, in sent.Keys, MostKeys));
    }

    /// <summary>The same for the encoded message that was sent, not the reply.</summary>
    public void AnsweredFix(ReadOnlySpan<byte> sent)
    {
        using var throttle = Handle.Use();
        Check(ft_answered_fix(throttle.Address, NotNull(sent), (nuint)sent.Length));
    }

    /// <summary>Frees all of this session's outstanding units. Call it before each logon.</summary>
    public void Disconnected()
    {
        using var throttle = Handle.Use();
        Check(ft_disconnected(throttle.Address));
    }

    /// <summary>Refuses all but admin messages and resends for this long, as when the venue says to wait.</summary>
    public void Pause(TimeSpan time)
    {
        using var throttle = Handle.Use();
        Check(ft_pause(throttle.Address, Nanoseconds(time)));
    }

    /// <summary>Ends a pause now.</summary>
    public void Unpause()
    {
        using var throttle = Handle.Use();
        Check(ft_unpause(throttle.Address));
    }

    /// <summary>Hands booked units back to the limit of this name.</summary>
    public void Refund(string limit, ulong units, Key key = default)
    {
        using var throttle = Handle.Use();
        Check(ft_refund_key(throttle.Address, Whole(limit), in key, units));
    }

    /// <summary>Raises the use of the limit of this name to the venue's own count. It never lowers it.</summary>
    public void Raise(string limit, ulong used, Key key = default)
    {
        using var throttle = Handle.Use();
        Check(ft_raise(throttle.Address, Whole(limit), in key, used));
    }
}
