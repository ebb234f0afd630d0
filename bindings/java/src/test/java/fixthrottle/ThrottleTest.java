package fixthrottle;

import static fixthrottle.Configs.SECOND;
import static fixthrottle.Configs.asWritten;
import static fixthrottle.Message.NEW_ORDER;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.management.ThreadMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

class ThrottleTest {
  private static final byte[] ORDER_FOR_A =
      "8=FIX.4.4\0019=10\00135=D\00155=A\00110=204\001".getBytes(US_ASCII);

  private final ManualClock clock = new ManualClock(0);

  private Throttle throttle(String toml) {
    return new Throttle(asWritten(toml), clock);
  }

  @Test
  void oneSecondEarnsExactlyTheRate() {
    Throttle throttle =
        throttle("limit = [{ name = 'a', rate = '600000/s', burst = 6000, initial = 0 }]");
    int sent = 0;
    for (long now = 0; now <= SECOND; now += 12_500) {
      clock.set(now);
      for (; throttle.approve(NEW_ORDER); sent++) {
        throttle.book();
      }
    }
    assertEquals(600_000, sent);
    assertEquals(SECOND, clock.nanos());
  }

  @Test
  void refusalsSayWhyAndForHowLong() {
    Throttle throttle = throttle("limit = [{ name = 'größe 📈', rate = '3/s', reserve = 1 }]");
    assertTrue(throttle.send(NEW_ORDER.withWeight(2), () -> clock.set(1)));
    assertFalse(throttle.approve(NEW_ORDER) || throttle.refusalIsTableFull());
    assertEquals(Cause.LIMIT, throttle.refusalCause());
    assertEquals(Optional.of("größe 📈"), throttle.refusalLimit());
    assertEquals(SECOND, throttle.refusalWaitNanos());
    assertEquals(Throttle.NEVER, throttle.waitNanos(NEW_ORDER.withWeight(4)));
    for (Message urgent :
        List.of(
            Message.CANCEL,
            Message.MASS_ACTION_CANCEL,
            Message.QUOTE.marked(Mark.REDUCES_RISK),
            Message.REPLACE.marked(Mark.MASS_CANCEL))) {
      assertEquals(1, throttle.headroom(urgent));
    }
    throttle.pause(ChronoUnit.FOREVER.getDuration());
    assertFalse(throttle.approve(Message.CANCEL) || throttle.refusalLimit().isPresent());
    assertEquals(Cause.PAUSED, throttle.refusalCause());
    assertTrue(throttle.refusalWaitNanos() > SECOND);
    throttle.unpause();
    assertTrue(throttle.approve(Message.CANCEL) && throttle.approve(NEW_ORDER.resent()));
    assertEquals(
        Long.MAX_VALUE,
        throttle("limit = [{ name = 'a', rate = '1/s', messages = 'order' }]")
            .headroom(Message.HEARTBEAT));
  }

  @Test
  void writesThatThrowAreBookedAndCreditGivenBackIsNot() {
    Throttle throttle = throttle("limit = [{ name = 'a', rate = '5/d' }]");
    assertThrows(
        IOException.class,
        () ->
            throttle.send(
                NEW_ORDER,
                () -> {
                  throw new IOException();
                }));
    assertTrue(throttle.approve(NEW_ORDER));
    throttle.giveBack();
    assertEquals(1, throttle.monitor().read().admitted());
    assertEquals(4, throttle.headroom(NEW_ORDER));
  }

  @Test
  void onlyItsEndBooksTheBatch() {
    Throttle throttle = throttle("limit = [{ name = 'a', rate = '2/d' }]");
    try (Batch batch = throttle.batch()) {
      assertTrue(batch.approve(NEW_ORDER) && batch.approve(NEW_ORDER) && !batch.approve(NEW_ORDER));
      assertThrows(IllegalStateException.class, throttle::book);
      assertThrows(IllegalStateException.class, throttle::batch);
      assertThrows(IllegalStateException.class, () -> throttle.send(Message.CANCEL, () -> {}));
      assertEquals(0, throttle.monitor().read().admitted());
    }
    assertEquals(2, throttle.monitor().read().admitted());
  }

  @Test
  void keysAndAnswersAgreeWithTheBytesInAnyBuffer() {
    Throttle throttle = throttle("limit = [{ name = 'a', outstanding = 4, per = 55 }]");
    Message order = NEW_ORDER.withKeys(Key.NONE, Key.of(55, "A"));
    ByteBuffer heap = ByteBuffer.allocate(99).position(7).slice();
    ByteBuffer direct = ByteBuffer.allocateDirect(99);
    List.of(heap, direct).forEach(each -> each.position(3).put(ORDER_FOR_A).flip().position(3));
    for (ByteBuffer buffer : List.of(heap, direct, heap.asReadOnlyBuffer())) {
      assertTrue(throttle.approveFix(buffer, Mark.NONE) && buffer.position() == 3);
    }
    assertTrue(throttle.approve(order) && !throttle.approveFix(heap, Mark.NONE));
    assertEquals(Throttle.AFTER_ANSWER, throttle.refusalWaitNanos());
    assertEquals(4, throttle.headroom(order.withKey(Key.of(55, "B"))));
    throttle.answered(order);
    throttle.answeredFix(ORDER_FOR_A, 0, ORDER_FOR_A.length);
    assertEquals(2, throttle.headroom(order));
    throttle.disconnected();
    assertEquals(4, throttle.headroom(order));
    assertEquals(Key.of(55, new byte[] {'A'}), Key.of(55, "A"));
  }

