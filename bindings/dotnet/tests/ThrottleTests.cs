using static FixThrottle.Tests.Expect;

namespace FixThrottle.Tests;

internal static class ThrottleTests
{
    private static ReadOnlySpan<byte> OrderForA => "8=FIX.4.4\u00019=10\u000135=D\u000155=A\u000110=204\u0001"u8;

    public static void OneSecondEarnsExactlyTheRate()
    {
        ManualClock clock = new(0);
        using Throttle throttle = new(AsWritten("limit = [{ name = 'a', rate = '600000/s', burst = 6000, initial = 0 }]"), clock);
        int sent = 0;
        for (ulong now = 0; now <= Second; now += 12_500)
        {
            clock.Nanoseconds = now;
            for (; throttle.Approve(Message.NewOrder); sent++)
            {
                throttle.Book();
            }
        }
        Equal((600_000, Second), (sent, clock.Nanoseconds));
    }

    public static void ARefusalSaysWhyAndForHowLong()
    {
        ManualClock clock = new(0);
        using Throttle throttle = new(AsWritten("limit = [{ name = 'größe', rate = '3/s', reserve = 1 }]"), clock);
        That(throttle.Send(Message.NewOrder.WithWeight(2), clock, time => time.Nanoseconds = 1));
        That(!throttle.Approve(Message.NewOrder) && !throttle.RefusalIsTableFull());
        Equal((Cause.Limit, "größe", Second), (throttle.RefusalCause(), throttle.RefusalLimit(), throttle.RefusalWait().Nanoseconds));
        Equal("1000000000 ns, never, 35=AB", $"{throttle.RefusalWait()}, {Wait.Never}, {new Message("AB")}");
        clock.Nanoseconds = 2;
        Equal(TimeSpan.FromSeconds(1), throttle.WaitFor(Message.NewOrder).Time);
        Equal((Wait.Never, null), (throttle.WaitFor(Message.NewOrder.WithWeight(4)), Wait.Never.Time));
        foreach (Message urgent in new[] { Message.Cancel, Message.MassActionCancel, Message.Quote.Marked(Mark.ReducesRisk), Message.Replace.Marked(Mark.MassCancel) })
        {
            Equal(1UL, throttle.Headroom(urgent));
        }
        throttle.Pause(TimeSpan.MaxValue);
        That(!throttle.Approve(Message.Cancel) && throttle.RefusalCause() == Cause.Paused && throttle.RefusalLimit() is null);
        throttle.Unpause();
        That(throttle.Approve(Message.Cancel) && throttle.Approve(Message.NewOrder.Resent()) && throttle.Approve(Message.Heartbeat));
    }

    public static void AWriteThatThrowsIsBookedAndCreditGivenBackIsNot()
    {
        using Throttle throttle = new(AsWritten("limit = [{ name = 'a', rate = '5/d' }]"));
        Throws<IOException>("half", () => throttle.Send(Message.NewOrder, "half", void (string why) => throw new IOException(why)));
        That(throttle.Approve(Message.NewOrder));
        throttle.GiveBack();
        Equal((1UL, 4UL), (new ThrottleMonitor(throttle).Read().Admitted, throttle.Headroom(Message.NewOrder)));
    }

    public static async Task OnlyItsEndBooksABatch()
    {
        using Throttle throttle = new(AsWritten("limit = [{ name = 'a', rate = '2/d' }]"));
        ThrottleMonitor monitor = new(throttle);
        using (Batch batch = throttle.BeginBatch())
        {
            That(batch.Approve(Message.NewOrder) && batch.Approve(Message.NewOrder) && !batch.Approve(Message.NewOrder));
            await Task.Yield();
            Throws<InvalidOperationException>("batch open", throttle.Book);
            Throws<InvalidOperationException>("batch open", () => throttle.Send(Message.Cancel, 0, _ => { }));
            Throws<InvalidOperationException>("batch open", () => throttle.BeginBatch());
            Equal(0UL, monitor.Read().Admitted);
        }
        Equal(2UL, monitor.Read().Admitted);
    }

    public static void KeysAndAnswersAgreeWithTheBytes()
    {
        using Throttle throttle = new(AsWritten("limit = [{ name = 'a', outstanding = 2, per = 55 }]"));
        Message order = Message.NewOrder.WithKeys(default, new(55, "A"));
        That(throttle.ApproveFix(OrderForA) && throttle.Approve(order) && !throttle.ApproveFix(OrderForA));
        Equal((Wait.AfterAnswer, 2UL), (throttle.RefusalWait(), throttle.Headroom(order.WithKeys(new(55, "B")))));
        throttle.Answered(order);
        Equal(1UL, throttle.Headroom(order));
        throttle.AnsweredFix(OrderForA);
        That(throttle.Send(order.WithWeight(2), 0, _ => { }));
        throttle.Disconnected();
        Equal(2UL, throttle.Headroom(order));
    }

