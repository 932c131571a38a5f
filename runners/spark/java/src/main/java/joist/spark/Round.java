package joist.spark;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import joist.cluster.Stage;
import joist.spark.Checkpoint.StageState;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;

/**
 * Takes a job from one checkpoint to the next, by giving a turn to each stage that has work.
 *
 * <p>Spark recomputes lost output from its lineage, but user code need not yield the same again. So
 * a task reads only the attempts that the driver has named, and when one of those has been
 * replaced, every stage that read it runs again. Spark's own rollback of indeterminate stages would
 * not do, since it stays within one Spark job and knows nothing of broadcasts.
 */
final class Round {
  private static final int MOST_PASSES = 8;

  private final JavaSparkContext spark;
  private final Broadcast<SparkJob> job;
  private final Checkpoint start;
  private final JobRun owner;

  // All by stage.
  private final Map<Integer, StageRun> runs = new HashMap<>();
  private final Map<Integer, Set<Long>> attemptsRead = new HashMap<>();
  private final List<StageState> states;

  Round(JavaSparkContext spark, Broadcast<SparkJob> job, Checkpoint start, JobRun owner) {
    this.spark = spark;
    this.job = job;
    this.start = start;
    this.owner = owner;
    states = new ArrayList<>(start.stages());
  }

  Checkpoint run() {
    List<Stage> stages = stagesWithWork();
    try {
      for (int pass = 0; pass < MOST_PASSES; ++pass) {
        if (stages.stream().allMatch(this::bringUpToDate)) {
          return new Checkpoint(start.round() + 1, start.parallelism(), states);
        }
      }
    } finally {
      runs.values().forEach(StageRun::discard);
    }
    throw new JobFailure(
        "Spark lost output "
            + MOST_PASSES
            + " times before the job could take a checkpoint. The executors' logs may say why.");
  }

  // A TestStream plays its next event only when nothing else can progress.
  private List<Stage> stagesWithWork() {
    List<Stage> all = job.value().plan().stages();
    long now = System.currentTimeMillis();
    Set<Stage> due =
        all.stream()
            .filter(stage -> states.get(stage.id()).dueMillis() <= now)
            .collect(Collectors.toSet());
    if (start.round() > 0 && !due.stream().allMatch(Stage::isTestStream)) {
      due.removeIf(Stage::isTestStream);
    }
    Set<Integer> chosen = new HashSet<>();
    for (Stage stage : all) {
      boolean isFed = stage.feeders().anyMatch(chosen::contains);
      if ((isFed || due.contains(stage)) && !states.get(stage.id()).isDone()) {
        chosen.add(stage.id());
      }
    }
    return all.stream().filter(stage -> chosen.contains(stage.id())).toList();
  }

  // Returns false if some input has changed since this pass saw it.
  private boolean bringUpToDate(Stage stage) {
    Set<Long> attempts = attemptsOf(runsOf(stage.feeders()));
    if (!attempts.equals(attemptsRead.put(stage.id(), attempts))) {
      StageRun outdated = runs.put(stage.id(), prepare(stage));
      if (outdated != null) {
        outdated.discard();
      }
    }
    StageRun run = runs.get(stage.id());
    label(stage);
    if (!owner.compute(stage, run)) {
      owner.warn(
          "Spark lost some input of '"
              + stage.name()
              + "' and computed it again. All that had read the lost data runs again too.");
      attemptsRead.remove(stage.id());
      return false;
    }
    states.set(stage.id(), StageState.after(run.summaries()));
    run.summaries().forEach(summary -> owner.report(summary.report()));
    return true;
  }

  private StageRun prepare(Stage stage) {
    int id = stage.id();
    List<StageRun> main = runsOf(stage.mainFeeders().stream());
    List<Broadcast<byte[][]>> sides =
        runsOf(stage.sideFeeders().stream()).stream().map(run -> run.sideInputOf(id)).toList();
    label(stage);
    StageRdd output =
        new StageRdd(
            spark.sc(),
            new Assignment(job, id, start.round() + 1, attemptsOf(main), sides),
            main.stream().map(run -> run.mainInputOf(id)).toList(),
            start.stages().get(id).tasks());
    output.setName(stage.name());
    return new StageRun(spark, output, new ShuffleLayout(job.value(), id));
  }

  // For Spark's web page.
  private void label(Stage stage) {
    spark.setCallSite(stage.name());
    spark.setJobDescription(job.value().plan().name() + ", round " + (start.round() + 1));
  }

  private List<StageRun> runsOf(Stream<Integer> stages) {
    return stages.distinct().filter(runs::containsKey).map(runs::get).toList();
  }

  private static Set<Long> attemptsOf(List<StageRun> producers) {
    return producers.stream().flatMap(run -> run.attempts().stream()).collect(Collectors.toSet());
  }
}
