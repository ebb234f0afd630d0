package fixthrottle;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;

/**
 * One session's outbound throttle. Ask it before a message takes a sequence number, write the
 * message, and then book it.
 *
 * <pre>{@code
 * if (throttle.approve(Message.NEW_ORDER)) {
 *   write(order);
 *   throttle.book();
 * }
 * }</pre>
 *
 * <p>Any thread may call it, but only one at a time: a call that overlaps another throws {@link
 * IllegalStateException}, and changes nothing. A verdict, a refusal and a booking allocate nothing.
 */
public final class Throttle implements AutoCloseable {
  /** As a wait: waiting will not help. */
  public static final long NEVER = Long.MAX_VALUE;

  /** As a wait: room comes when the venue answers. Any smaller wait is in nanoseconds. */
  public static final long AFTER_ANSWER = Long.MAX_VALUE - 1;

  final Handle handle;
  private final Batch batch;

  /**
   * The write of one message.
   *
   * @param <E> what it may throw
   */
  @FunctionalInterface
  public interface Write<E extends Exception> {
    /** Writes the message. */
    void run() throws E;
  }

  Throttle(long address) {
    handle = new Handle("throttle", address, Native::throttleFree);
    batch = new Batch(this, handle);
    // With nothing to book, this only links the calls, so that the first order does not wait for
    // that.
    QuickCalls.book(address);
  }

  /** Makes a throttle with no {@link Ledger}: it starts afresh, and shares no limit. */
  public Throttle(Config config) {
    this(config.handle.getShared(rules -> Native.throttleNew(rules, 0)).longValue());
  }

  /** Makes the same on supplied time. */
  public Throttle(Config config, ManualClock clock) {
    this(
        config
            .handle
            .getShared(rules -> clock.handle.getShared(time -> Native.throttleNew(rules, time)))
            .longValue());
  }

  /**
   * Makes a throttle that goes on from a {@link #snapshot}, credited with the time since.
   *
   * @throws ThrottleException if the snapshot is damaged
   */
  public static Throttle restore(Config config, byte[] snapshot) {
    return restore(config, snapshot, 0);
  }

  /** Restores on supplied time. */
  public static Throttle restore(Config config, byte[] snapshot, ManualClock clock) {
    return clock.handle.getShared(time -> restore(config, snapshot, time));
  }

  private static Throttle restore(Config config, byte[] snapshot, long time) {
    Objects.requireNonNull(snapshot, "snapshot");
    return config.handle.getShared(
        rules -> new Throttle(Native.throttleRestore(rules, snapshot, time)));
  }

  /**
   * Calls {@code write} if the message may go now, and books it afterwards, even if that throws.
   * The write must not call this throttle.
   *
   * @return whether it called {@code write}
   */
  public <E extends Exception> boolean send(Message message, Write<E> write) throws E {
    Objects.requireNonNull(write, "write");
    long throttle = handle.enter();
    try {
      batch.requireClosed();
      if (!message.admit(throttle)) {
        return false;
      }
      try {
        write.run();
        return true;
      } finally {
        QuickCalls.book(throttle);
      }
    } finally {
      handle.leave();
    }
  }

  /**
   * Decides one message. If it may go, write it and then call {@link #book}. Admin messages and
   * resends may always go.
   */
  public boolean approve(Message message) {
    long throttle = handle.enter();
    try {
      return message.admit(throttle);
    } finally {
      handle.leave();
    }
  }

  /**
   * Decides one whole encoded FIX message, which gives the MsgType, the weight and the keys.
   *
   * @throws IllegalArgumentException if the message is malformed
   */
  public boolean approveFix(byte[] bytes, int offset, int length, Mark mark) {
    Objects.checkFromIndexSize(offset, length, bytes.length);
    return approvePart(bytes, null, offset, length, mark);
  }

  /**
   * Decides the message between the buffer's position and its limit, and moves neither. Only a
   * read-only buffer on the heap is copied.
   */
  public boolean approveFix(ByteBuffer buffer, Mark mark) {
    int length = buffer.remaining();
    if (buffer.isDirect()) {
      return approvePart(null, buffer, buffer.position(), length, mark);
    }
    if (buffer.hasArray()) {
      return approveFix(buffer.array(), buffer.arrayOffset() + buffer.position(), length, mark);
    }
    byte[] copy = new byte[length];
    buffer.get(buffer.position(), copy);
    return approveFix(copy, 0, length, mark);
  }

  private boolean approvePart(byte[] array, ByteBuffer direct, int offset, int length, Mark mark) {
    long throttle = handle.enter();
    try {
      return Native.admitFix(throttle, array, direct, offset, length, mark.flags) == Native.OK;
    } finally {
      handle.leave();
    }
  }

  /** Reads the clock, and books all that has been approved. Call it after the write. */
  public void book() {
    long throttle = handle.enter();
    try {
      batch.requireClosed();
      QuickCalls.book(throttle);
    } finally {
      handle.leave();
    }
  }

