namespace FixThrottle;

/// <summary>A throttle's counters and limits at one moment. On a ledger the counts go on through restarts.</summary>
/// <param name="Admitted">Messages booked.</param>
/// <param name="RefusedLimit">Refusals for want of room in a limit.</param>
/// <param name="RefusedPaused">Refusals during a pause.</param>
/// <param name="RefusedHalted">Refusals during a halt.</param>
/// <param name="ClockCorrections">How often the processor's counter was found at odds with the system's.</param>
/// <param name="CancelsRefused">How many of the refusals were of cancels.</param>
/// <param name="Alive">Whether the throttle is open.</param>
/// <param name="Halted">Whether its kill switch or an operator has halted it.</param>
/// <param name="PausedFor">What is left of a pause.</param>
/// <param name="ReloadPending">Whether a config has been handed over that it has yet to apply.</param>
/// <param name="ReloadFailed">Whether the latest reload failed.</param>
/// <param name="Outbox">Its outbox; all zero if it has none.</param>
/// <param name="Limits">The limits in force, in the config's order.</param>
public sealed record Reading(
    ulong Admitted,
    ulong RefusedLimit,
    ulong RefusedPaused,
    ulong RefusedHalted,
    ulong ClockCorrections,
    ulong CancelsRefused,
    bool Alive,
    bool Halted,
    TimeSpan PausedFor,
    bool ReloadPending,
    bool ReloadFailed,
    OutboxUse Outbox,
    IReadOnlyList<LimitUse> Limits);

/// <summary>What is in an outbox, and what has come back from it unsent.</summary>
/// <param name="Queued">Messages in it.</param>
/// <param name="Oldest">How long ago the oldest of them was pushed.</param>
/// <param name="Expired">Messages that expired.</param>
/// <param name="Removed">Messages that were removed.</param>
/// <param name="Refused">Messages that came back refused.</param>
/// <param name="Full">Messages that it had no room for.</param>
public sealed record OutboxUse(
    ulong Queued,
    TimeSpan Oldest,
    ulong Expired,
    ulong Removed,
    ulong Refused,
    ulong Full);

/// <summary>The use of one limit: by all sessions if it is shared, and by its fullest key if it has keys.</summary>
/// <param name="Name">The limit's name.</param>
/// <param name="InUse">Units not free now.</param>
/// <param name="Size">The window's count or the bucket's burst; across hosts, this host's part.</param>
/// <param name="LeftForOrders">Units that orders could take now.</param>
/// <param name="Peak">The most units in use during the last 60 to 70 seconds.</param>
/// <param name="Refused">This session's messages that it has refused.</param>
/// <param name="WouldRefuse">Those that it would have refused, while it was on trial.</param>
/// <param name="Shared">Whether the sessions of a ledger spend it together.</param>
/// <param name="Enforced">False while it is on trial.</param>
/// <param name="KeysInUse">With <c>per</c>, how many keys have units in use.</param>
/// <param name="Borrowed">With <c>hosts</c>, the borrowed units that this host can spend now.</param>
/// <param name="Lending">With <c>hosts</c>, whether the agent is running and the store lends to it.</param>
public sealed record LimitUse(
    string Name,
    ulong InUse,
    ulong Size,
    ulong LeftForOrders,
    ulong Peak,
    ulong Refused,
    ulong WouldRefuse,
    bool Shared,
    bool Enforced,
    ulong KeysInUse,
    ulong Borrowed,
    bool Lending);
