namespace FixThrottle;

/// <summary>When a message is worth trying again.</summary>
public readonly record struct Wait
{
    /// <summary>Waiting will not help.</summary>
    public static readonly Wait Never = new(ulong.MaxValue);

    /// <summary>Room comes when the venue answers, and not with time.</summary>
    public static readonly Wait AfterAnswer = new(ulong.MaxValue - 1);

    private readonly ulong _nanoseconds;

    internal Wait(ulong nanoseconds) => _nanoseconds = nanoseconds;

    /// <summary>The shortest wait that works, or null if time alone will not help.</summary>
    public ulong? Nanoseconds => _nanoseconds < AfterAnswer._nanoseconds ? _nanoseconds : null;

    /// <summary>The same, rounded up: a caller woken early would be refused again.</summary>
    public TimeSpan? Time => Nanoseconds is { } nanoseconds ? RoundedUp(nanoseconds) : null;

    /// <inheritdoc/>
    public override string ToString() =>
        Nanoseconds is { } nanoseconds ? $"{nanoseconds} ns" : this == Never ? "never" : "after an answer";

    internal static TimeSpan RoundedUp(ulong nanoseconds)
    {
        (ulong ticks, ulong rest) = Math.DivRem(nanoseconds, TimeSpan.NanosecondsPerTick);
        return new((long)ticks + (rest > 0 ? 1 : 0));
    }
}

/// <summary>Why a message was refused.</summary>
public enum Cause
{
    /// <summary>A limit has no room.</summary>
    Limit = 1,

    /// <summary>A pause is in force.</summary>
    Paused = 2,

    /// <summary>The kill switch is on, or an operator has halted the session.</summary>
    Halted = 3,
}
