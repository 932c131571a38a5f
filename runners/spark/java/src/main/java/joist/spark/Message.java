package joist.spark;

/** What a job server and a driver say to each other. runners/spark/src/channel.h lists them. */
record Message(String word, String text) {
  static final Message DONE = new Message("done", "");
  static final Message CANCELLED = new Message("cancelled", "");

  static Message failed(String reason) {
    return new Message("failed", reason);
  }

  static Message parse(String wire) {
    String[] parts = wire.split(" ", 2);
    return new Message(parts[0], parts[1]);
  }

  @Override
  public String toString() {
    return word + " " + text.replace('\0', ' ');
  }
}
