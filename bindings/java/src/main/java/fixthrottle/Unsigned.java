package fixthrottle;

import java.time.Duration;
import java.util.concurrent.TimeUnit;

/** Checks the numbers that the native library takes as unsigned. */
final class Unsigned {
  private Unsigned() {}

  static long of(long number, String name) {
    if (number < 0) {
      throw new IllegalArgumentException(name + " is negative: " + number);
    }
    return number;
  }

  /** A time of over 292 years counts as that. */
  static long nanos(Duration time, String name) {
    return of(TimeUnit.NANOSECONDS.convert(time), name);
  }
}
