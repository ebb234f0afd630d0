using static FixThrottle.Native;

namespace FixThrottle;

// What an adapter calls from a FIX engine's hooks.
public sealed partial class Throttle
{
    /// <summary>The verdict on a message that an engine is about to send. If it may go, book it after the write.</summary>
    /// <remarks>
    /// A resend sleeps here until it has room, but a whole replay for no longer than the config's heartbeat. A Logon frees
    /// all outstanding units.
    /// </remarks>
    /// <param name="msgType">MsgType(35).</param>
    /// <param name="isResend">Whether it has PossDupFlag(43)=Y. Then only a halt refuses it.</param>
    /// <param name="mark">What else you know of it.</param>
    /// <param name="encode">Gives the whole message. It is called only if the bytes matter.</param>
    public bool ApproveInHook(string msgType, bool isResend, Mark mark, Func<byte[]> encode)
    {
        ArgumentNullException.ThrowIfNull(encode);
        (ulong type, uint flags) = (new Message(msgType).Type, Message.FlagsOf(mark) | (isResend ? Resend : 0));
        using var throttle = Handle.Use();
        ReadOnlySpan<byte> bytes = null;
        while (true)
        {
            int status = Check(ft_hook_admit(throttle.Address, type, flags, bytes, (nuint)bytes.Length));
            if (status == NeedsBytes && bytes.IsEmpty)
            {
                bytes = NotNull(encode());
            }
            else if (status == ResendLater)
            {
                Check(ft_hook_wait_ns(throttle.Address, out ulong waitNs));
                Thread.Sleep((int)Math.Ceiling(waitNs / 1e6));
            }
            else
            {
                return status == Ok;
            }
        }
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
