package joist.spark;

import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import joist.spark.Shipment.Summary;
import org.apache.spark.Dependency;
import org.apache.spark.NarrowDependency;
import org.apache.spark.Partition;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import scala.Tuple2;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;
import scala.reflect.ClassTag;

/** The output of one stage in one round, keyed as its {@link ShuffleLayout} says. */
final class StageRdd extends RDD<Tuple2<Integer, Shipment>> {
  /** The consecutive partitions of a producer's shuffle that hold this stage's main input. */
  static final class Input extends NarrowDependency<Tuple2<Integer, Shipment>> {
    private static final long serialVersionUID = 1;

    private final int first;

    Input(RDD<Tuple2<Integer, Shipment>> shuffled, int first) {
      super(shuffled);
      this.first = first;
    }

    @Override
    public Seq<Object> getParents(int partition) {
      return toScala(List.<Object>of(first + partition));
    }
  }

  /**
   * One task.
   *
   * @param inputs one for each Input
   * @param previous null before its first turn
   */
  private record Task(int index, List<Partition> inputs, Summary previous) implements Partition {}

  private static final long serialVersionUID = 1;

  private final Assignment assignment;
  private final Input[] inputs;
  private final transient List<Summary> previous;

  StageRdd(SparkContext spark, Assignment assignment, List<Input> inputs, List<Summary> previous) {
    super(spark, toScala(List.<Dependency<?>>copyOf(inputs)), anyObject());
    this.assignment = assignment;
    this.inputs = inputs.toArray(Input[]::new);
    this.previous = previous;
  }

  /** Scala asks for one with each type. */
  static <T> ClassTag<T> anyObject() {
    return ClassTag.apply(Object.class);
  }

  @Override
  public Partition[] getPartitions() {
    int width = assignment.job().value().width(assignment.stage());
    return IntStream.range(0, width).mapToObj(this::describe).toArray(Partition[]::new);
  }

  @Override
  public Seq<String> getPreferredLocations(Partition partition) {
    Summary last = ((Task) partition).previous();
    return toScala(last == null || last.isDone() ? List.<String>of() : List.of(last.location()));
  }

  @Override
  public scala.collection.Iterator<Tuple2<Integer, Shipment>> compute(
      Partition partition, TaskContext context) {
    Task task = (Task) partition;
    Iterator<Iterator<Tuple2<Integer, Shipment>>> shuffles =
        IntStream.range(0, inputs.length)
            .mapToObj(i -> inputs[i].rdd().iterator(task.inputs().get(i), context))
            .map(CollectionConverters::asJava)
            .iterator();
    TurnInput input = new TurnInput(assignment, shuffles);
    Turn turn = new Turn(assignment, task.index(), task.previous(), input);
    context.addTaskCompletionListener(turn);
    return CollectionConverters.asScala(turn);
  }

  private Task describe(int index) {
    List<Partition> parents =
        List.of(inputs).stream().map(in -> in.rdd().partitions()[in.first + index]).toList();
    return new Task(index, parents, previous.isEmpty() ? null : previous.get(index));
  }

  static <T> Seq<T> toScala(List<T> items) {
    return CollectionConverters.asScala(items).toList();
  }
}
