package joist.spark;

import java.io.Serializable;
import java.util.List;
import java.util.Set;
import org.apache.spark.broadcast.Broadcast;

/**
 * What all tasks of a stage do in one round.
 *
 * @param mainAttempts the only attempts whose output they may read
 * @param sideInputs parcels that each of them gets
 */
record Assignment(
    Broadcast<SparkJob> job,
    int stage,
    long round,
    Set<Long> mainAttempts,
    List<Broadcast<byte[][]>> sideInputs)
    implements Serializable {}
