package fixthrottle;

import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import quickfix.Application;
import quickfix.ApplicationAdapter;
import quickfix.ConfigError;
import quickfix.DefaultMessageFactory;
import quickfix.Log;
import quickfix.MemoryStore;
import quickfix.MemoryStoreFactory;
import quickfix.MessageStore;
import quickfix.MessageUtils;
import quickfix.Session;
import quickfix.SessionID;
import quickfix.SessionSettings;
import quickfix.SocketAcceptor;
import quickfix.SocketInitiator;

/** A real QuickFIX/J client and venue on loopback. */
final class Connection implements AutoCloseable {
  static final SessionID CLIENT = new SessionID("FIX.4.4:CLIENT->VENUE");
  static final SessionID VENUE = new SessionID("FIX.4.4:VENUE->CLIENT");

  final SocketInitiator initiator;

  /** While it is set, the client's message store fails. */
  volatile boolean isDiskFull;

  private final SocketAcceptor acceptor;
  private final BlockingQueue<String> arrived = new LinkedBlockingQueue<>();

  /** Starts the venue. The client is ready to be started. */
  Connection(Application client, int heartBtInt) throws ConfigError {
    SessionSettings venue = settings(VENUE, "acceptor");
    venue.setString(VENUE, "SocketAcceptAddress", "127.0.0.1");
    venue.setLong(VENUE, "SocketAcceptPort", 0);
    acceptor =
        new SocketAcceptor(
            new ApplicationAdapter(),
            new MemoryStoreFactory(),
            venue,
            id -> new Wire(arrived),
            new DefaultMessageFactory());
    acceptor.start();

    SessionSettings own = settings(CLIENT, "initiator");
    own.setString(CLIENT, "SocketConnectHost", "127.0.0.1");
    InetSocketAddress address =
        (InetSocketAddress) acceptor.getEndpoints().iterator().next().getLocalAddress();
    own.setLong(CLIENT, "SocketConnectPort", address.getPort());
    own.setLong(CLIENT, "HeartBtInt", heartBtInt);
    own.setLong(CLIENT, "ReconnectInterval", 1);
    initiator =
        new SocketInitiator(
            client,
            this::store,
            own,
            id -> new Wire(new LinkedBlockingQueue<>()),
            new DefaultMessageFactory());
  }

  private MessageStore store(SessionID id) {
    try {
      return new MemoryStore(id) {
        @Override
        public boolean set(int number, String message) throws IOException {
          if (isDiskFull) {
            throw new IOException("the disk is full");
          }
          return super.set(number, message);
        }
      };
    } catch (IOException error) {
      throw new IllegalStateException(error);
    }
  }

  private static SessionSettings settings(SessionID id, String type) {
    SessionSettings settings = new SessionSettings();
    settings.setString(id, "ConnectionType", type);
    settings.setBool(id, "NonStopSession", true);
    settings.setBool(id, "UseDataDictionary", false);
    // A slow machine must not draw a TestRequest or a disconnect.
    settings.setDouble(id, "TestRequestDelayMultiplier", 1);
    settings.setBool(id, "DisableHeartBeatCheck", true);
    return settings;
  }

  static void await(BooleanSupplier condition) throws InterruptedException {
    for (int waited = 0; !condition.getAsBoolean(); waited++) {
      assertTrue(waited < 6000, "nothing happened in 30 s");
      Thread.sleep(5);
    }
  }

  /** Sends a message of this type from one side. Each field is written as {@code tag=value}. */
  static boolean send(SessionID from, String type, String... fields) {
    quickfix.Message message = new quickfix.Message();
    message.getHeader().setString(35, type);
    for (String field : fields) {
      message.setString(Integer.parseInt(field.split("=")[0]), field.split("=")[1]);
    }
    return Session.lookupSession(from).send(message);
  }

  /** Returns the client's next message, as it was on the wire. */
  String next() throws InterruptedException {
    String message = arrived.poll(30, TimeUnit.SECONDS);
    assertNotNull(message, "no message in 30 s");
    return message;
  }

  /** Returns the MsgTypes that have arrived since the last call. A TestRequest marks the end. */
  String arrivals() throws InterruptedException {
    assertTrue(send(VENUE, "1", "112=end"));
    StringBuilder types = new StringBuilder();
    for (String message = next(); !message.contains("112=end"); message = next()) {
      types.append(MessageUtils.getStringField(message, 35)).append(' ');
    }
    return types.toString().trim();
  }

  @Override
  public void close() {
    initiator.stop(true);
    acceptor.stop(true);
  }

  private record Wire(BlockingQueue<String> incoming) implements Log {
    @Override
    public void onIncoming(String message) {
      incoming.add(message);
    }

    @Override
    public void onOutgoing(String message) {}

    @Override
    public void onEvent(String text) {}

    @Override
    public void onErrorEvent(String text) {}

    @Override
    public void clear() {}
  }
}
