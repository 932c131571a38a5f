package joist.spark;

/** The server that follows a job. It may go away, and a later one take its place. Thread-safe. */
final class Audience {
  // All guarded by this, and null until they are known.
  private Client client;
  private Message introduction;
  private Message outcome;

  synchronized void admit(Client server) {
    client = server;
    tell(introduction);
    tell(outcome);
  }

  /** Where the job runs, which each server is told. */
  synchronized void introduce(Message message) {
    introduction = message;
    tell(message);
  }

  /** How the job has ended, which each server is told. */
  synchronized void announce(Message message) {
    outcome = message;
    tell(message);
  }

  /** Lost if there is no server just now. */
  synchronized void tell(Message message) {
    if (client != null && message != null && !client.write(message)) {
      client = null;
    }
  }
}
