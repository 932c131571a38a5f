package joist.cluster;

import java.io.BufferedReader;
import java.io.Closeable;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * The native worker of one job in one JVM. Its tasks share its SDK harnesses and its memory. When
 * it is closed or the JVM dies, it stops them, removes its files and exits. Thread-safe.
 */
public final class WorkerProcess implements Closeable {
  /** How the engine has brought the job's files to this node. */
  public interface JobFiles {
    /** Makes {@code target} a copy of the named file, or a link to it. */
    void place(String name, Path target) throws IOException;
  }

  private static final String PROGRAM = "worker";
  private static final String READY = "ready";
  private static final int START_SECONDS = 60;
  private static final int MOST_PARENT_BYTES = 64;
  private static final int QUOTED_LINES = 5;

  private final Process process;
  private final Path directory;
  private final Path socket;
  private final CountDownLatch readyOrEnded = new CountDownLatch(1);
  private final Deque<String> lastLines = new ArrayDeque<>(); // Guarded by itself.
  private final Thread watcher = new Thread(this::watch, "joist-worker-watcher");

  private WorkerProcess(Process process, Path directory, Path socket) {
    this.process = process;
    this.directory = directory;
    this.socket = socket;
  }

  /** Unpacks the job in a new directory under {@code scratch}, and starts its worker there. */
  public static WorkerProcess start(JobPlan plan, JobFiles files, Path scratch)
      throws IOException, InterruptedException {
    Path directory = Files.createTempDirectory(scratch, "joist-").toAbsolutePath();
    Path socket = newSocketPath();
    WorkerProcess worker;
    try {
      unpack(plan, files, directory);
      worker = new WorkerProcess(launch(directory, socket), directory, socket);
    } catch (IOException failure) {
      removeFiles(directory, socket);
      throw failure;
    }
    worker.awaitReady();
    return worker;
  }

  /**
   * Starts one partition of a stage.
   *
   * @param restored the pieces of its key groups, in order within each, and the shared pieces of at
   *     least the tasks that had those key groups. Empty for a new task.
   * @param onEvent called on another thread whenever an event has come. It must not block.
   */
  public StageTask open(
      int stage,
      int partition,
      int parallelism,
      StageTask.Pace pace,
      Iterable<byte[]> restored,
      Runnable onEvent)
      throws IOException {
    StageTask task = new StageTask(this, connect(), onEvent);
    try {
      task.start(stage, partition, parallelism, pace, restored);
    } catch (IOException | RuntimeException failure) {
      task.close();
      throw failure;
    }
    return task;
  }

  public boolean isAlive() {
    return process.isAlive();
  }

  /** Returns before the worker has exited. */
  @Override
  public void close() throws IOException {
    process.getOutputStream().close();
  }

  /** What became of the worker, if that is why a connection broke. */
  IOException explainLoss(IOException symptom) {
    try {
      watcher.join(TimeUnit.SECONDS.toMillis(1));
    } catch (InterruptedException cancelled) {
      Thread.currentThread().interrupt();
    }
    if (isAlive()) {
      return symptom;
    }
    synchronized (lastLines) {
      String quote = lastLines.isEmpty() ? "" : " Its last lines:\n" + String.join("\n", lastLines);
      return new TaskFailure(
          "Joist's worker exited with status " + process.exitValue() + "." + quote, false);
    }
  }

  // It may have only about 100 bytes, which engines' directories exceed.
  private static Path newSocketPath() throws IOException {
    String temporary = System.getProperty("java.io.tmpdir");
    Path parent = Path.of(temporary.length() <= MOST_PARENT_BYTES ? temporary : "/tmp");
    return Files.createTempDirectory(parent, "joist-").resolve("socket").toAbsolutePath();
  }

  private static void unpack(JobPlan plan, JobFiles files, Path directory) throws IOException {
    for (String name : plan.files()) {
      Path target = directory.resolve(name);
      Files.createDirectories(target.getParent());
      files.place(name, target);
      target.toFile().setExecutable(true); // If this fails, so does starting it, with the reason.
    }
  }

  private static Process launch(Path directory, Path socket) throws IOException {
    ProcessBuilder builder =
        new ProcessBuilder(directory.resolve(PROGRAM).toString(), socket.toString());
    // Harnesses inherit this, and so find the libraries that came with them.
    builder.environment().merge("LD_LIBRARY_PATH", directory + "/lib", (a, b) -> b + ":" + a);
    return builder.directory(directory.toFile()).redirectErrorStream(true).start();
  }

  private void awaitReady() throws IOException, InterruptedException {
    watcher.setDaemon(true);
    watcher.setContextClassLoader(null);
    watcher.start();
    boolean isReady = false;
    try {
      isReady = readyOrEnded.await(START_SECONDS, TimeUnit.SECONDS);
    } finally {
      if (!isReady) {
        process.destroyForcibly();
      }
    }
    if (!isReady) {
      throw new TaskFailure("Joist's worker did not start in " + START_SECONDS + " s.", false);
    }
  }

  private Connection connect() throws IOException {
    try {
      return new Connection(socket);
    } catch (IOException symptom) {
      throw explainLoss(symptom);
    }
  }

  // Copies the worker's output to the engine's own, and clears up if the worker could not.
  private void watch() {
    try (BufferedReader output = process.inputReader(StandardCharsets.UTF_8)) {
      for (String line = output.readLine(); line != null; line = output.readLine()) {
        note(line);
      }
      process.waitFor();
      removeFiles(directory, socket);
    } catch (IOException | InterruptedException failure) {
      System.err.println("joist-worker: " + failure);
    } finally {
      readyOrEnded.countDown();
    }
  }

  private void note(String line) {
    if (line.equals(READY)) {
      readyOrEnded.countDown();
      return;
    }
    System.err.println("joist-worker: " + line);
    synchronized (lastLines) {
      lastLines.addLast(line);
      if (lastLines.size() > QUOTED_LINES) {
        lastLines.removeFirst();
      }
    }
  }

  private static void removeFiles(Path directory, Path socket) throws IOException {
    Files.deleteIfExists(socket);
    Files.deleteIfExists(socket.getParent());
    if (Files.exists(directory)) {
      try (Stream<Path> paths = Files.walk(directory)) {
        for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) {
          Files.delete(path);
        }
      }
    }
  }
}
