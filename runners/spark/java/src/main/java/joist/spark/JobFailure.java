package joist.spark;

/** Ends a job, with a message that is meant for the user. */
final class JobFailure extends RuntimeException {
  private static final long serialVersionUID = 1;

  JobFailure(String message) {
    super(message);
  }
}
