package example;

import fixthrottle.Config;
import fixthrottle.Ledger;
import fixthrottle.Throttle;
import fixthrottle.ThrottledApplication;
import java.nio.file.Path;
import quickfix.ApplicationAdapter;
import quickfix.DefaultMessageFactory;
import quickfix.MemoryStoreFactory;
import quickfix.Message;
import quickfix.SLF4JLogFactory;
import quickfix.Session;
import quickfix.SessionID;
import quickfix.SessionNotFound;
import quickfix.SessionSettings;
import quickfix.SocketInitiator;

/** Floods a venue with orders through QuickFIX/J, and then halts. */
public final class Flood {
  private Flood() {}

  /** It tries its first orders while the Logon is still on its way out. */
  private static final class Trader extends ApplicationAdapter {
    @Override
    public void toAdmin(Message message, SessionID id) {
      if (!Session.lookupSession(id).isLoggedOn()) {
        tryInVain(id);
      }
    }
  }

  /** Takes QuickFIX/J's settings, the throttle's config and a ledger. */
  public static void main(String[] args) throws Exception {
    SessionSettings settings = new SessionSettings(args[0]);
    SessionID id = settings.sectionIterator().next();
    try (Ledger ledger = Ledger.open(Path.of(args[2]));
        ThrottledApplication throttled =
            new ThrottledApplication(new Trader(), ledger, Config.load(Path.of(args[1])))) {
      SocketInitiator initiator =
          new SocketInitiator(
              throttled,
              new MemoryStoreFactory(),
              settings,
              new SLF4JLogFactory(settings),
              new DefaultMessageFactory());
      initiator.start();
      try {
        Venue.awaitLoggedOn(Session.lookupSession(id), true);
        flood(id);

        // The limit has room again before the orders are tried. The venue answers the status
        // request by asking for everything again.
        throttled.with(id, Throttle::killSwitch).halt();
        Thread.sleep(3000);
        tryInVain(id);
        send(id, "H", 0);
        Thread.sleep(1000);
      } finally {
        initiator.stop();
      }
    }
  }

  private static void flood(SessionID id) throws InterruptedException {
    int sent = 0;
    int refused = 0;
    int number = 0;
    for (long start = System.nanoTime(); System.nanoTime() - start < 8_000_000_000L; ) {
      if (send(id, "D", ++number)) {
        sent++;
        continue;
      }
      // The limit has just run out for orders. The reserve still takes cancels, so spend it too.
      for (boolean hasRoom = ++refused == 1; hasRoom; ) {
        hasRoom = send(id, "F", ++number);
      }
      Thread.sleep(1);
    }
    System.out.println(sent + " orders sent, " + refused + " refused");
  }

  /** Tries orders that must never reach the venue, now or as resends. */
  private static void tryInVain(SessionID id) {
    for (int number = 1_000_000; number < 1_000_020; number++) {
      send(id, "D", number);
    }
  }

  /** Takes QuickFIX/J's three send calls in turn, by order number. */
  private static boolean send(SessionID id, String type, int number) {
    Message message = new Message();
    message.getHeader().setString(8, id.getBeginString());
    message.getHeader().setString(35, type);
    message.setInt(11, number);
    message.setString(55, "ACME");
    try {
      return switch (number % 3) {
        case 0 -> Session.sendToTarget(message, id);
        case 1 -> Session.sendToTarget(message, id.getSenderCompID(), id.getTargetCompID());
        default -> Session.lookupSession(id).send(message);
      };
    } catch (SessionNotFound error) {
      throw new IllegalStateException(error);
    }
  }
}
