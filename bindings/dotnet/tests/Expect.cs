using System.Runtime.CompilerServices;

namespace FixThrottle.Tests;

internal static class Expect
{
    internal const ulong Second = 1_000_000_000;

    /// <summary>A config with no margin, and no room for heartbeats.</summary>
    internal static Config AsWritten(string toml) => Config.Parse("margin = '0s'\nheartbeat = '0s'\n" + toml);

    internal static void That(bool holds, [CallerArgumentExpression(nameof(holds))] string what = "") =>
        Equal(true, holds, what);

    internal static void Equal<T>(T expected, T actual, [CallerArgumentExpression(nameof(actual))] string what = "")
    {
        if (!EqualityComparer<T>.Default.Equals(expected, actual))
        {
            throw new InvalidDataException($"{what} is {actual}, not {expected}");
        }
    }

    internal static void Throws<TError>(string words, Action call) where TError : Exception
    {
        try
        {
            call();
        }
        catch (TError error) when (error.Message.Contains(words))
        {
            return;
        }
        throw new InvalidDataException($"no {typeof(TError).Name} about {words}");
    }
}
