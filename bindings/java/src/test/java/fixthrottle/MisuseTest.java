package fixthrottle;

import static fixthrottle.Message.NEW_ORDER;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

class MisuseTest {
  private static final Config DAILY =
      Configs.asWritten("limit = [{ name = 'a', rate = '100000/d' }]");

  private static void fails(Class<? extends Exception> kind, String words, Executable call) {
    String message = assertThrows(kind, call).getMessage();
    assertTrue(message.contains(words), message);
  }

  /** Sums what a task returns on that many threads, which are virtual where Java has those. */
  private static int onThreads(int count, Callable<Integer> task) throws Exception {
    String kind =
        Runtime.version().feature() >= 21
            ? "newVirtualThreadPerTaskExecutor"
            : "newCachedThreadPool";
    ExecutorService threads = (ExecutorService) Executors.class.getMethod(kind).invoke(null);
    try {
      int sum = 0;
      for (Future<Integer> result : threads.invokeAll(Collections.nCopies(count, task))) {
        sum += result.get();
      }
      return sum;
    } finally {
      threads.shutdown();
    }
  }

  @Test
  void badInputNamesItsCause() {
    final Throttle throttle = new Throttle(DAILY);
    fails(ThrottleException.class, "nasdaq", () -> Config.preset("nasdaq"));
    fails(
        ThrottleException.class,
        "rate",
        () -> Config.parse("limit = [{ name = 'a', rate = 'fast' }]"));
    fails(ThrottleException.class, "/dev/null", () -> Ledger.open(Path.of("/dev/null/ledger")));
    fails(ThrottleException.class, "snapshot", () -> Throttle.restore(DAILY, new byte[0]));
    fails(IllegalArgumentException.class, "NUL", () -> Config.preset("deribit\0?"));
    fails(IllegalArgumentException.class, "\"A B\"", () -> Message.of("A B"));
    fails(
        IllegalArgumentException.class,
        "tag 8 is missing",
        () -> throttle.approveFix(new byte[0], 0, 0, Mark.NONE));
    fails(
        IllegalArgumentException.class, "no limit \"b\"", () -> throttle.refund("b", Key.NONE, 1));
    fails(IllegalArgumentException.class, "nothing has been refused", throttle::refusalWaitNanos);
    fails(IllegalArgumentException.class, "weight", () -> Message.QUOTE.withWeight(-1));
    fails(IllegalArgumentException.class, "time", () -> throttle.pause(Duration.ofSeconds(-1)));
    fails(
        IndexOutOfBoundsException.class,
        "length 4",
        () -> throttle.approveFix(new byte[4], 2, 3, Mark.NONE));
    fails(NullPointerException.class, "toml", () -> Config.parse(null));
    fails(NullPointerException.class, "message", () -> throttle.approve(null));
    assertEquals(100_000, throttle.headroom(NEW_ORDER));
  }

  @Test
  void useAfterCloseThrows() throws Exception {
    Ledger ledger = Ledger.inMemory(new ManualClock(0));
    Throttle throttle = ledger.throttle("FIX-1", DAILY);
    final Outbox<String> outbox = new Outbox<>(throttle);
    Controller controller = throttle.controller();
    for (AutoCloseable twice :
        List.of(ledger, throttle, controller, ledger, throttle, controller)) {
      twice.close();
    }
    for (Executable call :
        List.<Executable>of(
            () -> throttle.approve(NEW_ORDER), throttle::book, throttle::batch, outbox::clear)) {
      fails(IllegalStateException.class, "the throttle is closed", call);
    }
    fails(
        IllegalStateException.class, "the ledger is closed", () -> ledger.throttle("FIX-1", DAILY));
    fails(IllegalStateException.class, "the controller is closed", () -> controller.reload(DAILY));
  }

  @Test
  void secondThreadsAreKeptOut() {
    Throttle throttle = new Throttle(DAILY);
    Runnable intrude =
        () -> {
          fails(IllegalStateException.class, "another thread", () -> throttle.approve(NEW_ORDER));
          fails(IllegalStateException.class, "another thread", throttle::close);
        };
    assertTrue(throttle.send(NEW_ORDER, () -> CompletableFuture.runAsync(intrude).join()));
  }

  @Test
  void threadsThatRaceSpendExactlyTheLimit() throws Exception {
    Throttle throttle = new Throttle(DAILY);
    Callable<Integer> spend =
        () -> {
          for (int sent = 0; ; ) {
            try {
              if (!throttle.approve(NEW_ORDER)) {
                return sent;
              }
              sent++;
              throttle.book();
            } catch (IllegalStateException overlap) {
              Thread.yield();
            }
          }
        };
    assertEquals(100_000, onThreads(3, spend));
  }

  @Test
  void eachThreadGetsItsOwnError() throws Exception {
    AtomicInteger names = new AtomicInteger();
    Callable<Integer> misspell =
        () -> {
          for (int round = 0; round < 50; round++) {
            String name = "venue-" + names.incrementAndGet();
            Thread.yield();
            fails(ThrottleException.class, name + '"', () -> Config.preset(name));
          }
          return 1;
        };
    assertEquals(64, onThreads(64, misspell));
  }
}
