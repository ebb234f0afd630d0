package fixthrottle;

/** The single writer of a throttle's config, for one thread at a time. */
public final class Controller implements AutoCloseable {
  private final Handle handle;

  Controller(long address) {
    handle = new Handle("controller", address, Native::controllerFree);
  }

  /**
   * Hands over a whole config, which the throttle applies by its next verdict. Limits keep their
   * credit by name.
   *
   * @throws ThrottleException if the ledger cannot take it; the running config then stays
   */
  public void reload(Config config) {
    handle.run(controller -> config.handle.runShared(rules -> Native.reload(controller, rules)));
  }

  /** Returns whether the throttle has applied the latest config. */
  public boolean isApplied() {
    return handle.get(Native::isApplied);
  }

  /** Lets the throttle give out another controller. */
  @Override
  public void close() {
    handle.close();
  }
}
