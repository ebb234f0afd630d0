package fixthrottle;

/** Bounds retries to a share of the successes. It is for one thread at a time. */
public final class RetryBudget implements AutoCloseable {
  private final Handle handle;

  /** Makes a full budget, by the config's {@code [retry]} table. */
  public RetryBudget(Config config) {
    long address = config.handle.getShared(Native::retryBudgetNew);
    handle = new Handle("retry budget", address, Native::retryBudgetFree);
  }

  /** Deposits for an order that the venue accepted. */
  public void recordSuccess() {
    handle.run(Native::recordSuccess);
  }

  /** Pays for one retry. False means drop it. */
  public boolean tryRetry() {
    return handle.get(Native::tryRetry);
  }

  @Override
  public void close() {
    handle.close();
  }
}
