package example;

import fixthrottle.Cause;
import fixthrottle.Config;
import fixthrottle.Ledger;
import fixthrottle.Message;
import fixthrottle.Throttle;
import java.nio.file.Path;

/** Sends orders as one session of an account until its limit is spent, and prints how many. */
public final class Spend {
  private Spend() {}

  /** Takes a config file, a ledger and the session's name. */
  public static void main(String[] args) throws InterruptedException {
    try (Ledger ledger = Ledger.open(Path.of(args[1]));
        Throttle throttle = ledger.throttle(args[2], Config.load(Path.of(args[0])))) {
      int sent = 0;
      while (true) {
        if (throttle.approve(Message.NEW_ORDER)) {
          sent++; // Write the order here.
          throttle.book();
        } else if (throttle.refusalCause() == Cause.LIMIT) {
          break;
        }
        Thread.sleep(1);
      }
      System.out.println(sent);
    }
  }
}
