package fixthrottle;

import java.util.Objects;

/**
 * What the throttle needs to know of one outbound message. It is immutable, so make each kind once
 * and keep it.
 */
public final class Message {
  /** NewOrderSingle, 35=D. */
  public static final Message NEW_ORDER = of("D");

  /** OrderCancelReplaceRequest, 35=G. */
  public static final Message REPLACE = of("G");

  /** OrderCancelRequest, 35=F. */
  public static final Message CANCEL = of("F");

  /** OrderMassCancelRequest, 35=q. */
  public static final Message MASS_CANCEL = of("q");

  /** OrderMassActionRequest, 35=CA, with MassActionType(1373)=3. */
  public static final Message MASS_ACTION_CANCEL = of("CA").flagged(Native.MASS_ACTION_CANCEL);

  /** Quote, 35=S. */
  public static final Message QUOTE = of("S");

  /** Heartbeat, 35=0. */
  public static final Message HEARTBEAT = of("0");

  final long type;
  final int weight;
  final int flags;
  final Key first;
  final Key second;
  private final boolean hasKeys;

  private Message(long type, int weight, int flags, Key first, Key second) {
    this.type = type;
    this.weight = weight;
    this.flags = flags;
    this.first = Objects.requireNonNull(first, "key");
    this.second = Objects.requireNonNull(second, "key");
    hasKeys = first != Key.NONE || second != Key.NONE;
  }

  /** Returns a first send of this MsgType, with weight 1. */
  public static Message of(String msgType) {
    long type = Native.msgType(Objects.requireNonNull(msgType, "msgType"));
    if (type == 0) {
      throw new IllegalArgumentException(
          "MsgType(35) must be 1 to 8 printable characters, not \"" + msgType + "\"");
    }
    return new Message(type, 1, 0, Key.NONE, Key.NONE);
  }

  /** Returns the same message at this many times the cost, as for a mass quote's entries. */
  public Message withWeight(int factor) {
    return new Message(type, (int) Unsigned.of(factor, "weight"), flags, first, second);
  }

  /** Returns the same message with this key, in place of any that it has. */
  public Message withKey(Key key) {
    return withKeys(key, Key.NONE);
  }

  /** Returns the same message with keys for two tags, in place of any that it has. */
  public Message withKeys(Key one, Key other) {
    return new Message(type, weight, flags, one, other);
  }

  /** Returns the same message with one more mark. */
  public Message marked(Mark mark) {
    return flagged(mark.flags);
  }

  /** Returns the same message with PossDupFlag(43)=Y, which is counted and never refused. */
  public Message resent() {
    return flagged(Native.RESEND);
  }

  private Message flagged(int more) {
    return new Message(type, weight, flags | more, first, second);
  }

  /** The caller has entered the throttle. */
  boolean admit(long throttle) {
    if (!hasKeys) {
      return QuickCalls.admit(throttle, type, weight, flags) == Native.OK;
    }
    return Native.admitKeyed(
            throttle, type, weight, flags, first.low, first.high, second.low, second.high)
        == Native.OK;
  }
}
