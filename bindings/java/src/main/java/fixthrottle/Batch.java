package fixthrottle;

/**
 * Verdicts that are booked together, with one clock read, when it is closed. Write their messages
 * before that.
 *
 * <pre>{@code
 * try (Batch batch = throttle.batch()) {
 *   while (orders.hasNext() && batch.approve(Message.NEW_ORDER)) {
 *     buffer.put(orders.next());
 *   }
 *   socket.write(buffer.flip());
 * }
 * }</pre>
 */
public final class Batch implements AutoCloseable {
  private final Throttle throttle;
  private final Handle handle;
  private boolean isOpen;

  /** A throttle has one, which serves for all of its batches. */
  Batch(Throttle throttle, Handle handle) {
    this.throttle = throttle;
    this.handle = handle;
  }

  void open() {
    long address = handle.enter();
    try {
      requireClosed();
      Native.beginBatch(address);
      isOpen = true;
    } finally {
      handle.leave();
    }
  }

  /** Another booking would take in this batch's messages before their write. */
  void requireClosed() {
    if (isOpen) {
      throw new IllegalStateException("the throttle has a batch open");
    }
  }

  void requireOpenOn(Handle own) {
    if (!isOpen || handle != own) {
      throw new IllegalStateException("the batch is closed, or is another throttle's");
    }
  }

  /** Decides one message, and returns whether it may be written. */
  public boolean approve(Message message) {
    requireOpenOn(handle);
    return throttle.approve(message);
  }

  /** Reads the clock, and books all that was approved. */
  @Override
  public void close() {
    if (!isOpen) {
      return;
    }
    long address = handle.enter();
    try {
      isOpen = false;
      QuickCalls.book(address);
    } finally {
      handle.leave();
    }
  }
}
