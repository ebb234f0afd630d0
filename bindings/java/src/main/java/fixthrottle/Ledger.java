package fixthrottle;

import java.nio.file.Path;
import java.util.Objects;

/**
 * One account's state on one Linux host, in a directory of mapped files. Any threads may use it.
 *
 * <p>Its sessions, in any processes and languages, spend the limits marked {@code shared} together.
 * Every call but {@link #close} throws {@link ThrottleException} if the ledger is the obstacle.
 */
public final class Ledger implements AutoCloseable {
  private final Handle handle;

  private Ledger(long address) {
    handle = new Handle("ledger", address, Native::ledgerFree);
  }

  /**
   * Opens the ledger in a directory, and creates both if need be. One under {@code /dev/shm}
   * survives any crash of a process. One on a disk also survives a reboot.
   */
  public static Ledger open(Path directory) {
    return new Ledger(Native.ledgerOpen(directory.toString(), 0));
  }

  /** Opens it on supplied time, which must have the same origin whenever it is opened. */
  public static Ledger open(Path directory, ManualClock clock) {
    return clock.handle.getShared(
        time -> new Ledger(Native.ledgerOpen(directory.toString(), time)));
  }

  /** Makes a ledger with no files, for tests and backtests. */
  public static Ledger inMemory(ManualClock clock) {
    return clock.handle.getShared(time -> new Ledger(Native.ledgerInMemory(time)));
  }

  /**
   * Opens the throttle of a session, which goes on where the last one of that name stopped.
   *
   * @param session 1 to 64 bytes of text; a name has one open throttle at a time
   */
  public synchronized Throttle throttle(String session, Config config) {
    return handle.get(
        ledger ->
            config.handle.getShared(
                rules -> new Throttle(Native.ledgerThrottle(ledger, session, rules))));
  }

  /** Halts the whole account as an operator does: in every process, and through restarts. */
  public synchronized void halt(String user, String reason) {
    handle.run(ledger -> Native.ledgerHalt(ledger, null, user, reason));
  }

  /** Lifts the halt of the account. A session's own halt stays. */
  public synchronized void resume() {
    handle.run(ledger -> Native.ledgerResume(ledger, null));
  }

  /** Halts one session as an operator does. */
  public synchronized void haltSession(String session, String user, String reason) {
    Objects.requireNonNull(session, "session");
    handle.run(ledger -> Native.ledgerHalt(ledger, session, user, reason));
  }

  /** Lifts an operator's halt of one session, and its kill switch. */
  public synchronized void resumeSession(String session) {
    Objects.requireNonNull(session, "session");
    handle.run(ledger -> Native.ledgerResume(ledger, session));
  }

  /** Closes this handle. Its throttles stay open, and its files stay. */
  @Override
  public synchronized void close() {
    handle.close();
  }
}
