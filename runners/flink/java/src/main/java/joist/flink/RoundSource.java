package joist.flink;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/**
 * The input of a job's root stages. In a batch job it is empty. In a streaming job it announces
 * each round, and stays open until all stages are done: a task whose input has ended gets no more
 * checkpoint barriers, and a splittable DoFn reads on long after its own has. It keeps no state.
 */
final class RoundSource implements Source<Tuple2<Integer, byte[]>, SourceSplit, Void> {
  private static final long serialVersionUID = 1;

  private final boolean isBatch;

  RoundSource(boolean isBatch) {
    this.isBatch = isBatch;
  }

  @Override
  public Boundedness getBoundedness() {
    return isBatch ? Boundedness.BOUNDED : Boundedness.CONTINUOUS_UNBOUNDED;
  }

  @Override
  public SourceReader<Tuple2<Integer, byte[]>, SourceSplit> createReader(
      SourceReaderContext context) {
    return new Reader();
  }

  @Override
  public SplitEnumerator<SourceSplit, Void> createEnumerator(
      SplitEnumeratorContext<SourceSplit> context) {
    return new NoSplits();
  }

  @Override
  public SplitEnumerator<SourceSplit, Void> restoreEnumerator(
      SplitEnumeratorContext<SourceSplit> context, Void checkpoint) {
    return new NoSplits();
  }

  @Override
  public SimpleVersionedSerializer<SourceSplit> getSplitSerializer() {
    return new NoBytes<>();
  }

  @Override
  public SimpleVersionedSerializer<Void> getEnumeratorCheckpointSerializer() {
    return new NoBytes<>();
  }

  @SuppressWarnings("try") // Flink's interface lets close() throw anything.
  private final class Reader implements SourceReader<Tuple2<Integer, byte[]>, SourceSplit> {
    private int announced = -1;

    @Override
    public InputStatus pollNext(ReaderOutput<Tuple2<Integer, byte[]>> output) {
      int round = Rounds.current();
      if (isBatch || round == Rounds.END) {
        return InputStatus.END_OF_INPUT;
      }
      if (round != announced) {
        announced = round;
        output.collect(Tuple2.of(round, new byte[0]));
      }
      return InputStatus.NOTHING_AVAILABLE;
    }

    @Override
    public CompletableFuture<Void> isAvailable() {
      return Rounds.leaving(announced);
    }

    @Override
    public List<SourceSplit> snapshotState(long checkpoint) {
      return List.of();
    }

    @Override
    public void start() {}

    @Override
    public void addSplits(List<SourceSplit> splits) {}

    @Override
    public void notifyNoMoreSplits() {}

    @Override
    public void close() {}
  }

  private static final class NoSplits implements SplitEnumerator<SourceSplit, Void> {
    @Override
    public Void snapshotState(long checkpoint) {
      return null;
    }

    @Override
    public void start() {}

    @Override
    public void handleSplitRequest(int subtask, String host) {}

    @Override
    public void addSplitsBack(List<SourceSplit> splits, int subtask) {}

    @Override
    public void addReader(int subtask) {}

    @Override
    public void close() {}
  }

  private static final class NoBytes<T> implements SimpleVersionedSerializer<T> {
    @Override
    public int getVersion() {
      return 1;
    }

    @Override
    public byte[] serialize(T nothing) {
      return new byte[0];
    }

    @Override
    public T deserialize(int version, byte[] bytes) {
      return null;
    }
  }
}
