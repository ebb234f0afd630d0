package fixthrottle;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** Reads a throttle's counters. Any threads may use it at once, and the owner never waits. */
public final class Monitor {
  private final Handle handle;

  Monitor(long address) {
    handle = new Handle("monitor", address, Native::monitorFree);
  }

  /** Returns the counters and the limits as they are now. */
  public Reading read() {
    long reading = handle.getShared(Native::readingNew);
    try {
      // The fields of FtCounters, in order.
      long[] field = new long[Native.COUNTERS_FIELDS];
      Native.readingCounters(reading, field);
      List<Reading.LimitUse> limits = new ArrayList<>();
      for (int index = 0; index < field[17]; index++) {
        limits.add(limit(reading, index));
      }
      return new Reading(
          field[0],
          field[1],
          field[2],
          field[3],
          field[4],
          field[5],
          field[6] != 0,
          field[7] != 0,
          Duration.ofNanos(field[8] < 0 ? Long.MAX_VALUE : field[8]),
          field[9] != 0,
          field[10] != 0,
          new Reading.OutboxUse(
              field[11], Duration.ofNanos(field[12]), field[13], field[14], field[15], field[16]),
          List.copyOf(limits));
    } finally {
      Native.readingFree(reading);
    }
  }

  private static Reading.LimitUse limit(long reading, int index) {
    // The fields of FtLimitUse, in order.
    long[] field = new long[Native.LIMIT_FIELDS];
    String name = Native.readingLimit(reading, index, field);
    return new Reading.LimitUse(
        name,
        field[0],
        field[1],
        field[2],
        field[3],
        field[4],
        field[5],
        field[6] != 0,
        field[7] != 0,
        field[8],
        field[9],
        field[10] != 0);
  }
}
