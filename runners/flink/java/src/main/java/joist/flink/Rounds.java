package joist.flink;

import java.util.concurrent.CompletableFuture;

/**
 * How the end of a streaming job's graph speaks to its start. Flink has no edge in that direction,
 * but it runs the two in one slot, and so in one class loader. Thread-safe.
 */
final class Rounds {
  /** Follows the last round. */
  static final int END = Integer.MAX_VALUE;

  // Both are guarded by the class.
  private static int current;
  private static CompletableFuture<Void> change = new CompletableFuture<>();

  private Rounds() {}

  static synchronized int current() {
    return current;
  }

  /** Completes once the current round is another. */
  static synchronized CompletableFuture<Void> leaving(int round) {
    return round == current ? change : CompletableFuture.completedFuture(null);
  }

  static synchronized void begin(int round) {
    current = round;
    CompletableFuture<Void> past = change;
    change = new CompletableFuture<>();
    past.complete(null);
  }
}
