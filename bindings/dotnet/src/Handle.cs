using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace FixThrottle;

/// <summary>A native object, which is freed when it is closed or has become unreachable.</summary>
/// <remarks>
/// One that threads may share is passed to native calls as it is. One that is for one thread at a time is entered
/// and left.
/// </remarks>
internal sealed class Handle : SafeHandle
{
    /// <summary>Passes null.</summary>
    internal static readonly Handle None = new("", 0, _ => { });

    private const int Idle = 0, Busy = 1, Closed = 2;

    private readonly string _name;
    private readonly Action<nint> _free;
    private int _state = Idle;

    internal Handle(string name, nint address, Action<nint> free) : base(0, ownsHandle: true)
    {
        (_name, _free) = (name, free);
        SetHandle(address);
    }

    public override bool IsInvalid => handle == 0;

    /// <summary>Keeps other threads out until <see cref="Leave"/>, and returns the address.</summary>
    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    internal nint Enter()
    {
        int found = Interlocked.CompareExchange(ref _state, Busy, Idle);
        return found == Idle ? handle : throw Misuse(found);
    }

    /// <summary>The write pairs with the next thread's Enter. It also keeps this object alive through the call.</summary>
    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    internal void Leave() => Volatile.Write(ref _state, Idle);

    /// <summary>Enters until the scope is disposed.</summary>
    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    internal Scope Use() => new(this, Enter());

    /// <summary>Frees an object that is for one thread at a time, unless another is in it.</summary>
    internal void CloseIfIdle()
    {
        if (Interlocked.CompareExchange(ref _state, Closed, Idle) == Busy)
        {
            throw Misuse(Busy);
        }
        Dispose();
    }

    protected override bool ReleaseHandle()
    {
        _free(handle);
        return true;
    }

    private InvalidOperationException Misuse(int found) => found == Closed
        ? new ObjectDisposedException(_name)
        : new InvalidOperationException($"the {_name} is in use by another thread, or by an outer call");

    internal readonly ref struct Scope(Handle owner, nint address)
    {
        internal nint Address { get; } = address;

        public void Dispose() => owner.Leave();
    }
}
