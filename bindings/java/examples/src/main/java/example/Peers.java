package example;

import com.google.common.util.concurrent.RateLimiter;
import fixthrottle.Config;
import fixthrottle.Message;
import fixthrottle.Throttle;
import io.github.bucket4j.Bucket;
import io.github.resilience4j.ratelimiter.RateLimiterConfig;
import java.time.Duration;
import org.openjdk.jmh.annotations.Benchmark;

/**
 * Times a verdict beside other limiters, each with its default settings and a rate that is never
 * reached.
 */
public class Peers extends Timed {
  private static final int RATE = 1_000_000_000;

  private final Throttle throttle = new Throttle(Config.parse(WIDE + " }]"));
  private final Bucket bucket4j =
      Bucket.builder()
          .addLimit(limit -> limit.capacity(RATE).refillGreedy(RATE, Duration.ofSeconds(1)))
          .build();
  private final io.github.resilience4j.ratelimiter.RateLimiter resilience4j =
      io.github.resilience4j.ratelimiter.RateLimiter.of(
          "a",
          RateLimiterConfig.custom()
              .limitForPeriod(RATE)
              .limitRefreshPeriod(Duration.ofSeconds(1))
              .timeoutDuration(Duration.ZERO)
              .build());
  private final RateLimiter guava = RateLimiter.create(100.0 * RATE);

  private Message order = Message.NEW_ORDER;
  private int approved;

  /** Includes one booking in 256. */
  @Benchmark
  public void verdict() {
    expect(throttle.approve(order));
    if ((++approved & 255) == 0) {
      throttle.book();
    }
  }

  /** Makes two calls, and so enters the throttle twice. */
  @Benchmark
  public void verdictAndBooking() {
    expect(throttle.approve(order));
    throttle.book();
  }

  /** Enters the throttle once for both. */
  @Benchmark
  public void send() {
    expect(throttle.send(order, () -> approved++));
  }

  /** Is lock-free, on a clock of milliseconds. */
  @Benchmark
  public void bucket4j() {
    expect(bucket4j.tryConsume(1));
  }

  /** Is lock-free, with a fixed window. */
  @Benchmark
  public void resilience4j() {
    expect(resilience4j.acquirePermission());
  }

  /** Takes a lock. */
  @Benchmark
  public void guava() {
    expect(guava.tryAcquire());
  }
}
