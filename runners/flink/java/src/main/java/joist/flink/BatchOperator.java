package joist.flink;

import java.util.List;
import joist.cluster.Event;
import joist.cluster.JobPlan;
import joist.cluster.Stage;
import joist.cluster.StageTask;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** A stage of a batch job, which has one turn. After a failure Flink runs it again. */
final class BatchOperator extends StageOperator implements BoundedOneInput {
  private static final long serialVersionUID = 1;

  private transient boolean isDone;

  BatchOperator(JobPlan plan, Stage stage, int parallelism) {
    super(plan, stage, parallelism);
  }

  @Override
  public void open() throws Exception {
    openTask(StageTask.Pace.IN_TURNS, List.of());
    if (!stage.needsStableInput()) {
      task.checkpointComplete(StageTask.NO_CHECKPOINTS);
    }
  }

  @Override
  public void processElement(StreamRecord<Tuple2<Integer, byte[]>> record) throws Exception {
    send(record.getValue().f1);
  }

  @Override
  public void endInput() throws Exception {
    // Only now is it certain that Flink has lost none of the input.
    task.checkpointComplete(StageTask.NO_CHECKPOINTS);
    task.endInput();
    while (!isDone) {
      handleNext(true);
    }
  }

  @Override
  void onEvent(Event event) {
    if (event instanceof Event.Idle idle) {
      if (!idle.isDone()) {
        throw new IllegalStateException("'" + stage.name() + "' did not get all of its input.");
      }
      isDone = true;
    }
  }
}