  /**
   * A hint that a verdict may soon be wanted. Call it when a tick arrives, before the strategy
   * runs, and the throttle is in the processor's cache by the time that the order is ready.
   */
  public void prefetch() {
    handle.run(Native::prefetch);
  }

  /** Returns the credit of the message just approved, because none of it was written. */
  public void giveBack() {
    handle.run(Native::giveBack);
  }

  /** Opens a batch, for messages that are written together. Only its closing books them. */
  public Batch batch() {
    batch.open();
    return batch;
  }

  /** Returns the cause of the last refusal. */
  public Cause refusalCause() {
    long throttle = handle.enter();
    try {
      return Cause.of(Native.refusalCause(throttle));
    } finally {
      handle.leave();
    }
  }

  /** Returns the wait that the last refusal gave, or {@link #NEVER} or {@link #AFTER_ANSWER}. */
  public long refusalWaitNanos() {
    long throttle = handle.enter();
    try {
      return Native.refusalWait(throttle);
    } finally {
      handle.leave();
    }
  }

  /** Returns the name of the limit behind the last refusal, if that was the cause. */
  public Optional<String> refusalLimit() {
    return Optional.of(handle.get(Native::refusalLimit)).filter(name -> !name.isEmpty());
  }

  /** Returns whether the last refusal was by a limit with no room for another key. */
  public boolean refusalIsTableFull() {
    return handle.get(Native::refusalIsTableFull);
  }

  /** Returns the wait until the message fits, as a refusal would. It spends nothing. */
  public long waitNanos(Message message) {
    Key one = message.first;
    Key two = message.second;
    long throttle = handle.enter();
    try {
      return Native.waitFor(
          throttle,
          message.type,
          message.weight,
          message.flags,
          one.low,
          one.high,
          two.low,
          two.high);
    } finally {
      handle.leave();
    }
  }

  /** Returns how many such messages fit now. It spends nothing. */
  public long headroom(Message message) {
    Key one = message.first;
    Key two = message.second;
    long throttle = handle.enter();
    try {
      return Native.headroom(
          throttle,
          message.type,
          message.weight,
          message.flags,
          one.low,
          one.high,
          two.low,
          two.high);
    } finally {
      handle.leave();
    }
  }

  /** Frees the outstanding units of a message that the venue has answered. Call it only once. */
  public void answered(Message sent) {
    Key one = sent.first;
    Key two = sent.second;
    long throttle = handle.enter();
    try {
      Native.answered(
          throttle, sent.type, sent.weight, sent.flags, one.low, one.high, two.low, two.high);
    } finally {
      handle.leave();
    }
  }

  /** Does the same for the encoded message that was sent, not the reply. */
  public void answeredFix(byte[] sent, int offset, int length) {
    Objects.checkFromIndexSize(offset, length, sent.length);
    handle.run(throttle -> Native.answeredFix(throttle, sent, offset, length));
  }

  /** Frees all of this session's outstanding units. Call it before each logon. */
  public void disconnected() {
    handle.run(Native::disconnected);
  }

  /** Refuses all but admin messages and resends for this long, as when the venue says to wait. */
  public void pause(Duration time) {
    handle.run(throttle -> Native.pause(throttle, Unsigned.nanos(time, "time")));
  }

  /** Ends a pause now. */
  public void unpause() {
    handle.run(Native::unpause);
  }

  /** Hands booked units back to the limit of this name, for one key or for {@link Key#NONE}. */
  public void refund(String limit, Key key, long units) {
    handle.run(
        throttle -> Native.refund(throttle, limit, key.low, key.high, Unsigned.of(units, "units")));
  }

  /** Raises the use of the limit of this name to the venue's own count. It never lowers it. */
  public void raise(String limit, Key key, long used) {
    handle.run(
        throttle -> Native.raise(throttle, limit, key.low, key.high, Unsigned.of(used, "used")));
  }

  /** Returns whether it is halted, by its kill switch or by an operator. */
  public boolean isHalted() {
    return handle.get(Native::isHalted);
  }

  /** Saves the credit, for {@link #restore}. A ledger makes this unnecessary. */
  public byte[] snapshot() {
    return handle.get(Native::snapshot);
  }

  /** Returns the kill switch, to pass to any thread. */
  public KillSwitch killSwitch() {
    return new KillSwitch(handle.get(Native::killSwitchNew));
  }

  /** Returns a reader of the counters, to pass to any thread. */
  public Monitor monitor() {
    return new Monitor(handle.get(Native::monitorNew));
  }

  /** Returns what reloads the config from another thread. Only one can be open at a time. */
  public Controller controller() {
    return new Controller(handle.get(Native::controllerNew));
  }

  /** Returns what wakes a sleeping loop at a halt, a resume or a reload. */
  public Doorbell doorbell() {
    return new Doorbell(handle.get(Native::doorbellNew));
  }

  /** Frees the throttle and its session's name. The ledger keeps its counts. */
  @Override
  public void close() {
    handle.close();
  }
}