    public static void HooksEncodeOnlyWhenTheBytesMatter()
    {
        using Throttle throttle = new(AsWritten("limit = [{ name = 'a', outstanding = 1, messages = 'order' }]"));
        static byte[] Needless() => throw new InvalidDataException("encoded for nothing");
        static byte[] Order() => "8=FIX.4.4\u00019=10\u000135=D\u000111=1\u000110=180\u0001"u8.ToArray();
        throttle.ReceivedInHook(Needless);
        That(throttle.ApproveInHook("F", false, Mark.None, Needless) && throttle.ApproveInHook("D", false, Mark.None, Order));
        That(!throttle.ApproveInHook("D", false, Mark.None, Order) && throttle.ApproveInHook("D", true, Mark.None, Needless));
        throttle.ReceivedInHook(() => "35=8\u000111=1\u0001"u8.ToArray());
        Equal(1UL, throttle.Headroom(Message.NewOrder));
    }

    public static void AResendInAHookWaitsForRoom()
    {
        using Throttle throttle = new(AsWritten("limit = [{ name = 'a', rate = '1/50ms' }]"));
        var watch = System.Diagnostics.Stopwatch.StartNew();
        for (int count = 0; count < 3; count++)
        {
            throttle.Prefetch();
            That(throttle.ApproveInHook("D", true, Mark.None, () => []));
            throttle.Book();
        }
        That(watch.ElapsedMilliseconds >= 99);
    }

    public static void WhatTheVenueSaysChangesTheCredit()
    {
        ManualClock clock = new(0);
        Config config = AsWritten("retry = { ratio = 1, cap = 1 }\nlimit = [{ name = 'a', rate = '5/s' }]")
            .WithThrottleGroup("1611=2\u00011612=0\u00011613=9\u0001"u8);
        using Throttle throttle = new(config, clock);
        throttle.Raise("a", 9);
        throttle.Refund("a", 7);
        using var restored = Throttle.Restore(config, throttle.Snapshot(), clock);
        Equal(7UL, restored.Headroom(Message.NewOrder));

        using RetryBudget budget = new(config);
        That(budget.TryRetry() && !budget.TryRetry());
        budget.RecordSuccess();
        That(budget.TryRetry());
    }

    public static void TheOutboxHandsEachItemBackOnce()
    {
        ManualClock clock = new(0);
        using Throttle throttle = new(AsWritten("outbox.capacity = 4\nlimit = [{ name = 'a', rate = '1/s' }]"), clock);
        Outbox<string> outbox = new(throttle);
        string Drain()
        {
            using Batch batch = throttle.BeginBatch();
            string all = "";
            while (outbox.TryPoll(batch, out string? item, out Outcome outcome))
            {
                all += $"{item} {outcome}, ";
            }
            return all;
        }
        That("abcd".All(name => outbox.TryPush(Message.NewOrder, name, $"{name}")) && !outbox.TryPush(Message.NewOrder, 'e', "e"));
        That(outbox.TryPush(Message.Cancel, 'd', "x"));
        outbox.Purge(item => item == "b");
        Equal("d Cancelled, b Purged, x Annulled, a Released, ", Drain());
        Equal((Second, 1), (outbox.Wait.Nanoseconds, outbox.Count));
        clock.Nanoseconds = Second;
        That(outbox.TryPush(Message.MassCancel, null, "q"));
        Equal("q Released, c MassCancelled, ", Drain());
        That(outbox.TryPush(Message.Quote, null, "s"));
        Equal(new OutboxUse(1, TimeSpan.Zero, 0, 4, 0, 1), new ThrottleMonitor(throttle).Read().Outbox);
        outbox.Clear();
        Equal(("s Cleared, ", Wait.Never), (Drain(), outbox.Wait));
    }

    public static void AVerdictARefusalAndABookingAllocateNothing()
    {
        using Throttle throttle = new(AsWritten("limit = [{ name = 'a', rate = '100000/d', per = 55 }]"));
        Outbox<int> outbox = new(throttle);
        Message keyed = Message.NewOrder.WithKeys(new(55, "A"));
        long Allocated()
        {
            long before = GC.GetAllocatedBytesForCurrentThread();
            bool all = throttle.Approve(Message.NewOrder) && throttle.Approve(keyed) && throttle.ApproveFix(OrderForA);
            throttle.Book();
            all &= throttle.Send(keyed, 1, static _ => { }) && !throttle.Approve(keyed.WithWeight(200_000));
            all &= throttle.RefusalCause() == Cause.Limit && throttle.RefusalWait() == Wait.Never;
            using (Batch batch = throttle.BeginBatch())
            {
                all &= batch.Approve(keyed) && outbox.TryPush(keyed, null, 1) && outbox.TryPoll(batch, out _, out _);
            }
            return all ? GC.GetAllocatedBytesForCurrentThread() - before : -1;
        }
        Allocated();
        Equal(0, Enumerable.Range(0, 1000).Sum(_ => Allocated()));
    }
}
