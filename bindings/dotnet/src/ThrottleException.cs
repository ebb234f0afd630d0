namespace FixThrottle;

/// <summary>A config, a ledger or a snapshot cannot be used. The message says why.</summary>
public sealed class ThrottleException : Exception
{
    internal ThrottleException(string message) : base(message)
    {
    }
}
