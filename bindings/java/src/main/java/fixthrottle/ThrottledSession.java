package fixthrottle;

import java.util.Objects;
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

  // The MsgSeqNum of the latest first send and of the latest resend, until each is written. Either
  // kind is written in order, but the two can pass each other.
  private String unwrittenFirstSend;
  private String unwrittenResend;

  ThrottledSession(SessionID id, Throttle throttle) {
    this.id = id;
    this.throttle = Objects.requireNonNull(throttle, "throttle");
    heartbeats = new Heartbeats(id);
  }

  static boolean isResend(quickfix.Message message) {
    return field(message.getHeader(), POSS_DUP_FLAG).equals("Y");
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
    boolean isAdmitted = false;
    try {
      // While logged off, QuickFIX/J would store the message. It would write it only if the venue
      // asked for a resend, in one burst with all the others.
      isAdmitted = (isResend(message) || session.isLoggedOn()) && decide(message, mark.flags);
    } finally {
      heartbeats.note(isAdmitted);
    }
    if (!isAdmitted && isResend(message)) {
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
    decide(message, 0);
  }

  private synchronized void watch(WriteWatcher connection) {
    watcher = connection;
    bookNow();
  }

  private synchronized boolean decide(quickfix.Message message, int marks) {
    long type = Message.of(field(message.getHeader(), MSG_TYPE)).type;
    boolean isResend = isResend(message);
    int flags = isResend ? marks | Native.RESEND : marks;
    int status =
        withBytesIfNeeded(
            message::toString, (own, bytes) -> Native.hookAdmit(own, type, flags, bytes));
    if (status != Native.OK) {
      return false;
    }
    if (watcher == null || !watcher.isConnected()) {
      bookNow();
      return true;
    }
    // An open batch keeps the message from being booked before its write.
    throttle.handle.run(Native::beginBatch);
    if (isResend) {
      unwrittenResend = field(message.getHeader(), MSG_SEQ_NUM);
    } else {
      unwrittenFirstSend = field(message.getHeader(), MSG_SEQ_NUM);
    }
    return true;
  }

  synchronized void written(String number) {
    if (number.equals(unwrittenResend)) {
      unwrittenResend = null;
    } else if (number.equals(unwrittenFirstSend)) {
      unwrittenFirstSend = null;
    } else {
      return;
    }
    if (unwrittenFirstSend == null && unwrittenResend == null) {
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
    unwrittenFirstSend = null;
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
