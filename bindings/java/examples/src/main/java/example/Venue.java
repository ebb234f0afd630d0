package example;

import quickfix.ApplicationAdapter;
import quickfix.DefaultMessageFactory;
import quickfix.FieldNotFound;
import quickfix.FileLogFactory;
import quickfix.MemoryStoreFactory;
import quickfix.Message;
import quickfix.Session;
import quickfix.SessionID;
import quickfix.SessionSettings;
import quickfix.SocketAcceptor;
import quickfix.field.BeginSeqNo;
import quickfix.field.EndSeqNo;
import quickfix.field.TestReqID;
import quickfix.fix44.ResendRequest;
import quickfix.fix44.TestRequest;

/** A venue that logs one session, and tests it while its throttle is spent and in a halt. */
public final class Venue extends ApplicationAdapter {
  private Venue() {}

  /** Takes QuickFIX/J's settings. */
  public static void main(String[] args) throws Exception {
    SessionSettings settings = new SessionSettings(args[0]);
    settings.setString("SocketAcceptAddress", "127.0.0.1");
    settings.setBool("FileIncludeTimeStampForMessages", true);
    settings.setBool("FileIncludeMilliseconds", true);
    SocketAcceptor acceptor =
        new SocketAcceptor(
            new Venue(),
            new MemoryStoreFactory(),
            settings,
            new FileLogFactory(settings),
            new DefaultMessageFactory());
    acceptor.start();
    try {
      Session session = acceptor.getManagedSessions().get(0);
      awaitLoggedOn(session, true);
      Thread.sleep(500);
      session.send(new TestRequest(new TestReqID("spent")));
      Thread.sleep(5500);
      askForEverything(session);
      awaitLoggedOn(session, false);
    } finally {
      acceptor.stop();
    }
  }

  static void awaitLoggedOn(Session session, boolean wanted) throws InterruptedException {
    for (int waited = 0; session.isLoggedOn() != wanted; waited++) {
      if (waited == 3000) {
        throw new IllegalStateException("no " + (wanted ? "logon" : "logout") + " within 30 s");
      }
      Thread.sleep(10);
    }
  }

  private static void askForEverything(Session session) {
    session.send(new ResendRequest(new BeginSeqNo(1), new EndSeqNo(0)));
  }

  /** The client's one application message in its halt is a status request. */
  @Override
  public void fromApp(Message message, SessionID id) throws FieldNotFound {
    if (message.getHeader().getString(35).equals("H")) {
      askForEverything(Session.lookupSession(id));
    }
  }
}
