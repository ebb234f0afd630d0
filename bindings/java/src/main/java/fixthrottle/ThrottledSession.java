package fixthrottle;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.ToIntBiFunction;
import org.quickfixj.CharsetSupport;
import quickfix.FieldMap;
import quickfix.Session;
import quickfix.SessionID;

/**
 * One QuickFIX/J session's throttle.
 *
 * <p>The hooks run on several threads, so they take this object's lock. It is never held while the
 * session is called, so it cannot deadlock with the session's own.
 */
final class ThrottledSession {
  private static final int MSG_SEQ_NUM = 34;
  private static final int MSG_TYPE = 35;
  private static final int POSS_DUP_FLAG = 43;
  private static final int HEART_BT_INT = 108;

  private final SessionID id;
  private final Throttle throttle;
  private final Heartbeats heartbeats;

  /** Null while there is no socket to watch. */
  private WriteWatcher watcher;

  // The labels of the first sends that are yet to be written, and of the latest such resend. Either
  // kind is written in order, but the two can pass each other.
  private final Deque<String> unwritten = new ArrayDeque<>();
  private String unwrittenResend;

  ThrottledSession(SessionID id, Throttle throttle) {
    this.id = id;
    this.throttle = Objects.requireNonNull(throttle, "throttle");
    heartbeats = new Heartbeats(id);
  }

  /** An application can set PossDupFlag on a new message, which must not pass every limit. */
  boolean isResend(quickfix.Message message) {
    return field(message.getHeader(), POSS_DUP_FLAG).equals("Y")
        && Long.parseLong(field(message.getHeader(), MSG_SEQ_NUM))
            < Session.lookupSession(id).getExpectedSenderNum();
  }

  private static String field(FieldMap fields, int tag) {
    return fields.getOptionalString(tag).orElse("");
  }

  synchronized <R> R with(Function<Throttle, R> use) {
    return use.apply(throttle);
  }

  /** Decides an application message. */
  boolean admit(quickfix.Message message, Mark mark) {
    Session session = Session.lookupSession(id);
    boolean isResend = isResend(message);
    boolean isAdmitted = false;
    try {
      // While logged off, QuickFIX/J would store the message. It would write it only if the venue
      // asked for a resend, in one burst with all the others. In onLogout it still says logged on.
      boolean isOnline = session.isLoggedOn() && session.hasResponder();
      isAdmitted = (isResend || isOnline) && decide(message, mark.flags, isResend);
    } finally {
      heartbeats.note(isAdmitted);
    }
    if (!isAdmitted && isResend) {
      String number = field(message.getHeader(), MSG_SEQ_NUM);
      session.getLog().onEvent("The throttle withheld the resend of message " + number);
    }
    return isAdmitted;
  }

  void noteUnsent() {
    heartbeats.note(false);
  }

  void countAdmin(quickfix.Message message) {
    if (field(message.getHeader(), MSG_TYPE).equals("A")) {
      watch(WriteWatcher.attach(Session.lookupSession(id), this));
      heartbeats.setInterval(Integer.parseInt(message.getOptionalString(HEART_BT_INT).orElse("0")));
    }
    heartbeats.note(true);
    decide(message, 0, isResend(message));
  }

  private synchronized void watch(WriteWatcher connection) {
    bookNow();
    watcher = connection;
  }

  private synchronized boolean decide(quickfix.Message message, int marks, boolean isResend) {
    String msgType = field(message.getHeader(), MSG_TYPE);
    String label = WriteWatcher.label(msgType, field(message.getHeader(), MSG_SEQ_NUM));
    // A number comes again if its message was dropped after the hook, as when the store failed.
    if (!isResend && label.equals(unwritten.peekLast())) {
      unwritten.removeLast();
      bookIfWritten();
    }
    long type = Message.of(msgType).type;
    int flags = isResend ? marks | Native.RESEND : marks;
    ToIntBiFunction<Long, byte[]> ask = (own, bytes) -> Native.hookAdmit(own, type, flags, bytes);
    int status;
    while ((status = withBytesIfNeeded(message::toString, ask)) == Native.RESEND_LATER) {
      waitForRoom();
    }
    if (status != Native.OK) {
      return false;
    }
    if (watcher == null || !watcher.isConnected()) {
      bookNow();
      return true;
    }
    // An open batch keeps the message from being booked before its write.
    throttle.handle.run(Native::beginBatch);
    if (!isResend) {
      unwritten.addLast(label);
    } else if (unwrittenResend == null || !message.isAdmin()) {
      // A gap fill is decided after the resend that follows it, and is written before that.
      unwrittenResend = label;
    }
    return true;
  }

  /** It lets go of the lock, so that the resends before this one can be written and booked. */
  private void waitForRoom() {
    try {
      TimeUnit.NANOSECONDS.timedWait(this, throttle.handle.get(Native::hookWait));
    } catch (InterruptedException stopped) {
      // Each further wait ends at once, until the replay has used up its time.
      Thread.currentThread().interrupt();
    }
  }

  synchronized void written(String label) {
    if (label.equals(unwrittenResend)) {
      unwrittenResend = null;
      bookIfWritten();
    } else if (unwritten.contains(label)) {
      // Any that are before it were dropped.
      while (!unwritten.removeFirst().equals(label)) {}
      bookIfWritten();
    }
  }

  private void bookIfWritten() {
    if (unwritten.isEmpty() && unwrittenResend == null) {
      throttle.book();
    }
  }

  /** What has not been written by now never will be. */
  synchronized void socketClosed(WriteWatcher connection) {
    if (watcher == connection) {
      watch(null);
    }
  }

  private void bookNow() {
    unwritten.clear();
    unwrittenResend = null;
    throttle.book();
  }

  synchronized void received(quickfix.Message reply) {
    withBytesIfNeeded(
        () -> Objects.requireNonNullElseGet(reply.toRawString(), reply::toString),
        Native::hookReceived);
  }

  private int withBytesIfNeeded(Supplier<String> encode, ToIntBiFunction<Long, byte[]> call) {
    return throttle.handle.get(
        own -> {
          int status = call.applyAsInt(own, null);
          return status != Native.NEEDS_BYTES
              ? status
              : call.applyAsInt(own, encode.get().getBytes(CharsetSupport.getCharsetInstance()));
        });
  }

  synchronized void disconnected() {
    throttle.disconnected();
  }

  synchronized void close() {
    if (watcher != null) {
      watch(null);
    }
    throttle.close();
  }
}
