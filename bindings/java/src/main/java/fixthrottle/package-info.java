/**
 * A lock-free, exact outbound throttle for FIX engines.
 *
 * <p>Open a {@link fixthrottle.Throttle} from a {@link fixthrottle.Ledger}, or with QuickFIX/J wrap
 * your application in a {@link fixthrottle.ThrottledApplication}.
 *
 * <p>A refusal is a return value. Bad input throws {@link java.lang.IllegalArgumentException}, or
 * {@link fixthrottle.ThrottleException} for a config, a ledger or a snapshot. Use after close, and
 * two threads at once in an object that is for one, throw {@link java.lang.IllegalStateException}.
 */
package fixthrottle;
