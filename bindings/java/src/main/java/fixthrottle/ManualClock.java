package fixthrottle;

/** Time supplied by the caller, for tests and backtests. Any threads may use it at once. */
public final class ManualClock {
  final Handle handle;

  /**
   * Makes a clock that reads this time. A limit on the calendar takes it as the time since 1970.
   */
  public ManualClock(long nanos) {
    handle = new Handle("clock", Native.clockNew(Unsigned.of(nanos, "nanos")), Native::clockFree);
  }

  /** Moves the clock to this time. An earlier one changes nothing. */
  public void set(long nanos) {
    handle.runShared(clock -> Native.clockSet(clock, Unsigned.of(nanos, "nanos")));
  }

  /** Returns the latest time set. */
  public long nanos() {
    return handle.getShared(Native::clockNow);
  }
}
