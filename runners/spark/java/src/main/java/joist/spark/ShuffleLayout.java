package joist.spark;

import java.util.HashMap;
import joist.cluster.Stage;
import org.apache.spark.Partitioner;

/**
 * The partitions of the one shuffle that holds all output of a stage: one for each task that reads
 * it as main input, and a last one for the driver. A record's key is its partition.
 */
final class ShuffleLayout extends Partitioner {
  private static final long serialVersionUID = 1;

  private final HashMap<Integer, Integer> firstByConsumer = new HashMap<>();
  private final int forDriver;

  ShuffleLayout(SparkJob job, int producer) {
    int next = 0;
    for (Stage consumer : job.plan().stages()) {
      if (consumer.mainFeeders().contains(producer)) {
        firstByConsumer.put(consumer.id(), next);
        next += job.width(consumer.id());
      }
    }
    forDriver = next;
  }

  int forTask(int stage, int partition) {
    return firstByConsumer.get(stage) + partition;
  }

  int forDriver() {
    return forDriver;
  }

  @Override
  public int numPartitions() {
    return forDriver + 1;
  }

  @Override
  public int getPartition(Object key) {
    return (Integer) key;
  }
}
