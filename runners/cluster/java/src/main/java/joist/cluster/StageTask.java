package joist.cluster;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import joist.cluster.Connection.Request;

/**
 * One partition of one stage, which runs in the native worker. For one thread at a time. No request
 * waits for the task: its answers, and its failure, come through {@link #poll} and {@link #take}.
 */
public final class StageTask implements Closeable {
  /** When a task may work. */
  public enum Pace {
    /** All the time. */
    CONTINUOUS,
    /** In turns. Each gets its parcels and {@link #endInput}, and ends with an Idle event. */
    IN_TURNS
  }

  /** For {@link #checkpointComplete}: whatever the task does from now on counts as durable. */
  public static final long NO_CHECKPOINTS = Long.MAX_VALUE;

  // The worker gives credit for a quarter of this at a time.
  private static final int MOST_BYTES_IN_FLIGHT = 8 << 20;
  private static final int MOST_WAITING_EVENTS = 8;
  private static final byte[] NO_BODY = {};

  private record Received(Event event, IOException failure) {}

  private final WorkerProcess worker;
  private final Connection connection;
  private final BlockingQueue<Received> received = new ArrayBlockingQueue<>(MOST_WAITING_EVENTS);
  private final Thread reader;
  private long bytesInFlight;

  StageTask(WorkerProcess worker, Connection connection, Runnable onEvent) {
    this.worker = worker;
    this.connection = connection;
    reader = new Thread(() -> readEvents(onEvent), "joist-task-reader");
    reader.setDaemon(true);
  }

  void start(int stage, int partition, int parallelism, Pace pace, Iterable<byte[]> restored)
      throws IOException {
    reader.start();
    byte[] shape = ByteBuffer.allocate(5).putInt(parallelism).put((byte) pace.ordinal()).array();
    request(Request.OPEN, stage, partition, shape);
    for (byte[] piece : restored) {
      request(Request.RESTORE, 0, 0, piece);
    }
    request(Request.START, 0, 0, NO_BODY);
  }

  /** While this is false the task is behind, and the caller should take events. */
  public boolean canSend() {
    return bytesInFlight < MOST_BYTES_IN_FLIGHT;
  }

  /** Hands over the bytes of a parcel that was addressed to this task. */
  public void send(byte[] parcel) throws IOException {
    bytesInFlight += parcel.length;
    request(Request.PARCEL, 0, 0, parcel);
  }

  /** Says that a turn's parcels have all been sent. */
  public void endInput() throws IOException {
    request(Request.END_INPUT, 0, 0, NO_BODY);
  }

  /** Starts a round at a continuous root. In each after round 0, a TestStream plays one event. */
  public void step(long round) throws IOException {
    request(Request.STEP, round, 0, NO_BODY);
  }

  /** Ends the open bundle and takes a snapshot. Send no parcel until it has ended. */
  public void snapshot(long id) throws IOException {
    request(Request.SNAPSHOT, id, 0, NO_BODY);
  }

  /** Finalizes the bundles, and releases the stable input, that came before that snapshot. */
  public void checkpointComplete(long id) throws IOException {
    request(Request.CHECKPOINT_COMPLETE, id, 0, NO_BODY);
  }

  /** The next event, or null if there is none yet. */
  public Event poll() throws IOException {
    Received next = received.poll();
    return next == null ? null : unwrap(next);
  }

  public Event take() throws IOException, InterruptedException {
    return unwrap(received.take());
  }

  /** Cancels whatever the task is still doing. */
  @Override
  public void close() throws IOException {
    reader.interrupt();
    connection.close();
  }

  // A task that has failed goes on reading, so only the loss of the worker makes this throw.
  private void request(Request type, long first, long second, byte[] body) throws IOException {
    try {
      connection.write(type, first, second, body);
    } catch (IOException symptom) {
      throw worker.explainLoss(symptom);
    }
  }

  private Event unwrap(Received next) throws IOException {
    if (next.failure() != null) {
      received.add(next); // For any later call.
      throw next.failure() instanceof TaskFailure known
          ? known
          : worker.explainLoss(next.failure());
    }
    if (next.event() instanceof Event.Credit credit) {
      bytesInFlight -= credit.bytes();
    }
    return next.event();
  }

  private void readEvents(Runnable onEvent) {
    try {
      Received next;
      do {
        next = receive();
        received.put(next);
        onEvent.run();
      } while (next.failure() == null);
    } catch (InterruptedException closed) {
      Thread.currentThread().interrupt();
    }
  }

  private Received receive() {
    try {
      return new Received(connection.read(), null);
    } catch (IOException failure) {
      return new Received(null, failure);
    } catch (OutOfMemoryError failure) {
      return new Received(null, new IOException(failure));
    }
  }
}
