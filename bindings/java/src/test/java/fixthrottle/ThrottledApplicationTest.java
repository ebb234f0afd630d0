package fixthrottle;

import static fixthrottle.Connection.CLIENT;
import static fixthrottle.Connection.VENUE;
import static fixthrottle.Connection.await;
import static fixthrottle.Connection.send;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import org.apache.mina.core.filterchain.IoFilterAdapter;
import org.apache.mina.core.session.IoSession;
import org.apache.mina.core.write.WriteRequest;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import quickfix.ApplicationAdapter;
import quickfix.DoNotSend;
import quickfix.Session;
import quickfix.SessionID;

/** The throttle's time stands still unless a test moves it, so a stall cannot change a result. */
class ThrottledApplicationTest {
  private final ManualClock clock = new ManualClock(0);
  private final StringBuffer withheld = new StringBuffer();
  private final Semaphore logons = new Semaphore(0);
  private ThrottledApplication throttled;
  private Connection connection;
  private volatile boolean resetsAtLogon;

  /** Text(58) tells it what to do with a message. */
  private final class Trader extends ApplicationAdapter implements ThrottleAware {
    @Override
    public void toApp(quickfix.Message message, SessionID id) throws DoNotSend {
      switch (message.getOptionalString(58).orElse("")) {
        case "drop" -> throw new DoNotSend();
        case "bug" -> throw new AssertionError("a bug in the application");
        case "flag" -> message.getHeader().setBoolean(43, true);
        default -> {}
      }
    }

    @Override
    public void onLogon(SessionID id) {
      logons.release();
    }

    @Override
    public void toAdmin(quickfix.Message message, SessionID id) {
      if (resetsAtLogon && message.isSetField(108)) {
        message.setBoolean(141, true);
      }
    }

    @Override
    public void onLogout(SessionID id) {
      send(id, "G");
    }

    @Override
    public Mark markOf(quickfix.Message message, SessionID id) {
      return message.getOptionalString(58).orElse("").equals("close")
          ? Mark.REDUCES_RISK
          : Mark.NONE;
    }

    @Override
    public void onWithheld(quickfix.Message message, SessionID id) {
      withheld.append(message.getHeader().getOptionalString(35).orElseThrow());
    }
  }

  private void prepare(String limit, int heartBtInt) throws Exception {
    Config config = Configs.asWritten("limit = [{ name = 'a', " + limit + " }]");
    throttled = new ThrottledApplication(new Trader(), Ledger.inMemory(clock), config);
    connection = new Connection(throttled, heartBtInt);
  }

  private void logOn() throws Exception {
    connection.initiator.start();
    await(() -> logons.tryAcquire());
    await(Session.lookupSession(VENUE)::isLoggedOn);
    assertEquals("A", connection.arrivals());
  }

  private void connect(String limit) throws Exception {
    prepare(limit, 3600);
    logOn();
  }

  private String resendAll() throws InterruptedException {
    connection.arrivals();
    assertTrue(send(VENUE, "2", "7=1", "16=0"));
    return connection.arrivals();
  }

  private long headroom(Message message) {
    return throttled.with(CLIENT, throttle -> throttle.headroom(message));
  }

  private void awaitBooked(long count) throws InterruptedException {
    Monitor monitor = throttled.with(CLIENT, Throttle::monitor);
    await(() -> monitor.read().admitted() >= count);
  }

  @AfterEach
  void stop() {
    connection.close();
    throttled.close();
  }

  @Test
  void nothingSentWhileLoggedOffIsWrittenLater() throws Exception {
    connect("rate = '9/d', messages = 'order'");
    Session client = Session.lookupSession(CLIENT);
    assertTrue(send(CLIENT, "D"));
    client.logout();
    await(() -> !client.isLoggedOn() && !Session.lookupSession(VENUE).hasResponder());
    int number = client.getExpectedSenderNum();
    assertFalse(send(CLIENT, "D") || send(CLIENT, "F"));
    assertEquals(number, client.getExpectedSenderNum());
    assertEquals(8, headroom(Message.NEW_ORDER));
    client.logon();
    await(() -> logons.tryAcquire());
    assertEquals("4 D 4", resendAll());
  }

  @Test
  void haltsWithholdTheResendsThatTheyWouldRefuseAsFirstSends() throws Exception {
    connect("rate = '9/d'");
    assertTrue(send(CLIENT, "D") && send(CLIENT, "F") && send(CLIENT, "S", "134=5", "135=5"));
    KillSwitch killSwitch = throttled.with(CLIENT, Throttle::killSwitch);
    killSwitch.halt();
    assertTrue(
        send(CLIENT, "S", "134=0", "135=0") && send(CLIENT, "D", "58=close") && !send(CLIENT, "D"));
    assertEquals("4 F 4 S D 4", resendAll());
    assertEquals("DS", withheld.toString());
    killSwitch.resume();
    assertEquals("4 D F S S D 4", resendAll());
    assertFalse(send(CLIENT, "D"));
  }

