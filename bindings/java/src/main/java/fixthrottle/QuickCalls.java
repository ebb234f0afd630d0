package fixthrottle;

import java.lang.invoke.MethodHandle;
import java.lang.reflect.Array;
import java.util.Optional;

/**
 * The verdict and the booking. From Java 24 they skip JNI's change of thread state, which takes
 * most of a verdict's time. Neither call blocks or calls back, as that requires.
 */
final class QuickCalls {
  /** From this version the foreign function API needs the same permission as JNI, and no more. */
  private static final boolean HAS_FOREIGN_CALLS = Runtime.version().feature() >= 24;

  private static final MethodHandle ADMIT = link("ft_admit", "LONG", "LONG", "INT", "INT");
  private static final MethodHandle BOOK = link("ft_book", "LONG");

  private QuickCalls() {}

  static int admit(long throttle, long type, int weight, int flags) {
    if (!HAS_FOREIGN_CALLS) {
      return Native.admit(throttle, type, weight, flags);
    }
    try {
      return checked((int) ADMIT.invokeExact(throttle, type, weight, flags));
    } catch (Throwable error) {
      throw new IllegalStateException("the verdict failed", error);
    }
  }

  static void book(long throttle) {
    if (!HAS_FOREIGN_CALLS) {
      Native.book(throttle);
      return;
    }
    try {
      checked((int) BOOK.invokeExact(throttle));
    } catch (Throwable error) {
      throw new IllegalStateException("the booking failed", error);
    }
  }

  /** A {@link Message} has been checked when it was made, so no input can cause an error here. */
  private static int checked(int status) {
    if (status < Native.OK) {
      throw new ThrottleException("a bug in fix-throttle gave status " + status);
    }
    return status;
  }

  /** Links a function that returns an int. It uses reflection, so that Java 17 can compile it. */
  private static MethodHandle link(String name, String... parameters) {
    if (!HAS_FOREIGN_CALLS) {
      return null;
    }
    try {
      Class.forName(Native.class.getName()); // That loads the library.
      Object library = foreign("SymbolLookup").getMethod("loaderLookup").invoke(null);
      Object found = foreign("SymbolLookup").getMethod("find", String.class).invoke(library, name);

      Object layouts = Array.newInstance(foreign("MemoryLayout"), parameters.length);
      for (int index = 0; index < parameters.length; index++) {
        Array.set(layouts, index, layout(parameters[index]));
      }
      Object signature =
          foreign("FunctionDescriptor")
              .getMethod("of", foreign("MemoryLayout"), layouts.getClass())
              .invoke(null, layout("INT"), layouts);

      Object options = Array.newInstance(foreign("Linker$Option"), 1);
      Array.set(
          options,
          0,
          foreign("Linker$Option").getMethod("critical", boolean.class).invoke(null, false));
      Object linker = foreign("Linker").getMethod("nativeLinker").invoke(null);
      return (MethodHandle)
          foreign("Linker")
              .getMethod(
                  "downcallHandle",
                  foreign("MemorySegment"),
                  foreign("FunctionDescriptor"),
                  options.getClass())
              .invoke(linker, ((Optional<?>) found).orElseThrow(), signature, options);
    } catch (ReflectiveOperationException error) {
      throw new IllegalStateException("cannot link " + name, error);
    }
  }

  private static Object layout(String type) throws ReflectiveOperationException {
    return foreign("ValueLayout").getField("JAVA_" + type).get(null);
  }

  private static Class<?> foreign(String name) throws ClassNotFoundException {
    return Class.forName("java.lang.foreign." + name);
  }
}
