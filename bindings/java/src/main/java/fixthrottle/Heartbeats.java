package fixthrottle;

import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import quickfix.Session;
import quickfix.SessionID;

/**
 * Sends the heartbeats that refusals would silence.
 *
 * <p>QuickFIX/J restarts its heartbeat timer before it calls {@code toApp}. So from a refusal until
 * the next message that leaves, this keeps the time in its place.
 */
final class Heartbeats {
  private static final ScheduledExecutorService TIMER =
      Executors.newSingleThreadScheduledExecutor(
          task -> {
            Thread thread = new Thread(task, "fix-throttle heartbeats");
            thread.setDaemon(true);
            return thread;
          });

  private final SessionID id;

  /** Zero for no heartbeats. */
  private long intervalNanos;

  private long lastSentNanos = System.nanoTime();
  private boolean wasLastRefused;
  private boolean isScheduled;

  Heartbeats(SessionID id) {
    this.id = id;
  }

  synchronized void setInterval(int seconds) {
    intervalNanos = TimeUnit.SECONDS.toNanos(seconds);
  }

  /** Notes a message that has restarted the engine's timer. */
  synchronized void note(boolean isSent) {
    wasLastRefused = !isSent;
    if (isSent) {
      lastSentNanos = System.nanoTime();
    } else if (!isScheduled && intervalNanos > 0) {
      isScheduled = true;
      TIMER.schedule(this::sendIfDue, nanosLeft(), TimeUnit.NANOSECONDS);
    }
  }

  private long nanosLeft() {
    return intervalNanos - (System.nanoTime() - lastSentNanos);
  }

  private void sendIfDue() {
    Session session = Session.lookupSession(id);
    if (isDue() && session != null && session.isLoggedOn()) {
      session.generateHeartbeat();
    }
  }

  private synchronized boolean isDue() {
    isScheduled = false;
    if (wasLastRefused && nanosLeft() > 0) {
      note(false);
      return false;
    }
    return wasLastRefused && intervalNanos > 0;
  }
}
