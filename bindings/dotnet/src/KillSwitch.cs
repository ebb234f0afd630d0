using static FixThrottle.Native;

namespace FixThrottle;

/// <summary>A throttle's kill switch. Any threads may use it at once, and none waits for another.</summary>
public sealed class KillSwitch
{
    private readonly Handle _handle;

    /// <summary>Make it on the throttle's thread, and pass it on.</summary>
    public KillSwitch(Throttle throttle)
    {
        ArgumentNullException.ThrowIfNull(throttle);
        using var own = throttle.Handle.Use();
        Check(ft_kill_switch_new(own.Address, out nint address));
        _handle = new(nameof(KillSwitch), address, ft_kill_switch_free);
    }

    /// <summary>
    /// Makes every later verdict refuse whatever may add risk. Cancels, status requests, admin messages, resends and
    /// marked messages still pass.
    /// </summary>
    public void Halt() => Check(ft_kill_switch_halt(_handle));

    /// <summary>Lifts a halt of this switch. An operator's halt stays.</summary>
    public void Resume() => Check(ft_kill_switch_resume(_handle));

    /// <summary>Whether the throttle is halted, by this switch or by an operator.</summary>
    public bool IsHalted()
    {
        Check(ft_kill_switch_is_halted(_handle, out int yes));
        return yes != 0;
    }
}
