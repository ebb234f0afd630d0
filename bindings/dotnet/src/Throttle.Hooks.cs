using static FixThrottle.Native;

namespace FixThrottle;

// What an adapter calls from a FIX engine's hooks.
public sealed partial class Throttle
{
    /// <summary>The verdict on a message that an engine is about to send. If it may go, book it after the write.</summary>
    /// <remarks>A Logon frees all outstanding units.</remarks>
    /// <param name="msgType">MsgType(35).</param>
    /// <param name="isResend">Whether it has PossDupFlag(43)=Y. Then only a halt refuses it.</param>
    /// <param name="mark">What else you know of it.</param>
    /// <param name="encode">Gives the whole message. It is called only if the bytes matter.</param>
    public bool ApproveInHook(string msgType, bool isResend, Mark mark, Func<byte[]> encode)
    {
        ArgumentNullException.ThrowIfNull(encode);
        (ulong type, uint flags) = (new Message(msgType).Type, Message.FlagsOf(mark) | (isResend ? Resend : 0));
        using var throttle = Handle.Use();
        int status = ft_hook_admit(throttle.Address, type, flags, null, 0);
        if (status == NeedsBytes)
        {
            ReadOnlySpan<byte> bytes = NotNull(encode());
            status = ft_hook_admit(throttle.Address, type, flags, bytes, (nuint)bytes.Length);
        }
        return Check(status) == Ok;
    }

    /// <summary>
    /// Shows the throttle a message from the venue. The first reply that names a message of
    /// <see cref="ApproveInHook"/> frees its outstanding units.
    /// </summary>
    /// <param name="encode">Gives the whole message. It is called only if a reply is awaited.</param>
    public void ReceivedInHook(Func<byte[]> encode)
    {
        ArgumentNullException.ThrowIfNull(encode);
        using var throttle = Handle.Use();
        if (Check(ft_hook_received(throttle.Address, null, 0)) == NeedsBytes)
        {
            ReadOnlySpan<byte> bytes = NotNull(encode());
            Check(ft_hook_received(throttle.Address, bytes, (nuint)bytes.Length));
        }
    }
}
