package fixthrottle;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;

/** Validated rules. It is immutable, and needs no closing. */
public final class Config {
  final Handle handle;

  Config(long address) {
    handle = new Handle("config", address, Native::configFree);
  }

  /**
   * Reads a TOML file.
   *
   * @throws ThrottleException if it cannot be read or is not valid
   */
  public static Config load(Path path) {
    return new Config(Native.configLoad(path.toString()));
  }

  /**
   * Reads TOML text.
   *
   * @throws ThrottleException if it is not valid
   */
  public static Config parse(String toml) {
    return new Config(Native.configParse(toml));
  }

  /**
   * Returns a built-in venue config, such as {@code "deribit"}.
   *
   * @throws ThrottleException if there is none of that name
   */
  public static Config preset(String name) {
    return new Config(Native.configPreset(name));
  }

  /**
   * Returns a copy with the limits that a venue announced in tags 1610 to 1619.
   *
   * @param fields a whole message, or any SOH-separated part of one
   * @param unit stands in for a missing ThrottleTimeUnit(1615); the standard's is one second
   */
  public Config withThrottleGroup(byte[] fields, Duration unit) {
    Objects.requireNonNull(fields, "fields");
    long unitNanos = Unsigned.nanos(unit, "unit");
    return handle.getShared(
        config -> new Config(Native.configWithThrottleGroup(config, fields, unitNanos)));
  }
}
