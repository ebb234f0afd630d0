package fixthrottle;

import static fixthrottle.Configs.asWritten;
import static fixthrottle.Message.NEW_ORDER;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ControlTest {
  @TempDir Path directory;

  private static long sent(Throttle throttle, Message message, int tries) {
    return IntStream.range(0, tries).filter(each -> throttle.send(message, () -> {})).count();
  }

  @Test
  void ledgersKeepCreditAndHaltsThroughRestarts() {
    Config config = asWritten("limit = [{ name = 'a', rate = '3/d', shared = true }]");
    try (Ledger ledger = Ledger.open(directory);
        Throttle other = ledger.throttle("FIX-2", config)) {
      try (Throttle first = ledger.throttle("FIX-1", config)) {
        assertEquals(1, sent(first, NEW_ORDER, 1));
        assertThrows(ThrottleException.class, () -> ledger.throttle("FIX-1", config));
      }
      ledger.haltSession("FIX-1", "risk", "a test");
      try (Throttle again = ledger.throttle("FIX-1", config)) {
        assertTrue(again.isHalted() && !other.isHalted());
        ledger.resumeSession("FIX-1");
        ledger.halt("risk", "a test");
        assertTrue(!other.approve(NEW_ORDER) && other.refusalCause() == Cause.HALTED);
        ledger.resume();
        assertEquals(2, sent(again, NEW_ORDER, 9));
      }
    }
  }

  @Test
  void savedFilesReloadTheThrottleAndRingItsDoorbell() throws IOException {
    Path path =
        Files.writeString(
            directory.resolve("throttle.toml"), "limit = [{ name = 'a', rate = '1/d' }]");
    try (Throttle throttle = new Throttle(Config.load(path));
        Controller controller = throttle.controller();
        Doorbell doorbell = throttle.doorbell();
        ConfigWatcher watcher = new ConfigWatcher(path, Duration.ZERO)) {
      Files.writeString(path, "limit = [{ name = 'a', rate = '4/d' }]");
      assertFalse(watcher.poll().isPresent() || doorbell.await(Duration.ZERO));
      watcher.poll().ifPresent(controller::reload);
      assertTrue(doorbell.await(Duration.ZERO) && !controller.isApplied());
      assertTrue(throttle.headroom(NEW_ORDER) == 4 && controller.isApplied());
      Files.writeString(path, "limit = 4");
      assertFalse(watcher.poll().isPresent());
      assertThrows(ThrottleException.class, watcher::poll);
    }
  }

  @Test
  void readingsHaveEachCounterInItsPlace() {
    Config config =
        asWritten(
            """
            limit = [
              { name = 'a', rate = '20/d', reserve = 3, shared = true },
              { name = 'b', rate = '1/d', enforce = false },
            ]
            """);
    Throttle throttle = Ledger.open(directory, new ManualClock(0)).throttle("FIX-1", config);
    final Monitor monitor = throttle.monitor();
    KillSwitch killSwitch = throttle.killSwitch();
    assertEquals(5, sent(throttle, NEW_ORDER, 5) + sent(throttle, NEW_ORDER.withWeight(17), 2));
    killSwitch.halt();
    assertTrue(sent(throttle, NEW_ORDER, 3) == 0 && killSwitch.isHalted());
    throttle.pause(Duration.ofSeconds(7));
    assertEquals(0, sent(throttle, Message.CANCEL, 1));
    throttle.close();

    Reading read = monitor.read();
    assertEquals(
        new Reading(
            5,
            2,
            1,
            3,
            0,
            1,
            false,
            true,
            Duration.ofSeconds(7),
            false,
            false,
            read.outbox(),
            read.limits()),
        read);
    assertEquals(
        new Reading.LimitUse("a", 5, 20, 12, 5, 2, 0, true, true, 0, 0, false),
        read.limits().get(0));
    assertEquals(4, read.limits().get(1).wouldRefuse());
    killSwitch.resume();
    assertFalse(monitor.read().halted());
  }
}
