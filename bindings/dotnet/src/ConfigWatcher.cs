using static FixThrottle.Native;

namespace FixThrottle;

/// <summary>Reports a config file's contents once they have stopped changing. It is for one thread at a time.</summary>
public sealed class ConfigWatcher : IDisposable
{
    private readonly Handle _handle;

    /// <summary>Watches a file, whose contents count as saved once they have stayed the same for a while.</summary>
    public ConfigWatcher(string path, TimeSpan quiet)
    {
        Check(ft_watcher_new(Whole(path), Nanoseconds(quiet), Handle.None, out nint address));
        _handle = new(nameof(ConfigWatcher), address, ft_watcher_free);
    }

    /// <summary>Reads the file, and returns its config once for each change. The first contents count as one.</summary>
    /// <exception cref="ThrottleException">Once for each change that leaves no valid config.</exception>
    public Config? Poll()
    {
        using var watcher = _handle.Use();
        Check(ft_watcher_poll(watcher.Address, out nint config));
        return config == 0 ? null : new(config);
    }

    /// <inheritdoc/>
    public void Dispose() => _handle.CloseIfIdle();
}
