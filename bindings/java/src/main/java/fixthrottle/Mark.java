package fixthrottle;

/** What you know of a message that its MsgType and its bytes do not say. It costs the same. */
public enum Mark {
  /** Nothing more. */
  NONE(0),
  /** It reduces risk, as a closing order does. It may use a reserve, and passes a halt. */
  REDUCES_RISK(Native.REDUCES_RISK),
  /** It cancels all orders, whatever its MsgType. It may use a reserve, and passes a halt. */
  MASS_CANCEL(Native.MASS_CANCEL);

  final int flags;

  Mark(int flags) {
    this.flags = flags;
  }
}
