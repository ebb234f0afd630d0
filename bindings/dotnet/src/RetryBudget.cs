using static FixThrottle.Native;

namespace FixThrottle;

/// <summary>Bounds retries to a share of the successes. It is for one thread at a time.</summary>
public sealed class RetryBudget : IDisposable
{
    private readonly Handle _handle;

    /// <summary>A full budget, by the config's <c>[retry]</c> table.</summary>
    public RetryBudget(Config config)
    {
        Check(ft_retry_budget_new(Config.HandleOf(config), out nint address));
        _handle = new(nameof(RetryBudget), address, ft_retry_budget_free);
    }

    /// <summary>Deposits for an order that the venue accepted.</summary>
    public void RecordSuccess()
    {
        using var budget = _handle.Use();
        Check(ft_record_success(budget.Address));
    }

    /// <summary>Pays for one retry. False means drop it.</summary>
    public bool TryRetry()
    {
        using var budget = _handle.Use();
        return Check(ft_try_retry(budget.Address)) == Ok;
    }

    /// <inheritdoc/>
    public void Dispose() => _handle.CloseIfIdle();
}
