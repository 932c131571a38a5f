package joist.spark;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import scala.Function2;
import scala.Tuple2;
import scala.collection.Iterator;
import scala.runtime.BoxedUnit;

/**
 * Brings one partition of a shuffle to the driver. Spark's own ways to do that pass it a lambda,
 * whose class it then reads and parses each time, for a fifth of all that a small stage costs.
 */
final class Fetch
    implements Function2<TaskContext, Iterator<Tuple2<Integer, Shipment>>, List<Shipment>>,
        Serializable {
  private static final long serialVersionUID = 1;

  private Fetch() {}

  static List<Shipment> partition(RDD<Tuple2<Integer, Shipment>> shuffled, int index) {
    AtomicReference<List<Shipment>> result = new AtomicReference<>();
    Function2<Object, List<Shipment>, BoxedUnit> keep =
        (task, shipments) -> {
          result.set(shipments);
          return BoxedUnit.UNIT;
        };
    var only = StageRdd.toScala(List.<Object>of(index));
    shuffled.context().runJob(shuffled, new Fetch(), only, keep, StageRdd.anyObject());
    return result.get();
  }

  @Override
  public List<Shipment> apply(TaskContext task, Iterator<Tuple2<Integer, Shipment>> records) {
    List<Shipment> shipments = new ArrayList<>();
    while (records.hasNext()) {
      shipments.add(records.next()._2());
    }
    return shipments;
  }
}
