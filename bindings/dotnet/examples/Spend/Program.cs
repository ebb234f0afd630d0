// Sends orders as one session of an account until its limit is spent, and prints how many: Spend CONFIG LEDGER NAME
using FixThrottle;

using var ledger = Ledger.Open(args[1]);
using Throttle throttle = ledger.OpenThrottle(args[2], Config.Load(args[0]));
int sent = 0;
while (true)
{
    if (throttle.Approve(Message.NewOrder))
    {
        sent++; // Write the order here.
        throttle.Book();
    }
    else if (throttle.RefusalCause() == Cause.Limit)
    {
        break;
    }
    await Task.Delay(1);
}
Console.WriteLine(sent);
