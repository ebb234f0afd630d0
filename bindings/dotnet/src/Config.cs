using static FixThrottle.Native;

namespace FixThrottle;

/// <summary>Validated rules. It is immutable, and needs no disposing.</summary>
public sealed class Config
{
    private readonly Handle _handle;

    internal Config(nint address) => _handle = new(nameof(Config), address, ft_config_free);

    /// <summary>Reads a TOML file.</summary>
    /// <exception cref="ThrottleException">It cannot be read or is not valid.</exception>
    public static Config Load(string path)
    {
        Check(ft_config_load(Whole(path), out nint config));
        return new(config);
    }

    /// <summary>Reads TOML text.</summary>
    /// <exception cref="ThrottleException">It is not valid.</exception>
    public static Config Parse(string toml)
    {
        Check(ft_config_parse(Whole(toml), out nint config));
        return new(config);
    }

    /// <summary>A built-in venue config, such as "deribit".</summary>
    /// <exception cref="ThrottleException">There is none of that name.</exception>
    public static Config Preset(string name)
    {
        Check(ft_config_preset(Whole(name), out nint config));
        return new(config);
    }

    /// <summary>A copy with the limits that a venue announced in tags 1610 to 1619.</summary>
    /// <param name="fields">A whole message, or any SOH-separated part of one.</param>
    /// <param name="unit">Stands in for a missing ThrottleTimeUnit(1615). Zero means seconds, as the standard says.</param>
    public Config WithThrottleGroup(ReadOnlySpan<byte> fields, TimeSpan unit = default)
    {
        Check(ft_config_with_throttle_group(
            _handle, NotNull(fields), (nuint)fields.Length, Nanoseconds(unit), out nint copy));
        return new(copy);
    }

    internal static Handle HandleOf(Config config)
    {
        ArgumentNullException.ThrowIfNull(config);
        return config._handle;
    }
}
