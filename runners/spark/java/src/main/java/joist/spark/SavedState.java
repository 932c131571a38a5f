package joist.spark;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;
import joist.cluster.Event.Piece;

/**
 * All snapshots of one task: the older ones in files, and the rest here. Immutable.
 *
 * @param recent written by {@link Pieces}, or empty
 */
record SavedState(List<StateFile> files, byte[] recent) implements Serializable {
  record StateFile(String path, long size, long checksum) implements Serializable {}

  static final SavedState EMPTY = new SavedState(List.of(), new byte[0]);

  private static final long MOST_RECENT_BYTES = 64 << 10;
  private static final long MOST_BYTES_WITHOUT_FILES = 32 << 20;
  private static final int MOST_FILES = 32;

  /** What a new task is restored from. */
  List<byte[]> read() throws IOException {
    return readAll(files).inOrder().stream().map(Piece::bytes).toList();
  }

  /**
   * This state after one more snapshot.
   *
   * @param newFile which it may write, or null if the job has no directory for state
   */
  SavedState after(Pieces snapshot, Path newFile) throws IOException {
    Pieces unfiled = readAll(List.of());
    snapshot.inOrder().forEach(unfiled::add);
    if (unfiled.size() <= (newFile == null ? MOST_BYTES_WITHOUT_FILES : MOST_RECENT_BYTES)) {
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      unfiled.writeTo(bytes);
      return new SavedState(files, bytes.toByteArray());
    }
    if (newFile == null) {
      throw new JobFailure(
          String.format(
              "a task has more than the %d MiB of state that Spark's driver keeps for it. Pass"
                  + " --checkpoint_dir with a directory that all nodes share",
              MOST_BYTES_WITHOUT_FILES >> 20));
    }
    if (isDueForMerging()) {
      Pieces all = readAll(files);
      snapshot.inOrder().forEach(all::add);
      return new SavedState(List.of(write(all, newFile)), EMPTY.recent);
    }
    List<StateFile> more = new ArrayList<>(files);
    more.add(write(unfiled, newFile));
    return new SavedState(more, EMPTY.recent);
  }

  // Once the later files outweigh the first, rewriting all of them costs twice what they did.
  private boolean isDueForMerging() {
    long total = files.stream().mapToLong(StateFile::size).sum();
    return files.size() >= MOST_FILES || (!files.isEmpty() && total > 2 * files.get(0).size());
  }

  private Pieces readAll(List<StateFile> older) throws IOException {
    Pieces pieces = new Pieces();
    for (StateFile file : older) {
      verify(file);
      try (InputStream in = Files.newInputStream(Path.of(file.path()))) {
        pieces.addFrom(in);
      }
    }
    if (recent.length > 0) {
      pieces.addFrom(new ByteArrayInputStream(recent));
    }
    return pieces;
  }

  private static StateFile write(Pieces pieces, Path file) throws IOException {
    CRC32C checksum = new CRC32C();
    Directories.replaceDurably(file, out -> pieces.writeTo(new CheckedOutputStream(out, checksum)));
    return new StateFile(file.toString(), Files.size(file), checksum.getValue());
  }

  private static void verify(StateFile file) throws IOException {
    CRC32C checksum = new CRC32C();
    try (InputStream in = Files.newInputStream(Path.of(file.path()))) {
      in.transferTo(new CheckedOutputStream(OutputStream.nullOutputStream(), checksum));
    }
    if (checksum.getValue() != file.checksum()) {
      throw new JobFailure("its state in " + file.path() + " is damaged");
    }
  }
}
