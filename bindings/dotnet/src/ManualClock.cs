using static FixThrottle.Native;

namespace FixThrottle;

/// <summary>Time supplied by the caller, for tests and backtests. Any threads may use it at once.</summary>
public sealed class ManualClock
{
    private readonly Handle _handle;

    /// <summary>A clock that reads this time. A limit on the calendar takes it as the time since 1970.</summary>
    public ManualClock(ulong nanoseconds)
    {
        Check(ft_clock_new(nanoseconds, out nint clock));
        _handle = new(nameof(ManualClock), clock, ft_clock_free);
    }

    /// <summary>The time. Setting an earlier one changes nothing.</summary>
    public ulong Nanoseconds
    {
        get
        {
            Check(ft_clock_now_ns(_handle, out ulong now));
            return now;
        }
        set => Check(ft_clock_set(_handle, value));
    }

    internal static Handle HandleOf(ManualClock? clock) => clock?._handle ?? Handle.None;
}
