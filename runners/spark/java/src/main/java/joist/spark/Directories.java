package joist.spark;

import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;

/** Files that have to outlive a crash, and those that no longer matter. */
final class Directories {
  /** Writes all of a file, and flushes whatever it has put around the stream. */
  interface Contents {
    void writeTo(OutputStream out) throws IOException;
  }

  private Directories() {}

  /** After a loss of power, the file is either as it was or complete. */
  static void replaceDurably(Path file, Contents contents) throws IOException {
    Path draft = file.resolveSibling(file.getFileName() + ".draft");
    Files.deleteIfExists(draft);
    try (FileChannel channel =
        FileChannel.open(draft, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE)) {
      contents.writeTo(Channels.newOutputStream(channel));
      channel.force(true);
    }
    Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
    try (FileChannel names = FileChannel.open(file.getParent())) {
      names.force(true);
    }
  }

  /** Removes as much as it can, while others may be adding and removing files. Follows no link. */
  static void removeQuietly(Path path) {
    boolean isDirectory = Files.isDirectory(path, LinkOption.NOFOLLOW_LINKS);
    File[] children = isDirectory ? path.toFile().listFiles() : null;
    if (children != null) {
      for (File child : children) {
        removeQuietly(child.toPath());
      }
    }
    path.toFile().delete();
  }
}
