package fixthrottle;

final class Configs {
  static final long SECOND = 1_000_000_000;

  private Configs() {}

  /** Returns a config with no margin, and no room for heartbeats. */
  static Config asWritten(String toml) {
    return Config.parse("margin = '0s'\nheartbeat = '0s'\n" + toml);
  }
}
