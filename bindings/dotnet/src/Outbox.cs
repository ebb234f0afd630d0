using System.Diagnostics.CodeAnalysis;
using static FixThrottle.Native;

namespace FixThrottle;

/// <summary>What became of an item in an outbox.</summary>
public enum Outcome
{
    /// <summary>No item has come back.</summary>
    None = 0,

    /// <summary>It is admitted. Write it before the batch is disposed.</summary>
    Released = 1,

    /// <summary>It reached <c>max_age</c> unsent.</summary>
    Expired = 2,

    /// <summary>Waiting will not help it. <see cref="Throttle.RefusalCause"/> says why.</summary>
    Refused = 3,

    /// <summary>A cancel for its order was pushed after it.</summary>
    Cancelled = 4,

    /// <summary>It is a cancel for an order that was never sent.</summary>
    Annulled = 5,

    /// <summary>A mass cancel was pushed after it.</summary>
    MassCancelled = 6,

    /// <summary>It is a replace for an order that left unsent.</summary>
    OrderNotSent = 7,

    /// <summary>A newer quote or replace for its order took its turn.</summary>
    Superseded = 8,

    /// <summary>A purge picked it.</summary>
    Purged = 9,

    /// <summary>The outbox was cleared.</summary>
    Cleared = 10,
}

/// <summary>Holds your items until the throttle admits them. Each comes back exactly once.</summary>
/// <remarks>It is a part of its throttle: for one thread at a time, and disposed with it.</remarks>
/// <example><code>
/// using (Batch batch = throttle.BeginBatch())
/// {
///     while (outbox.TryPoll(batch, out Order? order, out Outcome outcome))
///     {
///         if (outcome == Outcome.Released) Write(order); else ReportUnsent(order, outcome);
///     }
/// }
/// WakeIn(outbox.Wait.Time);
/// </code></example>
public sealed class Outbox<T>
{
    private readonly Handle _throttle;
    private readonly (T Item, bool IsTaken)[] _places;

    /// <summary>Gives a throttle its one outbox, by the <c>[outbox]</c> table of the config in force.</summary>
    public Outbox(Throttle throttle)
    {
        ArgumentNullException.ThrowIfNull(throttle);
        _throttle = throttle.Handle;
        using var own = _throttle.Use();
        Check(ft_outbox_open(own.Address, out uint places));
        _places = new (T, bool)[places];
    }

    /// <summary>
    /// When to poll again; never, if the last poll found it empty. Also poll after a push, an answer, a refund, and a
    /// ring of the <see cref="Doorbell"/>.
    /// </summary>
    public Wait Wait { get; private set; }

    /// <summary>How many items have yet to come back.</summary>
    public int Count
    {
        get
        {
            using var throttle = _throttle.Use();
            Check(ft_outbox_length(throttle.Address, out nuint length));
            return (int)length;
        }
    }

    /// <summary>Queues an item, and returns false if the outbox is full.</summary>
    /// <param name="message">What it is.</param>
    /// <param name="order">
    /// A number for the order that it is about, or null for a mass cancel, say. Give an order, its replaces and its
    /// cancel the same one, and give later orders higher ones.
    /// </param>
    /// <param name="item">Your own form of it.</param>
    public bool TryPush(in Message message, ulong? order, T item)
    {
        using var throttle = _throttle.Use();
        int status = ft_outbox_push(
            throttle.Address, message.Type, message.Weight, message.Flags, in message.Keys, MostKeys,
            order ?? ulong.MaxValue, out uint place);
        if (Check(status) != Ok)
        {
            return false;
        }
        _places[place] = (item, true);
        return true;
    }

    /// <summary>Hands back one item, if one is due. Send it only if it is <see cref="Outcome.Released"/>.</summary>
    public bool TryPoll(Batch batch, [MaybeNullWhen(false)] out T item, out Outcome outcome)
    {
        ArgumentNullException.ThrowIfNull(batch);
        using var throttle = _throttle.Use();
        batch.RequireOpenOn(_throttle);
        Check(ft_outbox_poll(throttle.Address, out Polled polled));
        (Wait, outcome, item) = (new(polled.WaitNs), (Outcome)polled.Outcome, default);
        if (outcome == Outcome.None)
        {
            return false;
        }
        item = _places[polled.Place].Item;
        _places[polled.Place] = default;
        return true;
    }

    /// <summary>Removes the queued orders, replaces and quotes that it picks. It must not call the throttle.</summary>
    public void Purge(Predicate<T> picks)
    {
        ArgumentNullException.ThrowIfNull(picks);
        using var throttle = _throttle.Use();
        byte[] picked = Array.ConvertAll(_places, place => Convert.ToByte(place.IsTaken && picks(place.Item)));
        Check(ft_outbox_purge(throttle.Address, picked, (nuint)picked.Length));
    }

    /// <summary>Removes everything, cancels included, as after a disconnect. Poll to take it all back.</summary>
    public void Clear()
    {
        using var throttle = _throttle.Use();
        Check(ft_outbox_clear(throttle.Address));
    }
}
