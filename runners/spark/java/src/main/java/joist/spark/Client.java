package joist.spark;

import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.util.Optional;

/** A connection from a job server. One thread reads, and any may write. */
final class Client implements Closeable {
  private final SocketChannel channel;
  private final ByteBuffer unread = ByteBuffer.allocate(4096).flip();

  Client(SocketChannel channel) {
    this.channel = channel;
  }

  /** Empty once the server has gone. */
  Optional<Message> read() {
    ByteArrayOutputStream message = new ByteArrayOutputStream();
    while (unread.hasRemaining() || refill()) {
      byte next = unread.get();
      if (next == 0) {
        return Optional.of(Message.parse(message.toString(StandardCharsets.UTF_8)));
      }
      message.write(next);
    }
    return Optional.empty();
  }

  /** Returns false if the server has gone. */
  synchronized boolean write(Message message) {
    ByteBuffer bytes = StandardCharsets.UTF_8.encode(message + "\0");
    try {
      while (bytes.hasRemaining()) {
        channel.write(bytes);
      }
      return true;
    } catch (IOException gone) {
      return false;
    }
  }

  @Override
  public void close() throws IOException {
    channel.close();
  }

  private boolean refill() {
    try {
      return channel.read(unread.clear()) > 0;
    } catch (IOException gone) {
      return false;
    } finally {
      unread.flip();
    }
  }
}
