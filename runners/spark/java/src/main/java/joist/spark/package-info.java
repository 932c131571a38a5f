/**
 * Runs Joist's jobs on Spark.
 *
 * <p>One {@link joist.spark.Driver} serves all jobs of a job server. A job is a series of rounds,
 * each of which runs its stages in order and ends in a checkpoint. In a round, a stage is an RDD
 * and a shuffle, and each of its tasks gives one turn to a task of the native worker. A bounded job
 * takes one round, and another after each stage that needs stable input.
 */
package joist.spark;