  @Test
  void replaysWaitForRoom() throws Exception {
    connect("rate = '2/20ms', messages = ['order', 'resend']");
    assertTrue(send(CLIENT, "D") && send(CLIENT, "D"));
    connection.arrivals();
    awaitBooked(5);
    assertTrue(send(VENUE, "2", "7=3", "16=4"));
    Thread.sleep(100);
    assertEquals(5, throttled.with(CLIENT, Throttle::monitor).read().admitted());
    clock.set(20_000_000);
    assertEquals("D D", connection.arrivals());
  }

  @Test
  void noExceptionLetsAnOrderPastTheThrottle() throws Exception {
    connect("rate = '2/d', messages = 'order'");
    assertFalse(send(CLIENT, "D", "58=drop") || send(CLIENT, "E", "73=many"));
    assertTrue(send(CLIENT, "D", "58=bug") && send(CLIENT, "D") && !send(CLIENT, "D", "58=bug"));
    throttled.close();
    assertFalse(send(CLIENT, "S"));
    assertEquals("D D", connection.arrivals());
  }

  @Test
  void newMessagesWithPossDupFlagAreNoResends() throws Exception {
    connect("rate = '2/d', messages = ['order', 'quote']");
    assertTrue(send(CLIENT, "D", "58=flag") && send(CLIENT, "S", "58=flag"));
    assertFalse(send(CLIENT, "D", "58=flag") || send(CLIENT, "S", "58=flag"));
  }

  @Test
  void messagesThatTheStoreDropsDoNotHoldTheLimit() throws Exception {
    connect("rate = '3/s', messages = 'order'");
    awaitBooked(2);
    connection.isDiskFull = true;
    for (int tried = 0; tried < 4; tried++) {
      assertFalse(send(CLIENT, "D"));
    }
    connection.isDiskFull = false;
    clock.set(Configs.SECOND);
    assertEquals(3, headroom(Message.NEW_ORDER));
  }

  @Test
  void logonsThatAreRenumberedAfterTheirHookAreBooked() throws Exception {
    connect("rate = '9/d'");
    resetsAtLogon = true;
    Session.lookupSession(CLIENT).disconnect("a test", false);
    await(() -> logons.tryAcquire());
    awaitBooked(3);
  }

  @Test
  void theFirstReplyFreesWhatItsMessageHolds() throws Exception {
    connect("outstanding = 2, per = 55");
    final Message order = Message.NEW_ORDER.withKey(Key.of(55, "A"));
    assertTrue(send(CLIENT, "D", "11=x", "55=A") && send(CLIENT, "D", "11=y", "55=A"));
    assertTrue(!send(CLIENT, "D", "11=z", "55=A") && send(CLIENT, "D", "11=z", "55=B"));
    assertTrue(send(VENUE, "8", "11=x") && send(VENUE, "8", "11=x"));
    assertEquals("D D D", connection.arrivals());
    assertEquals(1, headroom(order));
    Session.lookupSession(CLIENT).disconnect("a test", false);
    assertEquals(2, headroom(order));
  }

  @Test
  void messagesAreBookedWhenTheyReachTheSocket() throws Exception {
    prepare("rate = '1/s', messages = 'order'", 3600);
    IoFilterAdapter stall =
        new IoFilterAdapter() {
          @Override
          public void filterWrite(NextFilter next, IoSession socket, WriteRequest request) {
            if (request.getOriginalMessage().toString().contains("\00135=D")) {
              clock.set(5 * Configs.SECOND);
            }
            next.filterWrite(socket, request);
          }
        };
    connection.initiator.setIoFilterChainBuilder(chain -> chain.addFirst("stall", stall));
    logOn();
    assertTrue(send(CLIENT, "D"));
    assertEquals("D", connection.arrivals());
    awaitBooked(4);
    clock.set(6 * Configs.SECOND - 1);
    assertFalse(send(CLIENT, "D"));
    clock.set(6 * Configs.SECOND);
    assertTrue(send(CLIENT, "D"));
  }

  @Test
  void refusalsDoNotSilenceHeartbeats() throws Exception {
    prepare("rate = '1/d', messages = 'order', initial = 0", 1);
    connection.initiator.start();
    await(() -> logons.tryAcquire());
    Thread flood =
        new Thread(
            () -> {
              while (!Thread.interrupted() && !send(CLIENT, "D")) {
                LockSupport.parkNanos(1_000_000);
              }
            });
    flood.start();
    try {
      int unprompted = 0;
      for (int arrived = 0; arrived < 8 && unprompted < 2; arrived++) {
        String message = connection.next();
        unprompted += message.contains("\00135=0") && !message.contains("\001112=") ? 1 : 0;
      }
      assertEquals(2, unprompted);
    } finally {
      flood.interrupt();
      flood.join();
    }
  }
}
