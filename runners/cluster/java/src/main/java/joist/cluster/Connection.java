package joist.cluster;

import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;

/**
 * The frames of one task, as runners/cluster/worker/frames.h describes them. One thread may write
 * while another reads.
 */
final class Connection implements Closeable {
  enum Request {
    OPEN,
    RESTORE,
    START,
    PARCEL,
    END_INPUT,
    STEP,
    SNAPSHOT,
    CHECKPOINT_COMPLETE
  }

  private enum Reply {
    PARCEL,
    CREDIT,
    PIECE,
    SNAPSHOT_END,
    REPORT,
    IDLE,
    FAILURE
  }

  private static final int HEADER_BYTES = 21;

  // The JDK copies each transfer through a direct buffer of its size, and engines ration those.
  private static final int MOST_BYTES_AT_ONCE = 256 << 10;

  private final SocketChannel channel;

  Connection(Path socket) throws IOException {
    channel = SocketChannel.open(UnixDomainSocketAddress.of(socket));
  }

  void write(Request type, long first, long second, byte[] body) throws IOException {
    ByteBuffer header = ByteBuffer.allocate(HEADER_BYTES);
    header.put((byte) type.ordinal()).putLong(first).putLong(second).putInt(body.length);
    writeAll(header.array());
    writeAll(body);
  }

  Event read() throws IOException {
    ByteBuffer header = ByteBuffer.wrap(readExactly(HEADER_BYTES));
    Reply type = Reply.values()[header.get()];
    long first = header.getLong();
    long second = header.getLong();
    byte[] body = readExactly(header.getInt());
    return switch (type) {
      case PARCEL -> new Event.Parcel((int) first, (int) second, body);
      case CREDIT -> new Event.Credit((int) first);
      case PIECE -> new Event.Piece((int) first, second != 0, body);
      case SNAPSHOT_END -> new Event.SnapshotEnd();
      case REPORT -> new Event.Report(new String(body, StandardCharsets.US_ASCII));
      case IDLE -> new Event.Idle(first, second < 0, second < 0 ? Long.MAX_VALUE : second);
      case FAILURE -> throw new TaskFailure(new String(body, StandardCharsets.UTF_8), first != 0);
    };
  }

  @Override
  public void close() throws IOException {
    channel.close();
  }

  private void writeAll(byte[] bytes) throws IOException {
    for (int done = 0; done < bytes.length; ) {
      done += channel.write(nextSlice(bytes, done));
    }
  }

  private byte[] readExactly(int size) throws IOException {
    byte[] bytes = new byte[size];
    for (int done = 0; done < size; ) {
      int count = channel.read(nextSlice(bytes, done));
      if (count < 0) {
        throw new EOFException();
      }
      done += count;
    }
    return bytes;
  }

  private static ByteBuffer nextSlice(byte[] bytes, int done) {
    return ByteBuffer.wrap(bytes, done, Math.min(bytes.length - done, MOST_BYTES_AT_ONCE));
  }
}
