using static FixThrottle.Native;

namespace FixThrottle;

/// <summary>Reads a throttle's counters. Any threads may use it at once, and the owner never waits for it.</summary>
public sealed class ThrottleMonitor
{
    private readonly Handle _handle;

    /// <summary>Make it on the throttle's thread, and pass it on.</summary>
    public ThrottleMonitor(Throttle throttle)
    {
        ArgumentNullException.ThrowIfNull(throttle);
        using var own = throttle.Handle.Use();
        Check(ft_monitor_new(own.Address, out nint address));
        _handle = new(nameof(ThrottleMonitor), address, ft_monitor_free);
    }

    /// <summary>The counters and the limits as they are now.</summary>
    public unsafe Reading Read()
    {
        Check(ft_reading_new(_handle, out nint address));
        using Handle reading = new(nameof(Reading), address, ft_reading_free);
        Check(ft_reading_counters(reading, out Counters all, (nuint)sizeof(Counters)));
        var limits = new LimitUse[all.Limits];
        byte* name = stackalloc byte[NameCapacity];
        for (int index = 0; index < limits.Length; index++)
        {
            Check(ft_reading_limit(reading, (nuint)index, name, out Limit one, (nuint)sizeof(Limit)));
            limits[index] = new(
                Decode(name), one.InUse, one.Size, one.LeftForOrders, one.Peak, one.Refused, one.WouldRefuse,
                one.Shared != 0, one.Enforced != 0, one.KeysInUse, one.Borrowed, one.Lending != 0);
        }
        OutboxUse outbox = new(all.Queued, Wait.RoundedUp(all.OldestNs), all.Expired, all.Removed, all.Refused, all.Full);
        return new(
            all.Admitted, all.RefusedLimit, all.RefusedPaused, all.RefusedHalted, all.ClockCorrections, all.CancelsRefused,
            all.Alive != 0, all.Halted != 0, Wait.RoundedUp(all.PausedNs), all.ReloadPending != 0, all.ReloadFailed != 0,
            outbox, limits);
    }
}