  @Test
  void whatTheVenueSaysChangesTheCredit() {
    Config config =
        asWritten("retry = { ratio = 1, cap = 1 }\nlimit = [{ name = 'a', rate = '5/s' }]")
            .withThrottleGroup(
                "1611=2\0011612=0\0011613=9\001".getBytes(US_ASCII), Duration.ofSeconds(1));
    Throttle throttle = new Throttle(config, clock);
    throttle.raise("a", Key.NONE, 9);
    throttle.refund("a", Key.NONE, 7);
    assertEquals(7, Throttle.restore(config, throttle.snapshot(), clock).headroom(NEW_ORDER));
    try (RetryBudget budget = new RetryBudget(config)) {
      assertTrue(budget.tryRetry() && !budget.tryRetry());
      budget.recordSuccess();
      assertTrue(budget.tryRetry());
    }
  }

  @Test
  void theOutboxHandsEachItemBackOnce() {
    Throttle throttle = throttle("outbox.capacity = 4\nlimit = [{ name = 'a', rate = '1/s' }]");
    Outbox<String> outbox = new Outbox<>(throttle);
    final Supplier<String> drain =
        () -> {
          StringBuilder all = new StringBuilder();
          try (Batch batch = throttle.batch()) {
            for (String item; (item = outbox.poll(batch)) != null; ) {
              all.append(item + " " + outbox.outcome() + ", ");
            }
          }
          return all.toString();
        };
    assertTrue(
        "abcd".chars().allMatch(name -> outbox.push(NEW_ORDER, name, Character.toString(name))));
    assertTrue(!outbox.push(NEW_ORDER, 'e', "e") && outbox.push(Message.CANCEL, 'd', "x"));
    outbox.purge("b"::equals);
    assertEquals("d CANCELLED, b PURGED, x ANNULLED, a RELEASED, ", drain.get());
    assertEquals(SECOND, outbox.waitNanos());
    assertEquals(1, outbox.size());
    clock.set(SECOND);
    assertTrue(outbox.push(Message.MASS_CANCEL, "q"));
    assertEquals("q RELEASED, c MASS_CANCELLED, ", drain.get());
    assertTrue(outbox.push(Message.QUOTE, "s"));
    assertEquals(
        new Reading.OutboxUse(1, Duration.ZERO, 0, 4, 0, 1), throttle.monitor().read().outbox());
    outbox.clear();
    assertEquals("s CLEARED, ", drain.get());
    assertEquals(Throttle.NEVER, outbox.waitNanos());
  }

  /**
   * So few calls are still interpreted, so this does not rest on the compiler's escape analysis.
   */
  @Test
  void verdictsRefusalsAndBookingsAllocateNothing() {
    Throttle throttle = throttle("limit = [{ name = 'a', rate = '1000/d', per = 55, keys = 4 }]");
    Outbox<String> outbox = new Outbox<>(throttle);
    Message keyed = NEW_ORDER.withKey(Key.of(55, "A"));
    Message tooHeavy = keyed.withWeight(2000);
    ByteBuffer direct = ByteBuffer.allocateDirect(99).put(ORDER_FOR_A).flip();
    BooleanSupplier everything =
        () -> {
          boolean all = throttle.approve(NEW_ORDER) && throttle.approveFix(direct, Mark.NONE);
          all &= throttle.approveFix(ORDER_FOR_A, 0, ORDER_FOR_A.length, Mark.NONE);
          throttle.book();
          all &= throttle.send(keyed, () -> {}) && !throttle.approve(tooHeavy);
          all &= throttle.refusalCause() == Cause.LIMIT && throttle.refusalWaitNanos() > 0;
          throttle.giveBack();
          throttle.answered(keyed);
          try (Batch batch = throttle.batch()) {
            return all
                && batch.approve(keyed)
                && outbox.push(keyed, "")
                && outbox.poll(batch) != null;
          }
        };
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    boolean all = everything.getAsBoolean() && threads.getCurrentThreadAllocatedBytes() > 0;
    long least = Long.MAX_VALUE;
    // Asking for a method to be compiled can allocate, once.
    for (int round = 0; round < 5; round++) {
      long before = threads.getCurrentThreadAllocatedBytes();
      all &= everything.getAsBoolean();
      least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
    }
    assertTrue(all);
    assertEquals(0, least);
  }
}
