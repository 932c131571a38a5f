package joist.spark;

import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.Iterator;
import java.util.Set;
import scala.Tuple2;

/**
 * The parcels of one task in one round: its side inputs, and then its main input.
 *
 * <p>If Spark has lost a producer's output, it runs that task again, which may yield other data. No
 * such parcel is handed on, since other consumers may have read the first attempt.
 */
final class TurnInput {
  private final Iterator<byte[]> sideParcels;
  private final Iterator<Iterator<Tuple2<Integer, Shipment>>> laterShuffles;
  private final Set<Long> unfinishedAttempts;
  private Iterator<Tuple2<Integer, Shipment>> shuffle = Collections.emptyIterator();

  TurnInput(Assignment assignment, Iterator<Iterator<Tuple2<Integer, Shipment>>> shuffles) {
    sideParcels =
        assignment.sideInputs().stream().flatMap(side -> Arrays.stream(side.value())).iterator();
    laterShuffles = shuffles;
    unfinishedAttempts = new HashSet<>(assignment.mainAttempts());
  }

  /** Null at the end, and at the first sign of another attempt. */
  byte[] next() {
    if (sideParcels.hasNext()) {
      return sideParcels.next();
    }
    while (hasShipment()) {
      Shipment shipment = shuffle.next()._2();
      if (!unfinishedAttempts.contains(shipment.attempt())) {
        return null;
      }
      if (shipment instanceof Shipment.Parcel parcel) {
        return parcel.bytes();
      }
      unfinishedAttempts.remove(shipment.attempt());
    }
    return null;
  }

  /** Whether all that the assignment names has been read. */
  boolean isComplete() {
    return unfinishedAttempts.isEmpty();
  }

  private boolean hasShipment() {
    while (!shuffle.hasNext() && laterShuffles.hasNext()) {
      shuffle = laterShuffles.next();
    }
    return shuffle.hasNext();
  }
}
