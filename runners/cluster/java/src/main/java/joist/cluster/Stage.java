package joist.cluster;

import java.io.Serializable;
import java.util.List;
import java.util.stream.Stream;

/**
 * One stage of a job, and the stages that send to its main input and to its side inputs.
 *
 * @param name made of the user's transform names
 * @param storedName under which its state is kept, the same when the pipeline is submitted again
 */
public record Stage(
    int id,
    String name,
    String storedName,
    boolean isTestStream,
    boolean needsStableInput,
    List<Integer> mainFeeders,
    List<Integer> sideFeeders)
    implements Serializable {

  /** How many tasks it has. With no main input there is nothing to share out. */
  public int width(int parallelism) {
    return mainFeeders.isEmpty() ? 1 : parallelism;
  }

  /** Those of both kinds, so one may come twice. */
  public Stream<Integer> feeders() {
    return Stream.concat(mainFeeders.stream(), sideFeeders.stream());
  }

  public boolean reads(Stage other) {
    return mainFeeders.contains(other.id) || sideFeeders.contains(other.id);
  }

  public boolean isRoot() {
    return mainFeeders.isEmpty() && sideFeeders.isEmpty();
  }
}
