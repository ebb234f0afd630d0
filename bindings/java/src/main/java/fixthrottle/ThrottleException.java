package fixthrottle;

/** A config, a ledger or a snapshot cannot be used. The message says why. */
public final class ThrottleException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  /** The native library throws it. */
  ThrottleException(String message) {
    super(message);
  }
}
