// Times the throttle beside TokenBucketRateLimiter, at a rate that is never reached: Peers LEDGER
using System.Diagnostics;
using System.Text;
using System.Threading.RateLimiting;
using FixThrottle;

const int Calls = 200_000, Rounds = 41;
const string Wide = "limit = [{ name = 'a', rate = '1000000000/s', burst = 1000000000";

using var ledger = Ledger.Open(args[0]);
using Throttle own = ledger.OpenThrottle("own", Config.Parse(Wide + " }]"));
using Throttle shared = ledger.OpenThrottle("shared", Config.Parse(Wide + ", shared = true }]"));
using Throttle keyed = ledger.OpenThrottle(
    "keyed", Config.Parse("limit = [{ name = 'a', rate = '1000000/s', burst = 1000000, per = 55 }]"));
using Throttle spent = ledger.OpenThrottle("spent", Config.Parse("limit = [{ name = 'a', rate = '1/d', initial = 0 }]"));
using TokenBucketRateLimiter peer = new(new()
{
    TokenLimit = int.MaxValue,
    TokensPerPeriod = int.MaxValue,
    ReplenishmentPeriod = TimeSpan.FromSeconds(1),
});
Outbox<int> outbox = new(own);
Message[] orders = [Message.NewOrder];
Message[] symbols = [.. Enumerable.Range(0, 1024).Select(n => Message.NewOrder.WithKeys(new(55, $"SYM{n}")))];
byte[] order = Encode("35=D|49=CLIENT|56=VENUE|34=1234|52=20270102-12:00:00.000|11=1234|55=ACME|54=1|38=100|40=2|44=9.5|");
byte[] massQuote = Encode("35=i|117=1|296=1|302=1|295=100|" + string.Concat(Enumerable.Repeat("299=1|132=9.5|133=9.6|134=10|135=10|", 100)));

(string Name, int Calls, Func<bool> Run)[] rows =
[
    ("TokenBucketRateLimiter", Calls, () => Peer(peer)),
    ("Verdict, with one booking in 256", Calls, () => Verdicts(own, orders, 256)),
    ("Verdict and booking", Calls, () => Verdicts(own, orders, 1)),
    ("Send", Calls, () => Sends(own)),
    ("A shared limit: verdict and booking", Calls, () => Verdicts(shared, orders, 1)),
    ("1,024 keys: verdict and booking", Calls, () => Verdicts(keyed, symbols, 1)),
    ("A refusal", Calls, () => Refusals(spent)),
    ("An encoded order: verdict and booking", Calls, () => Encoded(own, order, 1)),
    ("A mass quote of 100: verdict and booking", Calls / 100, () => Encoded(own, massQuote, 100)),
    ("Outbox: push, release and booking", Calls, () => Queued(own, outbox)),
];

// The rows take turns, so that a noisy moment falls on all alike. The median leaves out the warm-up.
double[][] times = [.. rows.Select(_ => new double[Rounds])];
for (int round = 0; round < Rounds; round++)
{
    for (int row = 0; row < rows.Length; row++)
    {
        long start = Stopwatch.GetTimestamp();
        bool isAsExpected = rows[row].Run();
        times[row][round] = isAsExpected
            ? Stopwatch.GetElapsedTime(start).TotalNanoseconds / rows[row].Calls
            : throw new InvalidOperationException($"the wrong path was timed: {rows[row].Name}");
    }
}
foreach (((string name, _, _), double[] each) in rows.Zip(times))
{
    Console.WriteLine($"{name,-44}{each.Order().ElementAt(Rounds / 2),8:F1} ns");
}

static byte[] Encode(string body)
{
    string text = $"8=FIX.4.4|9={body.Length}|{body}".Replace('|', '\x01');
    return Encoding.ASCII.GetBytes($"{text}10={text.Sum(letter => letter) % 256:D3}\u0001");
}

static bool Peer(TokenBucketRateLimiter peer)
{
    bool all = true;
    for (int call = 0; call < Calls; call++)
    {
        all &= peer.AttemptAcquire().IsAcquired;
    }
    return all;
}

static bool Verdicts(Throttle throttle, Message[] messages, int perBooking)
{
    bool all = true;
    for (int call = 1; call <= Calls; call++)
    {
        all &= throttle.Approve(messages[call & (messages.Length - 1)]);
        if ((call & (perBooking - 1)) == 0)
        {
            throttle.Book();
        }
    }
    return all;
}

static bool Sends(Throttle throttle)
{
    bool all = true;
    for (int call = 0; call < Calls; call++)
    {
        all &= throttle.Send(Message.NewOrder, call, static _ => { });
    }
    return all;
}

static bool Refusals(Throttle throttle)
{
    bool any = false;
    for (int call = 0; call < Calls; call++)
    {
        any |= throttle.Approve(Message.NewOrder);
    }
    return !any;
}

static bool Encoded(Throttle throttle, byte[] message, int step)
{
    bool all = true;
    for (int call = 0; call < Calls; call += step)
    {
        all &= throttle.ApproveFix(message);
        throttle.Book();
    }
    return all;
}

static bool Queued(Throttle throttle, Outbox<int> outbox)
{
    bool all = true;
    for (int call = 0; call < Calls; call++)
    {
        all &= outbox.TryPush(Message.NewOrder, null, call);
        using Batch batch = throttle.BeginBatch();
        all &= outbox.TryPoll(batch, out _, out Outcome outcome) && outcome == Outcome.Released;
    }
    return all;
}
