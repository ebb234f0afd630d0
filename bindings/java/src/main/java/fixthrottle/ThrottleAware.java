package fixthrottle;

import quickfix.SessionID;

/** What your QuickFIX/J application may also implement, for a {@link ThrottledApplication}. */
public interface ThrottleAware {
  /**
   * Marks an outbound application message, such as an order that closes a position. Resends come
   * here too, so work it out from the message's own fields.
   */
  default Mark markOf(quickfix.Message message, SessionID session) {
    return Mark.NONE;
  }

  /**
   * Tells of a stored message that a halt keeps from being sent again. The venue gets a gap fill in
   * its place. It runs in the middle of the resend: note the message and return.
   */
  default void onWithheld(quickfix.Message message, SessionID session) {}
}
