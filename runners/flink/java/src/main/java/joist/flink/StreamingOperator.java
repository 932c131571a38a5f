package joist.flink;

import java.util.ArrayList;
import java.util.List;
import joist.cluster.Event;
import joist.cluster.JobPlan;
import joist.cluster.Stage;
import joist.cluster.StageTask;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/**
 * A stage of a streaming job. The pieces of each of Joist's key groups are a list in Flink's keyed
 * state, under one key of Flink's key group of the same number, so Flink can move them.
 */
final class StreamingOperator extends StageOperator {
  private static final long serialVersionUID = 1;

  private transient ListState<byte[]> keyedPieces;
  private transient ListState<byte[]> sharedPieces;
  private transient Integer[] keys; // By key group.

  StreamingOperator(JobPlan plan, Stage stage, int parallelism) {
    super(plan, stage, parallelism);
  }

  @Override
  public void initializeState(StateInitializationContext context) throws Exception {
    keyedPieces = context.getKeyedStateStore().getListState(describe("key groups"));
    sharedPieces = context.getOperatorStateStore().getUnionListState(describe("tasks"));
    keys = new Integer[plan.keyGroups()];
    for (int key = 0, missing = keys.length; missing > 0; ++key) {
      int keyGroup = KeyGroupRangeAssignment.assignToKeyGroup(key, keys.length);
      if (keys[keyGroup] == null) {
        keys[keyGroup] = key;
        --missing;
      }
    }
  }

  @Override
  public void open() throws Exception {
    List<byte[]> restored = new ArrayList<>();
    sharedPieces.get().forEach(restored::add);
    int width = getRuntimeContext().getTaskInfo().getNumberOfParallelSubtasks();
    int end = plan.firstKeyGroup(partition() + 1, width);
    for (int keyGroup = plan.firstKeyGroup(partition(), width); keyGroup < end; ++keyGroup) {
      setCurrentKey(keys[keyGroup]);
      keyedPieces.get().forEach(restored::add);
    }
    openTask(StageTask.Pace.CONTINUOUS, restored);
  }

  /** A parcel has many keys, and Flink sees none of them. */
  @Override
  public void setKeyContextElement1(@SuppressWarnings("rawtypes") StreamRecord record) {}

  @Override
  public void processElement(StreamRecord<Tuple2<Integer, byte[]>> record) throws Exception {
    if (stage.isRoot()) {
      task.step(record.getValue().f0);
    } else {
      send(record.getValue().f1);
    }
  }

  /** The output of all that the snapshot covers goes out ahead of the barrier. */
  @Override
  public void prepareSnapshotPreBarrier(long checkpoint) throws Exception {
    task.snapshot(checkpoint);
    Event event;
    do {
      event = handleNext(true);
    } while (!(event instanceof Event.SnapshotEnd));
  }

  @Override
  public void notifyCheckpointComplete(long checkpoint) throws Exception {
    super.notifyCheckpointComplete(checkpoint);
    task.checkpointComplete(checkpoint);
  }

  @Override
  void onEvent(Event event) throws Exception {
    if (event instanceof Event.Piece piece) {
      keep(piece);
    } else if (event instanceof Event.Idle idle) {
      output.collect(
          new StreamRecord<>(Tuple4.of(stage.id(), partition(), idle.round(), idle.isDone())));
    }
  }

  private void keep(Event.Piece piece) throws Exception {
    ListState<byte[]> pieces = sharedPieces;
    if (piece.keyGroup() != Event.Piece.SHARED) {
      setCurrentKey(keys[piece.keyGroup()]);
      pieces = keyedPieces;
    }
    if (piece.appends()) {
      pieces.add(piece.bytes());
    } else {
      pieces.update(List.of(piece.bytes()));
    }
  }

  private static ListStateDescriptor<byte[]> describe(String name) {
    return new ListStateDescriptor<>(name, BytePrimitiveArraySerializer.INSTANCE);
  }
}
