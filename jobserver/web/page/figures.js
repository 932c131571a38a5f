// What a job's status says of one part of its graph.

/** @typedef {import("./tree.js").Part} Part */

/** @param {number[]} numbers */
function sum(numbers) {
  return numbers.reduce((total, number) => total + number, 0);
}

/**
 * The collections that enter some transforms from outside, and those that none of them reads.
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

/**
 * @template K
 * @param {Map<K, number>} totals
 * @param {K} key
 * @param {number} amount
 */
function add(totals, key, amount) {
  totals.set(key, (totals.get(key) ?? 0) + amount);
}

export class Figures {
  /** @type {Map<string, number>} */ #failuresByStep = new Map();
  /** @type {Map<number | undefined, number>} Those that name a step. */ #blamedByStage = new Map();

  /**
   * @param {JobStatus} status
   * @param {JobStatus | null} earlier From which rates are measured.
   * @param {Transform[]} transforms
   * @param {LogEvent[]} failures
   */
  constructor(status, earlier, transforms, failures) {
    this.status = status;
    this.earlier = status.has_ended ? null : earlier;
    this.millis = new Map(Object.entries(status.millis));
    this.totalMillis = this.#millisOf(transforms);
    const late = status.metrics.filter(
      (metric) => metric.namespace === "joist" && metric.name === "dropped_late",
    );
    this.lateByStage = new Map(late.map((metric) => [metric.transform, metric.value ?? 0]));
    for (const { text = "" } of failures) {
      const step = /^'(.*?)' failed (on attempt|after) \d/s.exec(text)?.[1];
      if (step !== undefined) add(this.#failuresByStep, step, 1);
    }
    for (const transform of transforms) {
      add(this.#blamedByStage, transform.stages.at(-1), this.#blameOf(transform));
    }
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
      failures: sum(leaves.map((leaf) => this.#blameOf(leaf))),
      share: this.totalMillis > 0 ? millis / this.totalMillis : 0,
    };
  }

  /**
   * The failed attempts that name no transform, such as those that lost their worker.
   * @param {Stage} stage
   */
  unexplainedFailures(stage) {
    return Math.max(stage.failed_attempts - (this.#blamedByStage.get(stage.number) ?? 0), 0);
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

  /** @param {Transform} transform */
  #blameOf(transform) {
    return sum(transform.steps.map((step) => this.#failuresByStep.get(step) ?? 0));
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
