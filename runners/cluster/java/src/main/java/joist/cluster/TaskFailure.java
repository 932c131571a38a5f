package joist.cluster;

import java.io.IOException;

/** A task has failed, with a message that is meant for the user. */
public final class TaskFailure extends IOException {
  private static final long serialVersionUID = 1;

  private final boolean isPermanent;

  // Engines report failures as stack traces. FindTaskFailure() in C++ looks for these marks.
  TaskFailure(String message, boolean isPermanent) {
    super("<joist>" + message + "</joist>");
    this.isPermanent = isPermanent;
  }

  /** Whether the task would fail again on any node, as when user code has used up its attempts. */
  public boolean isPermanent() {
    return isPermanent;
  }
}
