// Runs every public method of the classes whose names end in Tests. It needs no package but the one under test.
using System.Reflection;

int failed = 0;
MethodInfo[] tests =
[
    .. Assembly.GetExecutingAssembly().GetTypes()
        .Where(type => type.Name.EndsWith("Tests", StringComparison.Ordinal))
        .SelectMany(type => type.GetMethods(BindingFlags.Public | BindingFlags.Static)),
];
foreach (MethodInfo test in tests)
{
    try
    {
        await (test.Invoke(null, BindingFlags.DoNotWrapExceptions, null, null, null) as Task ?? Task.CompletedTask);
    }
    catch (Exception error)
    {
        failed++;
        Console.Error.WriteLine($"{test.Name}: {error}");
    }
}
Console.WriteLine($".NET: {tests.Length - failed} of {tests.Length} tests passed");
return failed == 0 && tests.Length > 0 ? 0 : 1;
