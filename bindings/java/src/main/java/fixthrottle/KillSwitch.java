package fixthrottle;

/** A throttle's kill switch. Any threads may use it at once, and none waits for another. */
public final class KillSwitch {
  private final Handle handle;

  KillSwitch(long address) {
    handle = new Handle("kill switch", address, Native::killSwitchFree);
  }

  /**
   * Makes every later verdict refuse whatever may add risk. Cancels, status requests, admin
   * messages, resends and {@linkplain Mark marked} messages still pass.
   */
  public void halt() {
    handle.runShared(Native::killSwitchHalt);
  }

  /** Lifts a halt of this switch. An operator's halt stays. */
  public void resume() {
    handle.runShared(Native::killSwitchResume);
  }

  /** Returns whether the throttle is halted, by this switch or by an operator. */
  public boolean isHalted() {
    return handle.getShared(Native::killSwitchIsHalted);
  }
}
