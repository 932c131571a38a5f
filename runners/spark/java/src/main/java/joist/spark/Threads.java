package joist.spark;

/** Threads that do not keep the JVM alive. */
final class Threads {
  private Threads() {}

  static void startDaemon(String name, Runnable work) {
    Thread thread = new Thread(work, name);
    thread.setDaemon(true);
    thread.start();
  }
}
