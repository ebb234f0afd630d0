package fixthrottle;

import java.time.Duration;

/** Tells of each halt, resume and reload of a throttle. It is for one thread at a time. */
public final class Doorbell implements AutoCloseable {
  private final Handle handle;

  Doorbell(long address) {
    handle = new Handle("doorbell", address, Native::doorbellFree);
  }

  /**
   * Sleeps for this long, or until it rings. It also rings when the throttle is closed. An
   * interrupt does not end the sleep, and a virtual thread keeps its carrier during it.
   *
   * @return whether it has rung since the last call
   */
  public boolean await(Duration most) {
    return handle.get(doorbell -> Native.doorbellWait(doorbell, Unsigned.nanos(most, "most")));
  }

  @Override
  public void close() {
    handle.close();
  }
}
