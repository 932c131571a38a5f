// What a job's status says of one part of its graph.

/** @typedef {import("./tree.js").Part} Part */

/** @param {number[]} numbers */
function sum(numbers) {
  return numbers.reduce((total, number) => total + number, 0);
}

/**
 * The collections that leave a part or, if none does, those that enter it.
 * @param {Transform[]} leaves
 */
function boundaryOf(leaves) {
  const read = new Set(leaves.flatMap((leaf) => leaf.inputs));
  const written = new Set(leaves.flatMap((leaf) => leaf.outputs));
  return {
    inputs: [...read].filter((id) => !written.has(id)),
    outputs: [...written].filter((id) => !read.has(id)),
  };
}

export class Figures {
  /**
   * @param {JobStatus} status
   * @param {JobStatus | null} earlier From which rates are measured.
   * @param {Transform[]} transforms
   */
  constructor(status, earlier, transforms) {
    this.status = status;
    this.earlier = status.has_ended ? null : earlier;
    this.millis = new Map(Object.entries(status.millis));
    this.totalMillis = this.#millisOf(transforms);
    const late = status.metrics.filter(
      (metric) => metric.namespace === "joist" && metric.name === "dropped_late",
    );
    this.lateByStage = new Map(late.map((metric) => [metric.transform, metric.value ?? 0]));
  }

  /** @param {Part} part */
  of(part) {
    const leaves = part.leaves();
    const boundary = boundaryOf(leaves);
    const outputs = part.transform?.outputs ?? boundary.outputs;
    const millis = this.#millisOf(leaves);
    return {
      input: this.#flowOf(boundary.inputs),
      output: this.#flowOf(outputs),
      millis,
      share: this.totalMillis > 0 ? millis / this.totalMillis : 0,
    };
  }

  /** @param {Stage} stage */
  droppedLate(stage) {
    return this.lateByStage.get(stage.name) ?? 0;
  }

  /**
   * How far the stage's watermark is behind the server's clock, if it is at a time at all.
   * @param {Stage} stage
   */
  lagMillis(stage) {
    const lag = Date.parse(this.status.now) - Date.parse(stage.watermark ?? "");
    return Number.isNaN(lag) || this.status.has_ended ? null : Math.max(lag, 0);
  }

  /** @param {Transform[]} transforms */
  #millisOf(transforms) {
    return sum(transforms.flatMap((each) => each.steps).map((step) => this.millis.get(step) ?? 0));
  }

  /**
   * Null if no worker has counted any of the collections.
   * @param {string[]} collections
   */
  #flowOf(collections) {
    const counted = collections.filter((id) => Object.hasOwn(this.status.elements, id));
    if (counted.length === 0) return null;
    /** @param {JobStatus} status */
    const total = (status) => sum(counted.map((id) => Number(status.elements[id]) || 0));
    const elements = total(this.status);
    if (!this.earlier) return { elements, rate: null };
    const seconds = (Date.parse(this.status.now) - Date.parse(this.earlier.now)) / 1000;
    return { elements, rate: Math.max(elements - total(this.earlier), 0) / seconds };
  }
}
