package fixthrottle;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;

/**
 * Holds your items until the throttle admits them. Each comes back from {@link #poll} exactly once.
 * It is a part of its throttle: for one thread at a time, and closed with it.
 *
 * <pre>{@code
 * try (Batch batch = throttle.batch()) {
 *   for (Order order; (order = outbox.poll(batch)) != null; ) {
 *     if (outbox.outcome() == Outbox.Outcome.RELEASED) {
 *       write(order);
 *     } else {
 *       reportUnsent(order, outbox.outcome());
 *     }
 *   }
 * }
 * wakeIn(outbox.waitNanos());
 * }</pre>
 *
 * @param <T> your own type for a message
 */
public final class Outbox<T> {
  /** What became of an item. */
  public enum Outcome {
    /** It is admitted. Write it before the batch is closed. */
    RELEASED,
    /** It reached {@code max_age} unsent. */
    EXPIRED,
    /** Waiting will not help it. {@link Throttle#refusalCause} says why. */
    REFUSED,
    /** A cancel for its order was pushed after it. */
    CANCELLED,
    /** It is a cancel for an order that was never sent. */
    ANNULLED,
    /** A mass cancel was pushed after it. */
    MASS_CANCELLED,
    /** It is a replace for an order that left unsent. */
    ORDER_NOT_SENT,
    /** A newer quote or replace for its order took its turn. */
    SUPERSEDED,
    /** {@link Outbox#purge} picked it. */
    PURGED,
    /** {@link Outbox#clear} was called. */
    CLEARED
  }

  /** They are in the order of the native outcomes, which start at 1. */
  private static final Outcome[] OUTCOMES = Outcome.values();

  private final Handle handle;
  private final List<T> places;
  private Outcome outcome;
  private long waitNanos;

  /** Gives a throttle its one outbox, by the {@code [outbox]} table of the config in force. */
  public Outbox(Throttle throttle) {
    handle = throttle.handle;
    places = new ArrayList<>(Collections.nCopies(handle.get(Native::outboxOpen), null));
  }

  /**
   * Queues an item, and returns false if the outbox is full.
   *
   * @param order a number for the order that it is about. Give an order, its replaces and its
   *     cancel the same one, and give later orders higher ones.
   */
  public boolean push(Message message, long order, T item) {
    return add(message, Unsigned.of(order, "order"), item);
  }

  /** Queues an item that is about no one order, such as a mass cancel. */
  public boolean push(Message message, T item) {
    return add(message, Native.NO_ORDER, item);
  }

  private boolean add(Message message, long order, T item) {
    Objects.requireNonNull(item, "item");
    Key one = message.first;
    Key two = message.second;
    long throttle = handle.enter();
    try {
      int place =
          Native.outboxPush(
              throttle,
              message.type,
              message.weight,
              message.flags,
              one.low,
              one.high,
              two.low,
              two.high,
              order);
      if (place >= 0) {
        places.set(place, item);
      }
      return place >= 0;
    } finally {
      handle.leave();
    }
  }

  /** Hands back one item, or null if none is due. Send it only if its {@link #outcome} says so. */
  public T poll(Batch batch) {
    long throttle = handle.enter();
    try {
      batch.requireOpenOn(handle);
      long polled = Native.outboxPoll(throttle);
      if (polled >= 0) {
        waitNanos = polled;
        return null;
      }
      waitNanos = 0;
      outcome = OUTCOMES[(int) (~polled >>> 32) - 1];
      return places.set((int) ~polled, null);
    } finally {
      handle.leave();
    }
  }

  /** Returns what became of the item that came back last. */
  public Outcome outcome() {
    return outcome;
  }

  /**
   * Returns when to poll again, or {@link Throttle#NEVER} if the last poll found it empty. Also
   * poll after a push, an answer, a refund, and a ring of the {@link Doorbell}.
   */
  public long waitNanos() {
    return waitNanos;
  }

  /** Returns how many items have yet to come back. */
  public int size() {
    return handle.get(Native::outboxLength).intValue();
  }

  /**
   * Removes the queued orders, replaces and quotes that it picks. It must not call the throttle.
   */
  public void purge(Predicate<? super T> picks) {
    handle.run(
        throttle -> {
          byte[] picked = new byte[places.size()];
          for (int place = 0; place < picked.length; place++) {
            T item = places.get(place);
            picked[place] = (byte) (item != null && picks.test(item) ? 1 : 0);
          }
          Native.outboxPurge(throttle, picked);
        });
  }

  /** Removes everything, cancels included, as after a disconnect. Poll to take it all back. */
  public void clear() {
    handle.run(Native::outboxClear);
  }
}
