package joist.spark;

import java.io.EOFException;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/**
 * The driver of a Spark application, which runs the jobs that job servers hand it through a socket.
 * Starting an application takes seconds, so it stays a while for the next job.
 */
public final class Driver {
  private static final Duration LONGEST_IDLENESS = Duration.ofSeconds(30);
  private static final Duration TIME_TO_EXPLAIN = Duration.ofSeconds(1);
  private static final long REVIEW_MILLIS = 500;

  private final Path directory;
  private final Application application;

  // All guarded by this.
  private final Map<String, JobRun> jobs = new HashMap<>();
  private int leases;
  private boolean wasLeased;
  private long idleSinceNanos = System.nanoTime();

  private Driver(Path directory, String master) throws IOException {
    this.directory = directory;
    application = new Application(master, directory);
  }

  /** Takes a private directory, which it removes when it exits, and the master's URL. */
  public static void main(String[] arguments) throws IOException, InterruptedException {
    Driver driver = new Driver(Path.of(arguments[0]), arguments[1]);
    ServerSocketChannel listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
    listener.bind(UnixDomainSocketAddress.of(driver.directory.resolve("socket")));
    Relay.deliverTo(driver::find);
    driver.application.start();
    Threads.startDaemon("joist-listener", () -> driver.accept(listener));
    driver.exitWhenUnused();
  }

  private synchronized Optional<JobRun> find(String id) {
    return Optional.ofNullable(jobs.get(id));
  }

  private void accept(ServerSocketChannel listener) {
    try {
      while (true) {
        Client client = new Client(listener.accept());
        Threads.startDaemon("joist-client", () -> serve(client));
      }
    } catch (IOException failure) {
      System.err.println("The driver cannot take any more jobs: " + failure);
    }
  }

  private void serve(Client client) {
    try (client) {
      Optional<Submission> submission = Submission.read(client);
      if (submission.isPresent()) {
        findOrStart(submission.get()).serve(client);
      } else {
        holdLease(client);
      }
    } catch (EOFException onlyLooked) {
      return; // That is how a server learns whether the driver is still there.
    } catch (IOException | InterruptedException failure) {
      System.err.println("The driver has dropped a connection: " + failure);
    }
  }

  // A server holds a lease for as long as it may send more jobs. When it has given that up, the end
  // of the connection tells it that the driver has exited, or has a reason to stay.
  private void holdLease(Client client) throws InterruptedException {
    synchronized (this) {
      ++leases;
      wasLeased = true;
    }
    client.read();
    synchronized (this) {
      --leases;
      notifyAll();
      while (isUnused()) {
        wait();
      }
    }
  }

  private synchronized JobRun findOrStart(Submission submission) {
    JobRun run = jobs.get(submission.id());
    if (run == null) {
      run = new JobRun(application, submission, () -> forget(submission.id()));
      jobs.put(submission.id(), run);
      Threads.startDaemon("joist-job", run::run);
    }
    return run;
  }

  private synchronized void forget(String id) {
    jobs.remove(id);
    idleSinceNanos = System.nanoTime();
    notifyAll();
  }

  private boolean isUnused() {
    boolean isAbandoned = wasLeased && leases == 0;
    Duration patience = application.hasFailedToStart() ? TIME_TO_EXPLAIN : LONGEST_IDLENESS;
    boolean isIdle = System.nanoTime() - idleSinceNanos > patience.toNanos();
    return jobs.isEmpty() && (isAbandoned || isIdle);
  }

  // Keeps the lock, so that no job starts meanwhile. Servers take their jobs to a new driver.
  private synchronized void exitWhenUnused() throws InterruptedException {
    while (!isUnused() && !application.hasStopped()) {
      wait(REVIEW_MILLIS);
    }
    Directories.removeQuietly(directory);

    // The master frees the executors once it loses the connection. Stopping in order is far slower.
    Runtime.getRuntime().halt(0);
  }
}
