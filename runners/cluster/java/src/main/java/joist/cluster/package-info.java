/**
 * What the adapters of all engines share: a job's graph, and the native worker that runs its tasks.
 * Blocks, watermarks and snapshots are opaque bytes here.
 */
package joist.cluster;
