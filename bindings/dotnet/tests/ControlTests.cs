using static FixThrottle.Tests.Expect;

namespace FixThrottle.Tests;

internal static class ControlTests
{
    private static void InNewDirectory(Action<string> test)
    {
        DirectoryInfo directory = Directory.CreateTempSubdirectory();
        try
        {
            test(directory.FullName);
        }
        finally
        {
            directory.Delete(recursive: true);
        }
    }

    public static void ALedgerKeepsCreditAndHaltsThroughARestart() => InNewDirectory(directory =>
    {
        Config config = AsWritten("limit = [{ name = 'a', rate = '3/d', shared = true }]");
        using var ledger = Ledger.Open(directory);
        using Throttle other = ledger.OpenThrottle("FIX-2", config);
        using (Throttle first = ledger.OpenThrottle("FIX-1", config))
        {
            That(first.Send(Message.NewOrder, 0, _ => { }));
            Throws<ThrottleException>("FIX-1", () => ledger.OpenThrottle("FIX-1", config));
        }
        ledger.Halt("risk", "a test", "FIX-1");
        using Throttle again = ledger.OpenThrottle("FIX-1", config);
        Equal((true, false, 2UL), (again.IsHalted(), other.IsHalted(), other.Headroom(Message.NewOrder)));
        ledger.Resume("FIX-1");
        ledger.Halt("risk", "a test");
        That(!other.Approve(Message.NewOrder) && other.RefusalCause() == Cause.Halted);
        ledger.Resume();
        Equal(2UL, again.Headroom(Message.NewOrder));
    });

    public static void ASavedFileReloadsTheThrottleAndRingsItsDoorbell() => InNewDirectory(directory =>
    {
        string path = Path.Join(directory, "throttle.toml");
        File.WriteAllText(path, "limit = [{ name = 'a', rate = '1/d' }]");
        using Throttle throttle = new(Config.Load(path));
        using Controller controller = new(throttle);
        using Doorbell doorbell = new(throttle);
        using ConfigWatcher watcher = new(path, TimeSpan.Zero);
        File.WriteAllText(path, "limit = [{ name = 'a', rate = '4/d' }]");
        That(watcher.Poll() is null && !doorbell.Wait(TimeSpan.Zero));
        controller.Reload(watcher.Poll()!);
        That(doorbell.Wait(Timeout.InfiniteTimeSpan) && !controller.IsApplied());
        That(throttle.Headroom(Message.NewOrder) == 4 && controller.IsApplied());
        File.WriteAllText(path, "limit = 4");
        That(watcher.Poll() is null);
        Throws<ThrottleException>("throttle.toml", () => watcher.Poll());
    });

    public static void AReadingHasEachCounterInItsPlace()
    {
        using var ledger = Ledger.InMemory(new(0));
        Throttle throttle = ledger.OpenThrottle("FIX-1", AsWritten(
            "limit = [{ name = 'a', rate = '20/d', reserve = 3, shared = true }, { name = 'b', rate = '1/d', enforce = false }]"));
        (ThrottleMonitor monitor, KillSwitch killSwitch) = (new(throttle), new(throttle));
        int Sent(Message message, int times) => Enumerable.Repeat(message, times).Count(one => throttle.Send(one, 0, _ => { }));
        Equal(5, Sent(Message.NewOrder, 5) + Sent(Message.NewOrder.WithWeight(17), 2));
        killSwitch.Halt();
        That(Sent(Message.NewOrder, 3) == 0 && killSwitch.IsHalted());
        throttle.Pause(TimeSpan.FromSeconds(7));
        Equal(0, Sent(Message.Cancel, 1));
        throttle.Dispose();

        Reading reading = monitor.Read();
        Equal(new(5, 2, 1, 3, 0, 1, false, true, TimeSpan.FromSeconds(7), false, false, reading.Outbox, reading.Limits), reading);
        Equal(new("a", 5, 20, 12, 5, 2, 0, true, true, 0, 0, false), reading.Limits[0]);
        Equal(("b", 4UL, false), (reading.Limits[1].Name, reading.Limits[1].WouldRefuse, reading.Limits[1].Enforced));
        killSwitch.Resume();
        That(!monitor.Read().Halted);
    }
}
