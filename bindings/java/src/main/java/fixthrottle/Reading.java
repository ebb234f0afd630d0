package fixthrottle;

import java.time.Duration;
import java.util.List;

/**
 * A throttle's counters and limits at one moment. On a ledger the counts go on through restarts.
 *
 * @param admitted messages booked
 * @param refusedLimit refusals for want of room in a limit
 * @param refusedPaused refusals during a pause
 * @param refusedHalted refusals during a halt
 * @param clockCorrections how often the processor's counter was found at odds with the system's
 * @param cancelsRefused how many of the refusals were of cancels
 * @param alive whether the throttle is open
 * @param halted whether its kill switch or an operator has halted it
 * @param pausedFor what is left of a pause
 * @param reloadPending whether a config has been handed over that it has yet to apply
 * @param reloadFailed whether the latest reload failed
 * @param outbox its outbox; all zero if it has none
 * @param limits the limits in force, in the config's order
 */
public record Reading(
    long admitted,
    long refusedLimit,
    long refusedPaused,
    long refusedHalted,
    long clockCorrections,
    long cancelsRefused,
    boolean alive,
    boolean halted,
    Duration pausedFor,
    boolean reloadPending,
    boolean reloadFailed,
    OutboxUse outbox,
    List<LimitUse> limits) {

  /**
   * What is in an outbox, and what has come back from it unsent.
   *
   * @param queued messages in it
   * @param oldest how long ago the oldest of them was pushed
   * @param expired messages that expired
   * @param removed messages that were removed
   * @param refused messages that came back refused
   * @param full messages that it had no room for
   */
  public record OutboxUse(
      long queued, Duration oldest, long expired, long removed, long refused, long full) {}

  /**
   * The use of one limit: by all sessions if it is shared, and by its fullest key if it has keys.
   *
   * @param name the limit's name
   * @param inUse units not free now
   * @param size the window's count or the bucket's burst; across hosts, this host's part
   * @param leftForOrders units that orders could take now
   * @param peak the most units in use during the last 60 to 70 seconds
   * @param refused this session's messages that it has refused
   * @param wouldRefuse those that it would have refused, while it was on trial
   * @param shared whether the sessions of a ledger spend it together
   * @param enforced false while it is on trial
   * @param keysInUse with {@code per}, how many keys have units in use
   * @param borrowed with {@code hosts}, the borrowed units that this host can spend now
   * @param lending with {@code hosts}, whether the agent is running and the store lends to it
   */
  public record LimitUse(
      String name,
      long inUse,
      long size,
      long leftForOrders,
      long peak,
      long refused,
      long wouldRefuse,
      boolean shared,
      boolean enforced,
      long keysInUse,
      long borrowed,
      boolean lending) {}
}
