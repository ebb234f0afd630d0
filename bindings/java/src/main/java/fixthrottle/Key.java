package fixthrottle;

import java.nio.charset.StandardCharsets;
import java.util.Objects;

/** One value of one tag, such as a symbol, for a limit with {@code per}. Make it once. */
public final class Key {
  /** What a message without the tag has. All such messages share one count. */
  public static final Key NONE = new Key(0, 0);

  final long low;
  final long high;

  private Key(long low, long high) {
    this.low = low;
    this.high = high;
  }

  /** Returns the key for this text in UTF-8, letter case included. */
  public static Key of(int tag, String value) {
    return of(tag, value.getBytes(StandardCharsets.UTF_8));
  }

  /** Returns the key for these bytes, as they are on the wire. */
  public static Key of(int tag, byte[] value) {
    long[] words = new long[2];
    Native.key((int) Unsigned.of(tag, "tag"), Objects.requireNonNull(value, "value"), words);
    return new Key(words[0], words[1]);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Key key && low == key.low && high == key.high;
  }

  @Override
  public int hashCode() {
    return Long.hashCode(31 * low + high);
  }
}
