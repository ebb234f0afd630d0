using System.Runtime.CompilerServices;
using static FixThrottle.Native;

namespace FixThrottle;

/// <summary>What you know of a message that its MsgType and its bytes do not say. It costs the same.</summary>
public enum Mark
{
    /// <summary>Nothing more.</summary>
    None = 0,

    /// <summary>It reduces risk, as a closing order does. It may use a reserve, and passes a halt.</summary>
    ReducesRisk = 4,

    /// <summary>It cancels all orders, whatever its MsgType. It may use a reserve, and passes a halt.</summary>
    MassCancel = 8,
}

/// <summary>What the throttle needs to know of one outbound message.</summary>
public readonly record struct Message
{
    /// <summary>NewOrderSingle, 35=D.</summary>
    public static readonly Message NewOrder = new("D");

    /// <summary>OrderCancelReplaceRequest, 35=G.</summary>
    public static readonly Message Replace = new("G");

    /// <summary>OrderCancelRequest, 35=F.</summary>
    public static readonly Message Cancel = new("F");

    /// <summary>OrderMassCancelRequest, 35=q.</summary>
    public static readonly Message MassCancel = new("q");

    /// <summary>OrderMassActionRequest, 35=CA, with MassActionType(1373)=3.</summary>
    public static readonly Message MassActionCancel = new Message("CA").Flagged(Native.MassActionCancel);

    /// <summary>Quote, 35=S.</summary>
    public static readonly Message Quote = new("S");

    /// <summary>Heartbeat, 35=0.</summary>
    public static readonly Message Heartbeat = new("0");

    internal readonly ulong Type;
    internal readonly uint Weight, Flags;
    internal readonly Keys Keys;

    /// <summary>A first send of this MsgType, with weight 1.</summary>
    public Message(string msgType) : this(ft_msg_type(Whole(msgType)), 1, 0, default)
    {
        if (Type == 0)
        {
            throw new ArgumentException($"MsgType(35) must be 1 to 8 printable characters, not \"{msgType}\"", nameof(msgType));
        }
    }

    private Message(ulong type, uint weight, uint flags, Keys keys) =>
        (Type, Weight, Flags, Keys) = (type, weight, flags, keys);

    /// <summary>The same message at this many times the cost, as for a mass quote's entries.</summary>
    public Message WithWeight(int weight)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(weight);
        return new(Type, (uint)weight, Flags, Keys);
    }

    /// <summary>The same message with keys for one or two tags, in place of any that it has.</summary>
    public Message WithKeys(Key first, Key second = default) => new(Type, Weight, Flags, new(first, second));

    /// <summary>The same message with one more mark.</summary>
    public Message Marked(Mark mark) => Flagged(FlagsOf(mark));

    /// <summary>The same message with PossDupFlag(43)=Y, which is counted and never refused.</summary>
    public Message Resent() => Flagged(Resend);

    /// <summary>Its MsgType, as in "35=D".</summary>
    public override string ToString() =>
        "35=" + string.Concat(Enumerable.Range(0, 8).Select(Letter)).TrimStart('\0');

    /// <summary>Another number could be the flag for a resend, which passes every limit.</summary>
    internal static uint FlagsOf(Mark mark) => mark is Mark.None or Mark.ReducesRisk or Mark.MassCancel
        ? (uint)mark
        : throw new ArgumentOutOfRangeException(nameof(mark), mark, "there is no such mark");

    /// <summary>The caller has entered the throttle, and checks the status.</summary>
    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    internal int Admit(nint throttle) => Keys.First.IsNone && Keys.Second.IsNone
        ? ft_admit(throttle, Type, Weight, Flags)
        : ft_admit_keyed(throttle, Type, Weight, Flags, in Keys, MostKeys);

    private char Letter(int index) => (char)(byte)(Type >> (56 - (8 * index)));

    private Message Flagged(uint more) => new(Type, Weight, Flags | more, Keys);
}
