using static FixThrottle.Tests.Expect;

namespace FixThrottle.Tests;

internal static class MisuseTests
{
    private static readonly Config Daily = AsWritten("limit = [{ name = 'a', rate = '100000/d' }]");

    public static void BadInputNamesItsCause()
    {
        using Throttle throttle = new(Daily);
        Throws<ThrottleException>("nasdaq", () => Config.Preset("nasdaq"));
        Throws<ThrottleException>("rate", () => Config.Parse("limit = [{ name = 'a', rate = 'fast' }]"));
        Throws<ThrottleException>("/dev/null", () => Ledger.Open("/dev/null/ledger"));
        Throws<ThrottleException>("snapshot", () => Throttle.Restore(Daily, []));
        Throws<ArgumentException>("NUL", () => Config.Preset("deribit\0?"));
        Throws<ArgumentException>("\"A B\"", () => _ = new Message("A B"));
        Throws<ArgumentException>("MsgType", () => throttle.Approve(default));
        Throws<ArgumentException>("tag 8 is missing", () => throttle.ApproveFix([]));
        Throws<ArgumentException>("no limit \"b\"", () => throttle.Refund("b", 1));
        Throws<ArgumentException>("nothing has been refused", () => throttle.RefusalWait());
        Throws<ArgumentOutOfRangeException>("weight", () => Message.Quote.WithWeight(-1));
        Throws<ArgumentOutOfRangeException>("mark", () => Message.Quote.Marked((Mark)1));
        Throws<ArgumentOutOfRangeException>("time", () => throttle.Pause(TimeSpan.FromSeconds(-1)));
        Throws<ArgumentNullException>("config", () => _ = new Throttle(null!));
        Equal(100_000UL, throttle.Headroom(Message.NewOrder));
    }

    public static void UseAfterDisposeThrows()
    {
        var ledger = Ledger.InMemory(new(0));
        Throttle throttle = ledger.OpenThrottle("FIX-1", Daily);
        (Outbox<int> outbox, Controller controller, Batch batch) = (new(throttle), new(throttle), throttle.BeginBatch());
        foreach (IDisposable twice in new IDisposable[] { ledger, throttle, controller, ledger, throttle, controller })
        {
            twice.Dispose();
        }
        Action[] calls = [() => throttle.Approve(Message.NewOrder), throttle.Book, outbox.Clear, () => batch.Approve(Message.Cancel)];
        Array.ForEach(calls, call => Throws<ObjectDisposedException>("Throttle", call));
        Throws<ObjectDisposedException>("Ledger", () => ledger.OpenThrottle("FIX-1", Daily));
        Throws<ObjectDisposedException>("Controller", () => controller.Reload(Daily));
    }

    public static void ASecondThreadIsKeptOut()
    {
        using Throttle throttle = new(Daily);
        That(throttle.Send(Message.NewOrder, 0, _ => Task.Run(() =>
        {
            Throws<InvalidOperationException>("another thread", () => throttle.Approve(Message.NewOrder));
            Throws<InvalidOperationException>("another thread", throttle.Dispose);
        }).Wait()));
    }

    public static async Task ThreadsThatRaceSpendExactlyTheLimit()
    {
        using Throttle throttle = new(Daily);
        int Spend()
        {
            for (int sent = 0; ;)
            {
                try
                {
                    if (!throttle.Approve(Message.NewOrder))
                    {
                        return sent;
                    }
                    sent++;
                    throttle.Book();
                }
                catch (InvalidOperationException)
                {
                    Thread.Yield();
                }
            }
        }
        Equal(100_000, (await Task.WhenAll(Task.Run(Spend), Task.Run(Spend), Task.Run(Spend))).Sum());
    }

    public static Task EachTaskGetsItsOwnError() => Task.WhenAll(Enumerable.Range(0, 64).Select(async task =>
    {
        for (int round = 0; round < 50; round++)
        {
            await Task.Yield();
            Throws<ThrottleException>($"venue-{task}-{round}\"", () => Config.Preset($"venue-{task}-{round}"));
        }
    }));

    public static void AThrottleThatIsForgottenFreesItsName()
    {
        using var ledger = Ledger.InMemory(new(0));
        Thread opener = new(() => ledger.OpenThrottle("FIX-1", Daily).Approve(Message.NewOrder));
        opener.Start();
        opener.Join();
        GC.Collect();
        GC.WaitForPendingFinalizers();
        using Throttle again = ledger.OpenThrottle("FIX-1", Daily);
        Equal(99_999UL, again.Headroom(Message.NewOrder));
    }
}
