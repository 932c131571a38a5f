package joist.spark;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import joist.cluster.Event.Piece;

/** The net effect of some consecutive snapshots of one task. */
final class Pieces {
  private final Map<Integer, List<Piece>> byKeyGroup = new TreeMap<>();

  void add(Piece piece) {
    if (!piece.appends()) {
      byKeyGroup.remove(piece.keyGroup());
    }
    byKeyGroup.computeIfAbsent(piece.keyGroup(), group -> new ArrayList<>()).add(piece);
  }

  List<Piece> inOrder() {
    return byKeyGroup.values().stream().flatMap(List::stream).toList();
  }

  long size() {
    return inOrder().stream().mapToLong(piece -> piece.bytes().length).sum();
  }

  void writeTo(OutputStream target) throws IOException {
    DataOutputStream out = new DataOutputStream(new BufferedOutputStream(target));
    List<Piece> pieces = inOrder();
    out.writeInt(pieces.size());
    for (Piece piece : pieces) {
      out.writeInt(piece.keyGroup());
      out.writeBoolean(piece.appends());
      out.writeInt(piece.bytes().length);
      out.write(piece.bytes());
    }
    out.flush();
  }

  /** Adds what {@link #writeTo} has written. */
  void addFrom(InputStream source) throws IOException {
    DataInputStream in = new DataInputStream(new BufferedInputStream(source));
    for (int left = in.readInt(); left > 0; --left) {
      add(new Piece(in.readInt(), in.readBoolean(), in.readNBytes(in.readInt())));
    }
  }
}
