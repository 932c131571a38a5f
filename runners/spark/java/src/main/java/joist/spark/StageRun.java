package joist.spark;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import joist.spark.Shipment.Summary;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;

/** One stage in one round, as the driver sees it: a shuffle, and the attempts that filled it. */
final class StageRun {
  private final JavaSparkContext spark;
  private final ShuffleLayout layout;
  private final JavaPairRDD<Integer, Shipment> shuffled;
  private final Map<Integer, Broadcast<byte[][]>> broadcastsByConsumer = new HashMap<>();
  private List<Summary> summaries = List.of();
  private List<Shipment.Parcel> sideParcels = List.of();

  StageRun(JavaSparkContext spark, StageRdd output, ShuffleLayout layout) {
    this.spark = spark;
    this.layout = layout;
    shuffled =
        JavaPairRDD.fromRDD(output, StageRdd.anyObject(), StageRdd.anyObject()).partitionBy(layout);
  }

  /**
   * Has Spark compute the output, or whatever it has lost of it since the last call. Returns false
   * if a task found its input changed, which leaves this run useless.
   */
  boolean compute() {
    List<Summary> found = new ArrayList<>();
    List<Shipment.Parcel> parcels = new ArrayList<>();
    for (Shipment shipment : Fetch.partition(shuffled.rdd(), layout.forDriver())) {
      if (shipment instanceof Summary summary) {
        found.add(summary);
      } else if (shipment instanceof Shipment.Parcel parcel) {
        parcels.add(parcel);
      } else {
        return false;
      }
    }
    found.sort(Comparator.comparingInt(Summary::partition));
    Set<Long> before = attempts();
    summaries = found;
    if (!attempts().equals(before)) {
      destroyBroadcasts();
      sideParcels = parcels;
    }
    return true;
  }

  /** By partition. */
  List<Summary> summaries() {
    return summaries;
  }

  Set<Long> attempts() {
    return summaries.stream().map(Summary::attempt).collect(Collectors.toSet());
  }

  StageRdd.Input mainInputOf(int consumer) {
    return new StageRdd.Input(shuffled.rdd(), layout.forTask(consumer, 0));
  }

  Broadcast<byte[][]> sideInputOf(int consumer) {
    return broadcastsByConsumer.computeIfAbsent(
        consumer,
        stage ->
            spark.broadcast(
                sideParcels.stream()
                    .filter(parcel -> parcel.stage() == stage)
                    .map(Shipment.Parcel::bytes)
                    .toArray(byte[][]::new)));
  }

  /** Spark would otherwise keep the output until the driver next collects its garbage. */
  void discard() {
    destroyBroadcasts();
    int shuffle = ((ShuffleDependency<?, ?, ?>) shuffled.rdd().dependencies().head()).shuffleId();
    if (spark.sc().cleaner().isDefined()) {
      spark.sc().cleaner().get().doCleanupShuffle(shuffle, false);
    }
  }

  private void destroyBroadcasts() {
    broadcastsByConsumer.values().forEach(Broadcast::destroy);
    broadcastsByConsumer.clear();
  }
}
