/** Runs a Joist job on Apache Flink: one operator for each stage, around the native worker. */
package joist.flink;
