package fixthrottle;

import java.nio.ByteBuffer;

/** The C ABI, as {@code fix_throttle.h} documents it. Each call throws in place of an error. */
final class Native {
  static final int OK = 0;
  static final int NEEDS_BYTES = 5;
  static final int RESEND_LATER = 6;

  static final int RESEND = 1;
  static final int MASS_ACTION_CANCEL = 2;
  static final int REDUCES_RISK = 4;
  static final int MASS_CANCEL = 8;

  static final long NO_ORDER = -1;
  static final int COUNTERS_FIELDS = 18;
  static final int LIMIT_FIELDS = 11;

  static {
    NativeLibrary.load();
  }

  private Native() {}

  static native long configLoad(String path);

  static native long configParse(String toml);

  static native long configPreset(String name);

  static native long configWithThrottleGroup(long config, byte[] fields, long unitNs);

  static native void configFree(long config);

  static native long msgType(String text);

  static native void key(int tag, byte[] value, long[] words);

  static native long clockNew(long nowNs);

  static native void clockSet(long clock, long nowNs);

  static native long clockNow(long clock);

  static native void clockFree(long clock);

  static native long ledgerOpen(String directory, long clock);

  static native long ledgerInMemory(long clock);

  static native long ledgerThrottle(long ledger, String session, long config);

  static native void ledgerHalt(long ledger, String session, String user, String reason);

  static native void ledgerResume(long ledger, String session);

  static native void ledgerFree(long ledger);

  static native long throttleNew(long config, long clock);

  static native long throttleRestore(long config, byte[] saved, long clock);

  static native void throttleFree(long throttle);

  static native byte[] snapshot(long throttle);

  static native int admit(long throttle, long msgType, int weight, int flags);

  static native int admitKeyed(
      long throttle, long msgType, int weight, int flags, long a, long b, long c, long d);

  static native int admitFix(
      long throttle, byte[] array, ByteBuffer direct, int offset, int length, int flags);

  static native void beginBatch(long throttle);

  static native void book(long throttle);

  static native void giveBack(long throttle);

  static native int refusalCause(long throttle);

  static native long refusalWait(long throttle);

  static native String refusalLimit(long throttle);

  static native boolean refusalIsTableFull(long throttle);

  static native long waitFor(
      long throttle, long msgType, int weight, int flags, long a, long b, long c, long d);

  static native long headroom(
      long throttle, long msgType, int weight, int flags, long a, long b, long c, long d);

  static native boolean isHalted(long throttle);

  static native void answered(
      long throttle, long msgType, int weight, int flags, long a, long b, long c, long d);

  static native int answeredFix(long throttle, byte[] array, int offset, int length);

  static native void disconnected(long throttle);

  static native void pause(long throttle, long nanoseconds);

  static native void unpause(long throttle);

  static native void refund(long throttle, String limit, long a, long b, long units);

  static native void raise(long throttle, String limit, long a, long b, long used);

  static native void prefetch(long throttle);

  static native long hookWait(long throttle);

  static native int hookAdmit(long throttle, long msgType, int flags, byte[] array);

  static native int hookReceived(long throttle, byte[] array);

  static native int outboxOpen(long throttle);

  static native int outboxPush(
      long throttle,
      long msgType,
      int weight,
      int flags,
      long a,
      long b,
      long c,
      long d,
      long order);

  static native long outboxPoll(long throttle);

  static native long outboxLength(long throttle);

  static native void outboxPurge(long throttle, byte[] picked);

  static native void outboxClear(long throttle);

  static native long controllerNew(long throttle);

  static native void reload(long controller, long config);

  static native boolean isApplied(long controller);

  static native void controllerFree(long controller);

  static native long killSwitchNew(long throttle);

  static native void killSwitchHalt(long killSwitch);

  static native void killSwitchResume(long killSwitch);

  static native boolean killSwitchIsHalted(long killSwitch);

  static native void killSwitchFree(long killSwitch);

  static native long doorbellNew(long throttle);

  static native boolean doorbellWait(long doorbell, long mostNs);

  static native void doorbellFree(long doorbell);

  static native long monitorNew(long throttle);

  static native void monitorFree(long monitor);

  static native long readingNew(long monitor);

  static native void readingCounters(long reading, long[] fields);

  static native String readingLimit(long reading, int index, long[] fields);

  static native void readingFree(long reading);

  static native long watcherNew(String path, long quietNs);

  static native long watcherPoll(long watcher);

  static native void watcherFree(long watcher);

  static native long retryBudgetNew(long config);

  static native void recordSuccess(long budget);

  static native boolean tryRetry(long budget);

  static native void retryBudgetFree(long budget);
}
