using System.Runtime.CompilerServices;
using static FixThrottle.Native;

namespace FixThrottle;

/// <summary>
/// One session's outbound throttle. Ask it before a message takes a sequence number, write the message, and then
/// book it.
/// </summary>
/// <remarks>
/// Any thread may call it, but only one at a time: a call that overlaps another throws
/// <see cref="InvalidOperationException"/>, and changes nothing. A verdict, a refusal and a booking allocate nothing.
/// </remarks>
/// <example><code>
/// if (throttle.Approve(Message.NewOrder))
/// {
///     await socket.SendAsync(order);
///     throttle.Book();
/// }
/// </code></example>
public sealed partial class Throttle : IDisposable
{
    private readonly Batch _batch;

    /// <summary>A throttle with no <see cref="Ledger"/>: it starts afresh, and shares no limit.</summary>
    public Throttle(Config config, ManualClock? clock = null) : this(Create(config, clock))
    {
    }

    internal Throttle(nint address)
    {
        Handle = new(nameof(Throttle), address, ft_throttle_free);
        _batch = new(Handle);
    }

    internal Handle Handle { get; }

    /// <summary>A throttle that goes on from a <see cref="Snapshot"/>, credited with the time since.</summary>
    /// <exception cref="ThrottleException">The snapshot is damaged.</exception>
    public static Throttle Restore(Config config, ReadOnlySpan<byte> snapshot, ManualClock? clock = null)
    {
        Check(ft_throttle_restore_with_clock(
            Config.HandleOf(config), NotNull(snapshot), (nuint)snapshot.Length, ManualClock.HandleOf(clock), out nint throttle));
        return new(throttle);
    }

    /// <summary>
    /// Calls <paramref name="write"/> with <paramref name="state"/> if the message may go now, and books it afterwards,
    /// even if that throws. The write must not call this throttle, and must not be async.
    /// </summary>
    /// <returns>Whether it called <paramref name="write"/>.</returns>
    public bool Send<TState>(in Message message, TState state, Action<TState> write)
        where TState : allows ref struct
    {
        ArgumentNullException.ThrowIfNull(write);
        using var throttle = Handle.Use();
        _batch.RequireClosed();
        if (Check(message.Admit(throttle.Address)) != Ok)
        {
            return false;
        }
        try
        {
            write(state);
            return true;
        }
        finally
        {
            Check(ft_book(throttle.Address));
        }
    }

    /// <summary>Keeps an async write from compiling, since it would be booked at its first await.</summary>
    [Obsolete("For an async write, call Approve, await the write, and then call Book.", error: true)]
    public bool Send<TState>(in Message message, TState state, Func<TState, Task> write) =>
        throw new NotSupportedException();

    /// <summary>
    /// Decides one message. If it may go, write it and then call <see cref="Book"/>. Admin messages and resends may
    /// always go.
    /// </summary>
    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public bool Approve(in Message message)
    {
        // The native call cannot throw, so this needs no scope.
        int status = message.Admit(Handle.Enter());
        Handle.Leave();
        return Check(status) == Ok;
    }

    /// <summary>Decides one whole encoded FIX message, which gives the MsgType, the weight and the keys.</summary>
    /// <exception cref="ArgumentException">The message is malformed.</exception>
    public bool ApproveFix(ReadOnlySpan<byte> message, Mark mark = Mark.None)
    {
        using var throttle = Handle.Use();
        return Check(ft_admit_fix_flags(throttle.Address, NotNull(message), (nuint)message.Length, Message.FlagsOf(mark))) == Ok;
    }

    /// <summary>Reads the clock, and books all that has been approved. Call it after the write.</summary>
    public void Book()
    {
        using var throttle = Handle.Use();
        _batch.RequireClosed();
        Check(ft_book(throttle.Address));
    }

    /// <summary>
    /// A hint that a verdict may soon be wanted. Call it when a tick arrives, before the strategy runs, and the throttle
    /// is in the processor's cache by the time that the order is ready.
    /// </summary>
    public void Prefetch()
    {
        using var throttle = Handle.Use();
        Check(ft_prefetch(throttle.Address));
    }

    /// <summary>Returns the credit of the message just approved, because none of it was written.</summary>
    public void GiveBack()
    {
        using var throttle = Handle.Use();
        Check(ft_give_back(throttle.Address));
    }

    /// <summary>Opens a batch, for messages that are written together. Only disposing it books them.</summary>
    public Batch BeginBatch() => _batch.Open();

    /// <summary>Saves the credit, for <see cref="Restore"/>. A ledger makes this unnecessary.</summary>
    public byte[] Snapshot()
    {
        using var throttle = Handle.Use();
        byte[] saved = [];
        while (true)
        {
            int status = ft_snapshot(throttle.Address, saved, (nuint)saved.Length, out nuint length);
            if (!IsBufferTooSmall(status))
            {
                Check(status);
                return saved[..(int)length];
            }
            saved = new byte[length];
        }
    }

    /// <summary>Frees the throttle and its session's name. The ledger keeps its counts.</summary>
    public void Dispose() => Handle.CloseIfIdle();

    private static nint Create(Config config, ManualClock? clock)
    {
        Check(ft_throttle_new_with_clock(Config.HandleOf(config), ManualClock.HandleOf(clock), out nint throttle));
        return throttle;
    }
}
