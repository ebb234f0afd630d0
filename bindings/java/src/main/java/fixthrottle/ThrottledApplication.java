package fixthrottle;

import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import quickfix.Application;
import quickfix.ApplicationExtended;
import quickfix.DoNotSend;
import quickfix.FieldNotFound;
import quickfix.IncorrectDataFormat;
import quickfix.IncorrectTagValue;
import quickfix.LogUtil;
import quickfix.RejectLogon;
import quickfix.SessionID;
import quickfix.UnsupportedMessageType;

/**
 * Your QuickFIX/J application, with a throttle for each of its sessions.
 *
 * <pre>{@code
 * var throttled = new ThrottledApplication(application, ledger, Config.preset("deribit"));
 * var initiator = new SocketInitiator(throttled, stores, settings, logs, messages);
 * }</pre>
 *
 * <p>A send that is refused returns false, and spends no sequence number. So does any send while
 * logged off. Your own {@code toApp} runs before the verdict, so it also sees refused messages.
 */
public final class ThrottledApplication implements ApplicationExtended, AutoCloseable {
  private static final ThrottleAware UNAWARE = new ThrottleAware() {};

  private final Application application;
  private final ThrottleAware aware;
  private final Function<SessionID, Throttle> open;
  private final Map<SessionID, ThrottledSession> sessions = new ConcurrentHashMap<>();

  /**
   * Opens each session's throttle from the ledger, under the session's ID, when QuickFIX/J creates
   * the session. Keep the ledger open until then.
   */
  public ThrottledApplication(Application application, Ledger ledger, Config config) {
    this(application, id -> ledger.throttle(id.toString(), config));
    Objects.requireNonNull(ledger, "ledger");
    Objects.requireNonNull(config, "config");
  }

  /** Takes each session's throttle from {@code open}, which can choose its name and its config. */
  public ThrottledApplication(Application application, Function<SessionID, Throttle> open) {
    this.application = Objects.requireNonNull(application, "application");
    this.open = Objects.requireNonNull(open, "open");
    aware = application instanceof ThrottleAware own ? own : UNAWARE;
  }

  /**
   * Calls {@code use} with a session's throttle, while no hook can. It serves to take a kill switch
   * or a monitor, say, or to pause. It must not call QuickFIX/J, or keep the throttle.
   */
  public <R> R with(SessionID id, Function<Throttle, R> use) {
    return session(id).with(use);
  }

  private ThrottledSession session(SessionID id) {
    ThrottledSession session = sessions.get(id);
    if (session == null) {
      throw new IllegalArgumentException("QuickFIX/J has created no session " + id);
    }
    return session;
  }

  @Override
  public void onCreate(SessionID id) {
    sessions.computeIfAbsent(id, key -> new ThrottledSession(id, open.apply(id)));
    application.onCreate(id);
  }

  @Override
  public void toApp(quickfix.Message message, SessionID id) throws DoNotSend {
    // QuickFIX/J sends the message after any exception but DoNotSend, so none may skip the verdict.
    Mark mark = Mark.NONE;
    try {
      application.toApp(message, id);
      mark = Objects.requireNonNull(aware.markOf(message, id), "mark");
    } catch (DoNotSend unsent) {
      quietly(id, () -> session(id).noteUnsent());
      throw unsent;
    } catch (Throwable error) {
      LogUtil.logThrowable(id, "Application exception in toApp()", error);
    }
    try {
      if (session(id).admit(message, mark)) {
        return;
      }
      if (session(id).isResend(message)) {
        aware.onWithheld(message, id);
      }
    } catch (Throwable error) {
      LogUtil.logThrowable(id, "The throttle kept a message back", error);
    }
    throw new DoNotSend();
  }

  @Override
  public void toAdmin(quickfix.Message message, SessionID id) {
    try {
      application.toAdmin(message, id);
    } finally {
      quietly(id, () -> session(id).countAdmin(message));
    }
  }

  @Override
  public void fromAdmin(quickfix.Message message, SessionID id)
      throws FieldNotFound, IncorrectDataFormat, IncorrectTagValue, RejectLogon {
    quietly(id, () -> session(id).received(message));
    application.fromAdmin(message, id);
  }

  @Override
  public void fromApp(quickfix.Message message, SessionID id)
      throws FieldNotFound, IncorrectDataFormat, IncorrectTagValue, UnsupportedMessageType {
    quietly(id, () -> session(id).received(message));
    application.fromApp(message, id);
  }

  @Override
  public void onLogon(SessionID id) {
    application.onLogon(id);
  }

  @Override
  public void onLogout(SessionID id) {
    quietly(id, () -> session(id).disconnected());
    application.onLogout(id);
  }

  @Override
  public boolean canLogon(SessionID id) {
    return !(application instanceof ApplicationExtended extended) || extended.canLogon(id);
  }

  @Override
  public void onBeforeSessionReset(SessionID id) {
    if (application instanceof ApplicationExtended extended) {
      extended.onBeforeSessionReset(id);
    }
  }

  /** A throttle that has been closed must not keep a fill or a logout from the application. */
  private static void quietly(SessionID id, Runnable call) {
    try {
      call.run();
    } catch (RuntimeException error) {
      LogUtil.logThrowable(id, "The throttle could not be told of a message", error);
    }
  }

  /** Closes the throttles, after which no application message leaves. Stop the engine first. */
  @Override
  public void close() {
    sessions.values().forEach(ThrottledSession::close);
  }
}
