// A throttle for one QuickFIX/n session, to copy into your project. Give it to the engine in place of your application,
// and send through its Send.
using FixThrottle;
using QuickFix;
using QuickFix.Fields;
using Message = QuickFix.Message;

public sealed class ThrottledApplication(IApplication application, Throttle throttle) : IApplication, IDisposable
{
    // The hooks run on several threads. This lock is never held while the session is called, so it cannot deadlock
    // with the session's own.
    private readonly Lock _lock = new();
    private Timer? _heartbeats;
    private long _lastSentMs = Environment.TickCount64;
    private bool _wasLastRefused;
    // Whether this thread is in Send, and the thread whose message was admitted last.
    [ThreadStatic] private static bool s_isSending;
    private Thread? _lastAdmitter;

    /// <summary>Marks a message, such as a closing order. Resends come here too, so go by its own fields.</summary>
    public Func<Message, Mark> MarkOf { get; init; } = _ => Mark.None;

    /// <summary>Told of each stored message that a halt keeps from being sent again. The venue gets a gap fill.</summary>
    public Action<Message> OnWithheld { get; init; } = _ => { };

    /// <summary>Returns false if the message is refused. Unlike the session's own calls, it books after the write.</summary>
    public bool Send(Message message, SessionID id)
    {
        s_isSending = true;
        try
        {
            return Session.SendToTarget(message, id);
        }
        finally
        {
            s_isSending = false;
            lock (_lock)
            {
                if (_lastAdmitter == Thread.CurrentThread)
                {
                    throttle.Book();
                }
            }
        }
    }

    public void ToApp(Message message, SessionID sessionID)
    {
        // An application can set PossDupFlag on a new message, which must not pass every limit.
        Session session = Session.LookupSession(sessionID)!;
        bool isResend = HasPossDupFlag(message) && message.Header.GetULong(Tags.MsgSeqNum) < session.NextSenderMsgSeqNum;
        bool isAdmitted = false;
        try
        {
            application.ToApp(message, sessionID);
            // While logged off, QuickFIX/n would store the message, and write it in a burst if the venue asked.
            isAdmitted = (isResend || (session.IsLoggedOn && session.HasResponder)) && Admit(message, isResend, MarkOf(message));
            if (!isAdmitted && isResend)
            {
                OnWithheld(message);
            }
        }
        finally
        {
            Volatile.Write(ref _wasLastRefused, !isAdmitted);
        }
        if (!isAdmitted)
        {
            throw new DoNotSend();
        }
    }

    public void ToAdmin(Message message, SessionID sessionID)
    {
        application.ToAdmin(message, sessionID);
        Admit(message, HasPossDupFlag(message), Mark.None);
        Volatile.Write(ref _wasLastRefused, false);
    }

    public void FromApp(Message message, SessionID sessionID)
    {
        Received(message);
        application.FromApp(message, sessionID);
    }

    public void FromAdmin(Message message, SessionID sessionID)
    {
        Received(message);
        application.FromAdmin(message, sessionID);
    }

    public void OnCreate(SessionID sessionID)
    {
        _heartbeats ??= new(_ => KeepHeartbeatsFlowing(sessionID), null, 0, 50);
        application.OnCreate(sessionID);
    }

    public void OnLogon(SessionID sessionID) => application.OnLogon(sessionID);

    public void OnLogout(SessionID sessionID)
    {
        lock (_lock)
        {
            throttle.Disconnected();
        }
        application.OnLogout(sessionID);
    }

    public void Dispose() => _heartbeats?.Dispose();

    private static bool HasPossDupFlag(Message message) =>
        message.Header.IsSetField(Tags.PossDupFlag) && message.Header.GetBoolean(Tags.PossDupFlag);

    private static byte[] Encode(Message message) => CharEncoding.GetBytes(message.ConstructString());

    private bool Admit(Message message, bool isResend, Mark mark)
    {
        lock (_lock)
        {
            // QuickFIX/n holds its lock from the hook to the write, so earlier messages have been written. Only a
            // replay runs outside that lock. It can book a message that is about to be written, which the margin covers.
            throttle.Book();
            if (!throttle.ApproveInHook(message.Header.GetString(Tags.MsgType), isResend, mark, () => Encode(message)))
            {
                return false;
            }
            _lastSentMs = Environment.TickCount64;
            _lastAdmitter = Thread.CurrentThread;
            if (!s_isSending)
            {
                throttle.Book();
            }
            return true;
        }
    }

    private void Received(Message message)
    {
        lock (_lock)
        {
            throttle.ReceivedInHook(() => Encode(message));
        }
    }

    // QuickFIX/n restarts its heartbeat timer before it calls ToApp, so refusals would silence the session.
    private void KeepHeartbeatsFlowing(SessionID id)
    {
        if (Session.LookupSession(id) is { IsLoggedOn: true, HeartBtInt: > 0 } session
            && Environment.TickCount64 - Volatile.Read(ref _lastSentMs) >= 1000L * session.HeartBtInt
            && Interlocked.Exchange(ref _wasLastRefused, false))
        {
            session.GenerateHeartbeat();
        }
    }
}
