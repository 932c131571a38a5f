package joist.cluster;

/** What a task says to its engine. */
public interface Event {
  /** A block or a watermark. Those of one task must reach each partition in order. */
  record Parcel(int stage, int partition, byte[] bytes) implements Event {
    /** The partition of what goes to a side input: every task of the stage needs it. */
    public static final int BROADCAST = -1;
  }

  /**
   * Part of a snapshot. The engine keeps a list of pieces for each key group, and a piece either
   * joins its list or replaces it. A key group that has not changed gets none.
   */
  record Piece(int keyGroup, boolean appends, byte[] bytes) implements Event {
    /** The key group of the one piece that every snapshot has, and that concerns the whole task. */
    public static final int SHARED = -1;
  }

  /** The snapshot holds the effects of all parcels before this, and of none after it. */
  record SnapshotEnd() implements Event {}

  /** {@link StageTask#canSend} may have become true. */
  record Credit(int bytes) implements Event {}

  /** The task's metrics so far and its recent logs, for the job server. Only the last matters. */
  record Report(String text) implements Event {}

  /**
   * The task has finished a round or a turn, or all its work.
   *
   * @param waitMillis until it has work even if no input comes, or Long.MAX_VALUE
   */
  record Idle(long round, boolean isDone, long waitMillis) implements Event {}
}
