using static FixThrottle.Native;

namespace FixThrottle;

/// <summary>One account's state on one Linux host, in a directory of mapped files. Any threads may use it.</summary>
/// <remarks>
/// Its sessions, in any processes and languages, spend the limits marked <c>shared</c> together. A call throws
/// <see cref="ThrottleException"/> if the ledger is the obstacle.
/// </remarks>
public sealed class Ledger : IDisposable
{
    private readonly Handle _handle;

    private Ledger(nint address) => _handle = new(nameof(Ledger), address, ft_ledger_free);

    private Handle Live
    {
        get
        {
            ObjectDisposedException.ThrowIf(_handle.IsClosed, this);
            return _handle;
        }
    }

    /// <summary>Opens the ledger in a directory, and creates both if need be.</summary>
    /// <param name="directory">One under /dev/shm survives any crash of a process. One on a disk also survives a reboot.</param>
    /// <param name="clock">Supplied time, which must have the same origin whenever the ledger is opened.</param>
    public static Ledger Open(string directory, ManualClock? clock = null)
    {
        Check(ft_ledger_open_with_clock(Whole(directory), ManualClock.HandleOf(clock), out nint ledger));
        return new(ledger);
    }

    /// <summary>A ledger with no files, for tests and backtests.</summary>
    public static Ledger InMemory(ManualClock clock)
    {
        ArgumentNullException.ThrowIfNull(clock);
        Check(ft_ledger_in_memory(ManualClock.HandleOf(clock), out nint ledger));
        return new(ledger);
    }

    /// <summary>Opens the throttle of a session, which goes on where the last one of that name stopped.</summary>
    /// <param name="session">1 to 64 bytes of text. A name has one open throttle at a time.</param>
    /// <param name="config">If it has changed, limits keep their credit by name.</param>
    public Throttle OpenThrottle(string session, Config config)
    {
        Check(ft_ledger_throttle(Live, Whole(session), Config.HandleOf(config), out nint throttle));
        return new(throttle);
    }

    /// <summary>Halts a session, or the whole account, as an operator does: in every process, and through restarts.</summary>
    public void Halt(string user, string reason, string? session = null) =>
        Check(ft_ledger_halt(Live, session is null ? null : Whole(session), Whole(user), Whole(reason)));

    /// <summary>Lifts an operator's halt of a session, and its kill switch; or that of the account.</summary>
    public void Resume(string? session = null) => Check(ft_ledger_resume(Live, session is null ? null : Whole(session)));

    /// <summary>Closes this handle. Its throttles stay open, and its files stay.</summary>
    public void Dispose() => _handle.Dispose();
}
