package fixthrottle;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;

/** Reports a config file's contents once they have stopped changing. It is for one thread. */
public final class ConfigWatcher implements AutoCloseable {
  private final Handle handle;

  /** Watches a file, whose contents count as saved once they have stayed the same for a while. */
  public ConfigWatcher(Path path, Duration quiet) {
    long address = Native.watcherNew(path.toString(), Unsigned.nanos(quiet, "quiet"));
    handle = new Handle("watcher", address, Native::watcherFree);
  }

  /**
   * Reads the file, and returns its config once for each change. The first contents count as one.
   *
   * @throws ThrottleException once for each change that leaves no valid config
   */
  public Optional<Config> poll() {
    return Optional.of(handle.get(Native::watcherPoll))
        .filter(saved -> saved != 0)
        .map(Config::new);
  }

  @Override
  public void close() {
    handle.close();
  }
}
