using static FixThrottle.Native;

namespace FixThrottle;

/// <summary>Verdicts that are booked together when it is disposed. Write their messages before that.</summary>
/// <remarks>It may stay open across an <c>await</c>. A throttle has one, which serves for all of its batches.</remarks>
public sealed class Batch : IDisposable
{
    private readonly Handle _throttle;
    private bool _isOpen;

    internal Batch(Handle throttle) => _throttle = throttle;

    /// <summary>Decides one message, and returns whether it may be written.</summary>
    public bool Approve(in Message message)
    {
        using var throttle = _throttle.Use();
        RequireOpenOn(_throttle);
        return Check(message.Admit(throttle.Address)) == Ok;
    }

    /// <summary>Reads the clock, and books all that was approved.</summary>
    public void Dispose()
    {
        if (_isOpen)
        {
            using var throttle = _throttle.Use();
            _isOpen = false;
            Check(ft_book(throttle.Address));
        }
    }

    internal Batch Open()
    {
        using var throttle = _throttle.Use();
        RequireClosed();
        Check(ft_begin_batch(throttle.Address));
        _isOpen = true;
        return this;
    }

    /// <summary>Another booking would take in this batch's messages before their write.</summary>
    internal void RequireClosed()
    {
        if (_isOpen)
        {
            throw new InvalidOperationException("the throttle has a batch open");
        }
    }

    internal void RequireOpenOn(Handle throttle)
    {
        if (!_isOpen || _throttle != throttle)
        {
            throw new InvalidOperationException("the batch is closed, or is another throttle's");
        }
    }
}
