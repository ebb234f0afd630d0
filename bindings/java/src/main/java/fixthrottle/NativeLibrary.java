package fixthrottle;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** Loads the native library that is inside the jar. */
final class NativeLibrary {
  private NativeLibrary() {}

  static void load() {
    String name = System.mapLibraryName("fix_throttle_jni");
    String platform = System.getProperty("os.name") + "-" + System.getProperty("os.arch");
    try (InputStream library = NativeLibrary.class.getResourceAsStream(platform + "/" + name)) {
      if (library == null) {
        throw new UnsatisfiedLinkError("this fix-throttle jar was not built for " + platform);
      }
      // Only this user can write to the file, so no other can swap the code before it is loaded.
      Path copy = Files.createTempFile(null, name).toAbsolutePath();
      try {
        try (OutputStream file = Files.newOutputStream(copy)) {
          library.transferTo(file);
        }
        System.load(copy.toString());
      } finally {
        Files.delete(copy);
      }
    } catch (IOException error) {
      throw new UnsatisfiedLinkError("cannot unpack " + name + " in java.io.tmpdir: " + error);
    }
  }
}
