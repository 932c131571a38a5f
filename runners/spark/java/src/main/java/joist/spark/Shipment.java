package joist.spark;

import java.io.Serializable;

/** What a task writes to its stage's shuffle. */
interface Shipment extends Serializable {
  /** Drawn at random each time that a task runs. No two attempts need have the same output. */
  long attempt();

  /** A parcel for {@code stage}. One for a side input goes by way of the driver. */
  record Parcel(long attempt, int stage, byte[] bytes) implements Shipment {}

  /** The last that each consumer gets, and so the proof that it has read that attempt. */
  record End(long attempt) implements Shipment {}

  /** For the driver: the task was given input from an attempt that the driver had not named. */
  record Stale(long attempt) implements Shipment {}

  /**
   * For the driver: how a turn ended.
   *
   * @param location of the executor that may still have the task open
   * @param waitMillis until the task has work without new input, or Long.MAX_VALUE
   * @param report the task's metrics and logs, for the job server
   */
  record Summary(
      long attempt,
      int partition,
      String location,
      boolean isDone,
      long waitMillis,
      SavedState state,
      String report)
      implements Shipment {}
}
