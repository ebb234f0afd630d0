using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

[assembly: DisableRuntimeMarshalling]

namespace FixThrottle;

/// <summary>The C ABI, as fix_throttle.h documents it.</summary>
/// <remarks>
/// The calls of a send loop never block and never call back, so they skip the runtime's transition.
/// </remarks>
internal static unsafe partial class Native
{
    internal const int Ok = 0, NeedsBytes = 5, ResendLater = 6;
    internal const uint Resend = 1, MassActionCancel = 2;
    internal const int NameCapacity = 65;
    internal const nuint MostKeys = 2;

    private const int ErrorArgument = -2, ErrorMessage = -4, ErrorBuffer = -6;
    private const string Library = "fix_throttle_ffi";

    /// <summary>Passes on any status but an error.</summary>
    /// <remarks>Call it straight after the native call, so that it reads the message on that call's thread.</remarks>
    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    internal static int Check(int status) => status < Ok ? throw Error(status) : status;

    internal static bool IsBufferTooSmall(int status) => status == ErrorBuffer;

    private static Exception Error(int status)
    {
        string why = Decode(ft_last_error());
        return status is ErrorArgument or ErrorMessage ? new ArgumentException(why) : new ThrottleException(why);
    }

    internal static string Decode(byte* text) => Marshal.PtrToStringUTF8((nint)text) ?? "";

    /// <summary>C would read text only as far as a NUL.</summary>
    internal static string Whole(string text, [CallerArgumentExpression(nameof(text))] string name = "")
    {
        ArgumentNullException.ThrowIfNull(text, name);
        return text.Contains('\0') ? throw new ArgumentException("the text holds a NUL character", name) : text;
    }

    /// <summary>A time of over 584 years counts as that.</summary>
    internal static ulong Nanoseconds(TimeSpan time, [CallerArgumentExpression(nameof(time))] string name = "")
    {
        ArgumentOutOfRangeException.ThrowIfLessThan(time, TimeSpan.Zero, name);
        return ulong.CreateSaturating((Int128)time.Ticks * TimeSpan.NanosecondsPerTick);
    }

    /// <summary>An empty span has a null address, which C takes for a mistake.</summary>
    internal static ReadOnlySpan<byte> NotNull(ReadOnlySpan<byte> bytes) => bytes.IsEmpty ? "\0"u8[..0] : bytes;

