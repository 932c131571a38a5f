package joist.spark;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.CheckedInputStream;
import org.apache.spark.SparkFiles;
import org.apache.spark.api.java.JavaSparkContext;

/** Brings the files of an application's jobs to its executors. Thread-safe. */
final class FileShipper {
  /** A file as an executor finds it. */
  interface Shipped extends Serializable {
    void place(Path target) throws IOException;
  }

  private record OnThisMachine(String path) implements Shipped {
    @Override
    public void place(Path target) throws IOException {
      Files.createSymbolicLink(target, Path.of(path));
    }
  }

  private record Enclosed(byte[] bytes) implements Shipped {
    @Override
    public void place(Path target) throws IOException {
      Files.write(target, bytes);
    }
  }

  private record Added(String name) implements Shipped {
    @Override
    public void place(Path target) throws IOException {
      Files.createSymbolicLink(target, Path.of(SparkFiles.get(name)).toAbsolutePath());
    }
  }

  // Spark keeps an added file until the application ends, and names it in every task.
  private static final long LEAST_ADDED_BYTES = 256 << 10;

  private final Path directory;
  private final boolean isLocal;
  private final List<Path> notYetAdded = new ArrayList<>(); // Guarded by this.

  FileShipper(Path directory, boolean isLocal) {
    this.directory = directory;
    this.isLocal = isLocal;
  }

  /** Files with the same contents, such as the worker, travel once for all jobs. */
  Shipped pack(Path file) throws IOException {
    if (Files.size(file) < LEAST_ADDED_BYTES) {
      return new Enclosed(Files.readAllBytes(file));
    }
    if (isLocal) {
      return new OnThisMachine(file.toString());
    }
    String name = nameByContents(file);
    keepCopy(file, Files.createDirectories(directory).resolve(name));
    return new Added(name);
  }

  /** Executors can then place all that has been packed. */
  synchronized void publish(JavaSparkContext spark) {
    while (!notYetAdded.isEmpty()) {
      spark.addFile(notYetAdded.get(0).toString());
      notYetAdded.remove(0);
    }
  }

  // Executors that start later fetch it too, perhaps after the job has gone.
  private synchronized void keepCopy(Path file, Path copy) throws IOException {
    if (!Files.exists(copy)) {
      notYetAdded.add(Files.copy(file, copy)); // A copy that fails leaves no file.
    }
  }

  // The two polynomials make 64 bits, at the speed of memory.
  private static String nameByContents(Path file) throws IOException {
    CRC32 first = new CRC32();
    CRC32C second = new CRC32C();
    try (InputStream in =
        new CheckedInputStream(new CheckedInputStream(Files.newInputStream(file), first), second)) {
      long size = in.transferTo(OutputStream.nullOutputStream());
      return String.format("joist-%d-%08x%08x", size, first.getValue(), second.getValue());
    }
  }
}
