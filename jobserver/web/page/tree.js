// The user's transforms as a tree, and the part of it that is unfolded.

// These keep the layout quick, however large the pipeline is.
const MOST_CHILDREN = 40;
const MOST_SHOWN = 160;
const MOST_EDGES = 500;
const DEEPEST_REVEAL = 12;
const SHOWN_AT_FIRST = 8;

/** A transform, or a run of the many parts of one. */
export class Part {
  /** @type {Part | null} */ parent = null;
  /** @type {Part[]} */ children = [];

  /**
   * @param {string} id
   * @param {string} label
   * @param {Transform | null} transform
   */
  constructor(id, label, transform) {
    this.id = id;
    this.label = label;
    this.transform = transform;
  }

  /** @param {Part[]} children */
  adopt(children) {
    this.children = children;
    for (const child of children) child.parent = this;
  }

  /** The transforms in it that have no parts, in order. */
  leaves() {
    const leaves = [];
    for (const pending = [/** @type {Part} */ (this)]; pending.length > 0; ) {
      const part = /** @type {Part} */ (pending.pop());
      if (part.children.length === 0 && part.transform) leaves.push(part.transform);
      pending.push(...part.children.toReversed());
    }
    return leaves;
  }

  /** The numbers of the stages that run any of it. */
  stages() {
    return [...new Set(this.leaves().flatMap((leaf) => leaf.stages))].sort((a, b) => a - b);
  }

  /** The parts around it, from the outside in. */
  ancestors() {
    const ancestors = [];
    for (let part = this.parent; part; part = part.parent) ancestors.push(part);
    return ancestors.reverse();
  }
}

/**
 * @param {Part[]} parts
 * @returns {Part[]} The same parts if they are few, and otherwise runs of them.
 */
function inRuns(parts) {
  if (parts.length <= MOST_CHILDREN) return parts;
  const length = Math.ceil(parts.length / (MOST_CHILDREN / 2));
  const runs = [];
  for (let start = 0; start < parts.length; start += length) {
    const members = parts.slice(start, start + length);
    const [first, last] = [members[0], members[members.length - 1]];
    const run = new Part(`${first.id}-${last.id}`, `${first.label} … ${last.label}`, null);
    run.adopt(inRuns(members));
    runs.push(run);
  }
  return runs;
}

export class Tree {
  root = new Part("root", "", null);
  /** @type {Part[]} One for each transform. */ parts = [];
  /** @type {Set<Part>} In the order in which they were unfolded. */ unfolded = new Set();
  /** @type {Map<number, Transform>} By stage. */ #firstTransforms = new Map();

  /** @param {Transform[]} transforms */
  constructor(transforms) {
    for (const transform of transforms) {
      const parent = transform.parent === null ? this.root : this.parts[transform.parent];
      const prefix = `${parent.transform?.name}/`;
      const label = transform.name.slice(transform.name.startsWith(prefix) ? prefix.length : 0);
      const part = new Part(`t${this.parts.length}`, label, transform);
      this.parts.push(part);
      parent.children.push(part);
      for (const stage of transform.stages) {
        if (!this.#firstTransforms.has(stage)) this.#firstTransforms.set(stage, transform);
      }
    }
    for (const part of [this.root, ...this.parts]) part.adopt(inRuns(part.children));

    for (const part of this.root.children) {
      const fits = this.shown().length + part.children.length <= SHOWN_AT_FIRST;
      if (part.children.length > 0 && fits) this.unfolded.add(part);
    }
  }

  /** Every part that is drawn, each before those inside it. */
  shown() {
    const shown = [...this.root.children];
    for (const part of shown) if (this.unfolded.has(part)) shown.push(...part.children);
    return shown;
  }

  /** @param {Part} part */
  stagesBegunIn(part) {
    return part
      .leaves()
      .flatMap((leaf) => leaf.stages.filter((stage) => this.#firstTransforms.get(stage) === leaf));
  }

  /** @param {Part} part */
  toggle(part) {
    if (this.unfolded.delete(part)) return;
    this.unfolded.add(part);
    this.#makeRoomFor(part);
  }

  /** @param {Part} part */
  reveal(part) {
    for (const ancestor of part.ancestors().slice(1, DEEPEST_REVEAL)) this.unfolded.add(ancestor);
    this.#makeRoomFor(part);
  }

  /** @param {Part} wanted */
  #makeRoomFor(wanted) {
    const needed = new Set([wanted, ...wanted.ancestors()]);
    for (const part of this.unfolded) {
      if (!needed.has(part) && this.shown().length > MOST_SHOWN) this.unfolded.delete(part);
    }
  }

  /** The collections that pass between the parts that are drawn as boxes. */
  edges() {
    const boxes = this.shown().filter((part) => !this.unfolded.has(part));
    const leaves = boxes.flatMap((part) => part.leaves().map((leaf) => ({ part, leaf })));
    const producers = new Map(leaves.flatMap((each) => each.leaf.outputs.map((id) => [id, each])));

    /** @type {Map<string, {from: Part, to: Part, stage: number | undefined}>} */
    const edges = new Map();
    for (const { part, leaf } of leaves) {
      for (const producer of leaf.inputs.map((id) => producers.get(id))) {
        if (!producer || producer.part === part) continue;
        const isFused = producer.leaf.stages.at(-1) === leaf.stages[0];
        const stage = isFused ? leaf.stages[0] : undefined;
        edges.set(`${producer.part.id} ${part.id}`, { from: producer.part, to: part, stage });
      }
    }
    const omitted = Math.max(edges.size - MOST_EDGES, 0);
    return { edges: [...edges.values()].slice(0, MOST_EDGES), omitted };
  }
}
