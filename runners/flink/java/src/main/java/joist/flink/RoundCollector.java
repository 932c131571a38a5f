package joist.flink;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import joist.cluster.JobPlan;
import joist.cluster.Stage;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/**
 * Hears from every task of a streaming job. Once all have finished a round, a TestStream may play
 * its next event. Once all are done, the job ends. After a recovery they all speak again.
 */
final class RoundCollector extends AbstractStreamOperator<Void>
    implements OneInputStreamOperator<Tuple4<Integer, Integer, Long, Boolean>, Void> {
  /** A stage, a partition, the round that it has finished, and whether it is done. */
  static final TypeInformation<Tuple4<Integer, Integer, Long, Boolean>> STATUSES =
      Types.TUPLE(Types.INT, Types.INT, Types.LONG, Types.BOOLEAN);

  private static final long serialVersionUID = 1;

  private final JobPlan plan;
  private final int parallelism;

  // The tasks that are not done, by stage and partition, and the last round of each.
  private transient Map<List<Integer>, Long> unfinished;

  RoundCollector(JobPlan plan, int parallelism) {
    this.plan = plan;
    this.parallelism = parallelism;
  }

  @Override
  public void open() {
    unfinished = new HashMap<>();
    for (Stage stage : plan.stages()) {
      for (int partition = 0; partition < stage.width(parallelism); ++partition) {
        unfinished.put(List.of(stage.id(), partition), -1L);
      }
    }
  }

  @Override
  public void processElement(StreamRecord<Tuple4<Integer, Integer, Long, Boolean>> record) {
    Tuple4<Integer, Integer, Long, Boolean> status = record.getValue();
    List<Integer> task = List.of(status.f0, status.f1);
    if (status.f3) {
      unfinished.remove(task);
    } else {
      unfinished.replace(task, status.f2);
    }
    int round = Rounds.current();
    if (unfinished.isEmpty() && round != Rounds.END) {
      // To Flink, a job that is stopped with a savepoint has finished too.
      getRuntimeContext().addAccumulator("joist done", new LatestText());
      Rounds.begin(Rounds.END);
    } else if (hasScriptLeft() && unfinished.values().stream().allMatch(last -> last >= round)) {
      Rounds.begin(round + 1);
    }
  }

  @Override
  public void close() throws Exception {
    Rounds.begin(0); // For the next attempt.
    super.close();
  }

  private boolean hasScriptLeft() {
    return plan.stages().stream()
        .anyMatch(stage -> stage.isTestStream() && unfinished.containsKey(List.of(stage.id(), 0)));
  }
}
