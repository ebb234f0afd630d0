package example;

import fixthrottle.Batch;
import fixthrottle.Config;
import fixthrottle.Key;
import fixthrottle.Ledger;
import fixthrottle.Mark;
import fixthrottle.Message;
import fixthrottle.Outbox;
import fixthrottle.Throttle;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.Benchmark;

/** Times the other calls of a send loop, each with its booking. */
public class Features extends Timed {
  private final Throttle own = new Throttle(Config.parse(WIDE + " }]"));
  private final Throttle shared =
      Ledger.open(Path.of("/dev/shm/fix-throttle-features"))
          .throttle("shared", Config.parse(WIDE + ", shared = true }]"));
  private final Throttle keyed =
      new Throttle(
          Config.parse("limit = [{ name = 'a', rate = '1000000/s', burst = 1000000, per = 55 }]"));
  private final Throttle spent =
      new Throttle(Config.parse("limit = [{ name = 'a', rate = '1/d', initial = 0 }]"));
  private final Outbox<String> outbox = new Outbox<>(own);
  private final Message[] symbols =
      IntStream.range(0, 1024)
          .mapToObj(n -> Message.NEW_ORDER.withKey(Key.of(55, "SYM" + n)))
          .toArray(Message[]::new);
  private final byte[] order =
      encode(
          "35=D|49=CLIENT|56=VENUE|34=1234|52=20270102-12:00:00.000|11=1234|55=ACME|54=1|38=100|");
  private final byte[] massQuote =
      encode(
          "35=i|117=1|296=1|302=1|295=100|" + "299=1|132=9.5|133=9.6|134=10|135=10|".repeat(100));
  private int next;

  private static byte[] encode(String body) {
    String text = ("8=FIX.4.4|9=" + body.length() + "|" + body).replace('|', '\001');
    return "%s10=%03d\001"
        .formatted(text, text.chars().sum() % 256)
        .getBytes(StandardCharsets.US_ASCII);
  }

  /** Spends a shared limit, on a ledger that stays in /dev/shm. */
  @Benchmark
  public void sharedLimit() {
    expect(shared.send(Message.NEW_ORDER, () -> {}));
  }

  /** Takes 1,024 symbols in turn. */
  @Benchmark
  public void keys() {
    expect(keyed.send(symbols[next++ & 1023], () -> {}));
  }

  /** Repeats a refusal, and so books nothing. */
  @Benchmark
  public void refusal() {
    expect(!spent.approve(Message.NEW_ORDER));
  }

  /** Reads an order from its bytes. */
  @Benchmark
  public void encodedOrder() {
    expect(own.approveFix(order, 0, order.length, Mark.NONE));
    own.book();
  }

  /** Reads a mass quote of 100 entries from its bytes. */
  @Benchmark
  public void encodedMassQuote() {
    expect(own.approveFix(massQuote, 0, massQuote.length, Mark.NONE));
    own.book();
  }

  /** Pushes one order and releases it. */
  @Benchmark
  public void outbox() {
    expect(outbox.push(Message.NEW_ORDER, "order"));
    try (Batch batch = own.batch()) {
      expect(outbox.poll(batch) != null && outbox.outcome() == Outbox.Outcome.RELEASED);
    }
  }
}
