package fixthrottle;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;

/**
 * A native object. Its address is given out only while it cannot be freed.
 *
 * <p>An object for one thread at a time is entered and left, and may be closed. One that threads
 * may share is never closed. Either is freed once it is unreachable.
 */
final class Handle {
  private static final int IDLE = 0;
  private static final int BUSY = 1;
  private static final int CLOSED = 2;

  private static final Cleaner CLEANER = Cleaner.create();
  private static final VarHandle STATE;

  static {
    try {
      STATE = MethodHandles.lookup().findVarHandle(Handle.class, "state", int.class);
    } catch (ReflectiveOperationException error) {
      throw new ExceptionInInitializerError(error);
    }
  }

  private final String name;
  private final long address;
  private final Cleaner.Cleanable cleanable;
  private int state = IDLE;

  Handle(String name, long address, LongConsumer free) {
    this.name = name;
    this.address = address;
    cleanable = CLEANER.register(this, () -> free.accept(address));
  }

  /** Keeps other threads out until {@link #leave}, and returns the address. */
  long enter() {
    // A load after the exchange would have to wait for it.
    long entered = address;
    int found = (int) STATE.compareAndExchange(this, IDLE, BUSY);
    if (found != IDLE) {
      throw misuse(found);
    }
    return entered;
  }

  void leave() {
    // Release: pairs with the next thread's enter, which must see what this one's call has written.
    STATE.setRelease(this, IDLE);
    Reference.reachabilityFence(this);
  }

  /** Enters for one call. It may allocate, so the calls of a send loop enter by themselves. */
  <R> R get(LongFunction<R> call) {
    enter();
    try {
      return call.apply(address);
    } finally {
      leave();
    }
  }

  void run(LongConsumer call) {
    enter();
    try {
      call.accept(address);
    } finally {
      leave();
    }
  }

  <R> R getShared(LongFunction<R> call) {
    try {
      return call.apply(address);
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  void runShared(LongConsumer call) {
    try {
      call.accept(address);
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  void close() {
    int found = (int) STATE.compareAndExchange(this, IDLE, CLOSED);
    if (found == BUSY) {
      throw misuse(found);
    }
    cleanable.clean();
  }

  private IllegalStateException misuse(int found) {
    String why = found == CLOSED ? "is closed" : "is in use by another thread, or by an outer call";
    return new IllegalStateException("the " + name + " " + why);
  }
}
