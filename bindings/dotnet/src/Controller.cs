using static FixThrottle.Native;

namespace FixThrottle;

/// <summary>The single writer of a throttle's config, for one thread at a time.</summary>
public sealed class Controller : IDisposable
{
    private readonly Handle _handle;

    /// <summary>Make it on the throttle's thread, and pass it on. A throttle has one at a time.</summary>
    public Controller(Throttle throttle)
    {
        ArgumentNullException.ThrowIfNull(throttle);
        using var own = throttle.Handle.Use();
        Check(ft_controller_new(own.Address, out nint address));
        _handle = new(nameof(Controller), address, ft_controller_free);
    }

    /// <summary>Hands over a whole config, which the throttle applies by its next verdict. Limits keep their credit by name.</summary>
    /// <exception cref="ThrottleException">The ledger cannot take it. The running config then stays.</exception>
    public void Reload(Config config)
    {
        using var controller = _handle.Use();
        Check(ft_reload(controller.Address, Config.HandleOf(config)));
    }

    /// <summary>Whether the throttle has applied the latest config.</summary>
    public bool IsApplied()
    {
        using var controller = _handle.Use();
        Check(ft_is_applied(controller.Address, out int yes));
        return yes != 0;
    }

    /// <summary>Lets the throttle have another controller.</summary>
    public void Dispose() => _handle.CloseIfIdle();
}