    [StructLayout(LayoutKind.Sequential)]
    internal struct Polled
    {
        public uint Outcome, Place;
        public ulong WaitNs;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct Counters
    {
        public ulong Admitted, RefusedLimit, RefusedPaused, RefusedHalted, ClockCorrections, CancelsRefused;
        public ulong Alive, Halted, PausedNs, ReloadPending, ReloadFailed;
        public ulong Queued, OldestNs, Expired, Removed, Refused, Full, Limits;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct Limit
    {
        public ulong InUse, Size, LeftForOrders, Peak, Refused, WouldRefuse;
        public ulong Shared, Enforced, KeysInUse, Borrowed, Lending;
    }

    [LibraryImport(Library), SuppressGCTransition]
    internal static partial int ft_admit(nint throttle, ulong type, uint weight, uint flags);

    [LibraryImport(Library), SuppressGCTransition]
    internal static partial int ft_admit_keyed(
        nint throttle, ulong type, uint weight, uint flags, in Keys keys, nuint keyCount);

    [LibraryImport(Library), SuppressGCTransition]
    internal static partial int ft_begin_batch(nint throttle);

    [LibraryImport(Library), SuppressGCTransition]
    internal static partial int ft_book(nint throttle);

    [LibraryImport(Library), SuppressGCTransition]
    internal static partial int ft_prefetch(nint throttle);

    [LibraryImport(Library), SuppressGCTransition]
    internal static partial int ft_refusal_cause(nint throttle, out int cause);

    [LibraryImport(Library), SuppressGCTransition]
    internal static partial int ft_refusal_wait_ns(nint throttle, out ulong waitNs);

    [LibraryImport(Library), SuppressGCTransition]
    internal static partial int ft_answered(
        nint throttle, ulong type, uint weight, uint flags, in Keys keys, nuint keyCount);

    [LibraryImport(Library), SuppressGCTransition]
    internal static partial int ft_outbox_push(
        nint throttle, ulong type, uint weight, uint flags, in Keys keys, nuint keyCount, ulong order, out uint place);

    [LibraryImport(Library)]
    internal static partial byte* ft_last_error();

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    internal static partial ulong ft_msg_type(string text);

    [LibraryImport(Library)]
    internal static partial int ft_key(uint tag, ReadOnlySpan<byte> bytes, nuint length, out Key key);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    internal static partial int ft_config_load(string path, out nint config);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    internal static partial int ft_config_parse(string toml, out nint config);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    internal static partial int ft_config_preset(string name, out nint config);

    [LibraryImport(Library)]
    internal static partial int ft_config_with_throttle_group(
        Handle config, ReadOnlySpan<byte> bytes, nuint length, ulong unitNs, out nint copy);

    [LibraryImport(Library)]
    internal static partial int ft_clock_new(ulong nowNs, out nint clock);

    [LibraryImport(Library)]
    internal static partial int ft_clock_set(Handle clock, ulong nowNs);

    [LibraryImport(Library)]
    internal static partial int ft_clock_now_ns(Handle clock, out ulong nowNs);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    internal static partial int ft_ledger_open_with_clock(string directory, Handle clock, out nint ledger);

    [LibraryImport(Library)]
    internal static partial int ft_ledger_in_memory(Handle clock, out nint ledger);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    internal static partial int ft_ledger_throttle(Handle ledger, string session, Handle config, out nint throttle);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    internal static partial int ft_ledger_halt(Handle ledger, string? session, string user, string reason);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    internal static partial int ft_ledger_resume(Handle ledger, string? session);

    [LibraryImport(Library)]
    internal static partial int ft_throttle_new_with_clock(Handle config, Handle clock, out nint throttle);

    [LibraryImport(Library)]
    internal static partial int ft_throttle_restore_with_clock(
        Handle config, ReadOnlySpan<byte> bytes, nuint length, Handle clock, out nint throttle);

    [LibraryImport(Library)]
    internal static partial int ft_snapshot(nint throttle, Span<byte> buffer, nuint capacity, out nuint length);

    [LibraryImport(Library)]
    internal static partial int ft_admit_fix_flags(nint throttle, ReadOnlySpan<byte> bytes, nuint length, uint flags);

    [LibraryImport(Library)]
    internal static partial int ft_give_back(nint throttle);

    [LibraryImport(Library)]
    internal static partial int ft_refusal_limit(nint throttle, byte* name, nuint capacity);

    [LibraryImport(Library)]
    internal static partial int ft_refusal_is_table_full(nint throttle, out int yes);

    [LibraryImport(Library)]
    internal static partial int ft_wait_ns_keyed(
        nint throttle, ulong type, uint weight, uint flags, in Keys keys, nuint keyCount, out ulong waitNs);

    [LibraryImport(Library)]
    internal static partial int ft_headroom_keyed(
        nint throttle, ulong type, uint weight, uint flags, in Keys keys, nuint keyCount, out ulong count);

    [LibraryImport(Library)]
    internal static partial int ft_is_halted(nint throttle, out int yes);

    [LibraryImport(Library)]
    internal static partial int ft_answered_fix(nint throttle, ReadOnlySpan<byte> bytes, nuint length);

    [LibraryImport(Library)]
    internal static partial int ft_disconnected(nint throttle);

    [LibraryImport(Library)]
    internal static partial int ft_pause(nint throttle, ulong nanoseconds);

    [LibraryImport(Library)]
    internal static partial int ft_unpause(nint throttle);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    internal static partial int ft_refund_key(nint throttle, string limit, in Key key, ulong units);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    internal static partial int ft_raise(nint throttle, string limit, in Key key, ulong used);

    [LibraryImport(Library)]
    internal static partial int ft_hook_wait_ns(nint throttle, out ulong waitNs);

    [LibraryImport(Library)]
    internal static partial int ft_hook_admit(
        nint throttle, ulong type, uint flags, ReadOnlySpan<byte> bytes, nuint length);

    [LibraryImport(Library)]
    internal static partial int ft_hook_received(nint throttle, ReadOnlySpan<byte> bytes, nuint length);

    [LibraryImport(Library)]
    internal static partial int ft_outbox_open(nint throttle, out uint places);

    [LibraryImport(Library)]
    internal static partial int ft_outbox_poll(nint throttle, out Polled polled);

    [LibraryImport(Library)]
    internal static partial int ft_outbox_length(nint throttle, out nuint length);

    [LibraryImport(Library)]
    internal static partial int ft_outbox_purge(nint throttle, ReadOnlySpan<byte> bytes, nuint length);

    [LibraryImport(Library)]
    internal static partial int ft_outbox_clear(nint throttle);

    [LibraryImport(Library)]
    internal static partial int ft_controller_new(nint throttle, out nint controller);

    [LibraryImport(Library)]
    internal static partial int ft_reload(nint controller, Handle config);

    [LibraryImport(Library)]
    internal static partial int ft_is_applied(nint controller, out int yes);

    [LibraryImport(Library)]
    internal static partial int ft_kill_switch_new(nint throttle, out nint killSwitch);

    [LibraryImport(Library)]
    internal static partial int ft_kill_switch_halt(Handle killSwitch);

    [LibraryImport(Library)]
    internal static partial int ft_kill_switch_resume(Handle killSwitch);

    [LibraryImport(Library)]
    internal static partial int ft_kill_switch_is_halted(Handle killSwitch, out int yes);

    [LibraryImport(Library)]
    internal static partial int ft_doorbell_new(nint throttle, out nint doorbell);

    [LibraryImport(Library)]
    internal static partial int ft_doorbell_wait(nint doorbell, ulong mostNs, out int yes);

    [LibraryImport(Library)]
    internal static partial int ft_monitor_new(nint throttle, out nint monitor);

    [LibraryImport(Library)]
    internal static partial int ft_reading_new(Handle monitor, out nint reading);

    [LibraryImport(Library)]
    internal static partial int ft_reading_counters(Handle reading, out Counters counters, nuint size);

    [LibraryImport(Library)]
    internal static partial int ft_reading_limit(Handle reading, nuint index, byte* name, out Limit limit, nuint size);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    internal static partial int ft_watcher_new(string path, ulong quietNs, Handle clock, out nint watcher);

    [LibraryImport(Library)]
    internal static partial int ft_watcher_poll(nint watcher, out nint config);

    [LibraryImport(Library)]
    internal static partial int ft_retry_budget_new(Handle config, out nint budget);

    [LibraryImport(Library)]
    internal static partial int ft_record_success(nint budget);

    [LibraryImport(Library)]
    internal static partial int ft_try_retry(nint budget);

    [LibraryImport(Library)]
    internal static partial void ft_config_free(nint handle);

    [LibraryImport(Library)]
    internal static partial void ft_clock_free(nint handle);

    [LibraryImport(Library)]
    internal static partial void ft_ledger_free(nint handle);

    [LibraryImport(Library)]
    internal static partial void ft_throttle_free(nint handle);

    [LibraryImport(Library)]
    internal static partial void ft_controller_free(nint handle);

    [LibraryImport(Library)]
    internal static partial void ft_kill_switch_free(nint handle);

    [LibraryImport(Library)]
    internal static partial void ft_doorbell_free(nint handle);

    [LibraryImport(Library)]
    internal static partial void ft_monitor_free(nint handle);

    [LibraryImport(Library)]
    internal static partial void ft_reading_free(nint handle);

    [LibraryImport(Library)]
    internal static partial void ft_watcher_free(nint handle);

    [LibraryImport(Library)]
    internal static partial void ft_retry_budget_free(nint handle);
}
