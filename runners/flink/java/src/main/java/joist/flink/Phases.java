package joist.flink;

import java.util.Comparator;
import java.util.List;
import joist.cluster.JobPlan;
import joist.cluster.Stage;

/**
 * The order of a batch job's stages. When Flink runs a lost task again, it also runs all that have
 * read from it, finished or not. So a stage that needs stable input, as the last of a file sink
 * does, begins a new phase, and waits for the whole of the one before.
 */
final class Phases {
  private final List<Stage> stages;
  private final int[] phases; // By stage.

  Phases(JobPlan plan) {
    stages = plan.stages();
    phases = new int[stages.size()];
    for (Stage stage : stages) {
      int latest = stage.feeders().map(feeder -> phases[feeder]).reduce(0, Math::max);
      phases[stage.id()] = stage.needsStableInput() ? latest + 1 : latest;
    }
  }

  /** Each comes after all that it reads or awaits. */
  List<Stage> inOrder() {
    return stages.stream().sorted(Comparator.comparingInt(this::phaseOf)).toList();
  }

  /** The stages that must end before this one starts, although it reads nothing of theirs. */
  List<Integer> awaitedBy(Stage stage) {
    if (!stage.needsStableInput()) {
      return List.of();
    }
    return stages.stream()
        .filter(other -> phaseOf(other) == phaseOf(stage) - 1)
        .filter(other -> !other.isRoot()) // It has no input to lose.
        .filter(other -> !stage.reads(other) && isLastOfItsPhase(other))
        .map(Stage::id)
        .toList();
  }

  private boolean isLastOfItsPhase(Stage stage) {
    return stages.stream().noneMatch(next -> next.reads(stage) && phaseOf(next) == phaseOf(stage));
  }

  private int phaseOf(Stage stage) {
    return phases[stage.id()];
  }
}
