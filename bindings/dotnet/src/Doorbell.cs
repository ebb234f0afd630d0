using static FixThrottle.Native;

namespace FixThrottle;

/// <summary>Tells of each halt, resume and reload of a throttle. It is for one thread at a time.</summary>
public sealed class Doorbell : IDisposable
{
    private readonly Handle _handle;

    /// <summary>Make it on the throttle's thread, and pass it on.</summary>
    public Doorbell(Throttle throttle)
    {
        ArgumentNullException.ThrowIfNull(throttle);
        using var own = throttle.Handle.Use();
        Check(ft_doorbell_new(own.Address, out nint address));
        _handle = new(nameof(Doorbell), address, ft_doorbell_free);
    }

    /// <summary>Blocks for this long, or until it rings. It also rings when the throttle is disposed.</summary>
    /// <param name="most">It may be <see cref="Timeout.InfiniteTimeSpan"/>.</param>
    /// <returns>Whether it has rung since the last call.</returns>
    public bool Wait(TimeSpan most)
    {
        using var doorbell = _handle.Use();
        ulong nanoseconds = most == Timeout.InfiniteTimeSpan ? ulong.MaxValue : Nanoseconds(most);
        Check(ft_doorbell_wait(doorbell.Address, nanoseconds, out int yes));
        return yes != 0;
    }

    /// <inheritdoc/>
    public void Dispose() => _handle.CloseIfIdle();
}
