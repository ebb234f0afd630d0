package fixthrottle;

import java.lang.reflect.Method;
import org.apache.mina.core.filterchain.IoFilterAdapter;
import org.apache.mina.core.session.IoSession;
import org.apache.mina.core.write.WriteRequest;
import quickfix.MessageUtils;
import quickfix.Session;
import quickfix.mina.IoSessionResponder;

/**
 * Tells a session's throttle when each message has been written to the socket.
 *
 * <p>QuickFIX/J has no hook after the write. It queues the message for another thread, and a pause
 * of the collector or a slow store can hold it up for longer than any margin.
 */
final class WriteWatcher extends IoFilterAdapter {
  private static final String NAME = "fix-throttle";

  private final IoSession socket;
  private final ThrottledSession session;

  private WriteWatcher(IoSession socket, ThrottledSession session) {
    this.socket = socket;
    this.session = session;
  }

  /** Watches the engine's present connection. Returns null if that is not one of MINA's. */
  static WriteWatcher attach(Session engine, ThrottledSession session) {
    if (!(engine.getResponder() instanceof IoSessionResponder responder)) {
      return null;
    }
    IoSession socket;
    try {
      // QuickFIX/J 2 and 3 have this method, but do not make it public.
      Method getIoSession = IoSessionResponder.class.getDeclaredMethod("getIoSession");
      getIoSession.setAccessible(true);
      socket = (IoSession) getIoSession.invoke(responder);
    } catch (ReflectiveOperationException error) {
      throw new IllegalStateException("this version of QuickFIX/J is not supported", error);
    }
    // A Logon that resets the sequence numbers can come again on the same connection.
    if (!socket.getFilterChain().contains(NAME)) {
      socket.getFilterChain().addLast(NAME, new WriteWatcher(socket, session));
    }
    return (WriteWatcher) socket.getFilterChain().get(NAME);
  }

  /** Returns what a message is known by. A Logon's number can be reset after its hook. */
  static String label(String msgType, String number) {
    return "A".equals(msgType) ? msgType : String.valueOf(number);
  }

  boolean isConnected() {
    return socket.isConnected();
  }

  @Override
  public void messageSent(NextFilter next, IoSession own, WriteRequest request) {
    if (request.getOriginalMessage() instanceof String text) {
      session.written(
          label(MessageUtils.getStringField(text, 35), MessageUtils.getStringField(text, 34)));
    }
    next.messageSent(own, request);
  }

  @Override
  public void sessionClosed(NextFilter next, IoSession own) {
    session.socketClosed(this);
    next.sessionClosed(own);
  }
}
