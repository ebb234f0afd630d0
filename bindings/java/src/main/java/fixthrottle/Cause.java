package fixthrottle;

/** Why a message was refused. */
public enum Cause {
  /** A limit has no room. */
  LIMIT,
  /** A {@linkplain Throttle#pause pause} is in force. */
  PAUSED,
  /** The kill switch is on, or an operator has halted the session. */
  HALTED;

  private static final Cause[] ALL = values();

  /** They are in the order of the native statuses, which start at 1. */
  static Cause of(int status) {
    return ALL[status - 1];
  }
}
