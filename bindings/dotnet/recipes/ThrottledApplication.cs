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
    private int _sending;

    /// <summary>Marks a message, such as a closing order. Resends come here too, so go by its own fields.</summary>
    public Func<Message, Mark> MarkOf { get; init; } = _ => Mark.None;

    /// <summary>Told of each stored message that a halt keeps from being sent again. The venue gets a gap fill.</summary>
    public Action<Message> OnWithheld { get; init; } = _ => { };

    /// <summary>Returns false if the message is refused. Unlike the session's own calls, it books after the write.</summary>
    public bool Send(Message message, SessionID id)
    {
        lock (_lock)
        {
            _sending++;
        }
        try
        {
            return Session.SendToTarget(message, id);
        }
        finally
        {
            lock (_lock)
            {
                _sending--;
                BookIfWritten();
            }
        }
    }

    public void ToApp(Message message, SessionID sessionID)
    {
        bool isAdmitted = false;
        try
        {
            application.ToApp(message, sessionID);
            // While logged off, QuickFIX/n would store the message, and write it in a burst if the venue asked.
            isAdmitted = (IsResend(message) || Session.LookupSession(sessionID)!.IsLoggedOn) && Admit(message, MarkOf(message));
            if (!isAdmitted && IsResend(message))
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
        Admit(message, Mark.None);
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

    private static bool IsResend(Message message) =>
        message.Header.IsSetField(Tags.PossDupFlag) && message.Header.GetBoolean(Tags.PossDupFlag);

    private static byte[] Encode(Message message) => CharEncoding.GetBytes(message.ConstructString());

    private bool Admit(Message message, Mark mark)
    {
        lock (_lock)
        {
            if (!throttle.ApproveInHook(message.Header.GetString(Tags.MsgType), IsResend(message), mark, () => Encode(message)))
            {
                return false;
            }
            _lastSentMs = Environment.TickCount64;
            BookIfWritten();
            return true;
        }
    }

    private void BookIfWritten()
    {
        if (_sending == 0)
        {
            throttle.Book();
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
