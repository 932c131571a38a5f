// Draws the unfolded part of a tree: composites as frames, and an outline around each stage.

import { clip, count, html, size, svg } from "./dom.js";

/** @typedef {import("./tree.js").Part} Part */
/** @typedef {import("./tree.js").Tree} Tree */
/** @typedef {import("./figures.js").Figures} Figures */

const WIDTH = 250;
const HEIGHT = 50;
const HALO = 7;
const STAGE_COLOURS = 6;
const MOST_STAGES_IN_A_BOX = 6;

/** @param {number} number */
export function stageClass(number) {
  return `stage${(number - 1) % STAGE_COLOURS}`;
}

/** @param {Box} box */
function rectangle({ x, y, width, height }, attributes = {}) {
  return svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: 6, ...attributes });
}

/** @param {Point[]} points */
function curve(points) {
  let path = `M${points[0].x},${points[0].y}`;
  for (let i = 1; i < points.length - 1; i++) {
    const [point, next] = [points[i], points[i + 1]];
    path += `Q${point.x},${point.y} ${(point.x + next.x) / 2},${(point.y + next.y) / 2}`;
  }
  return `${path}L${points[points.length - 1].x},${points[points.length - 1].y}`;
}

/**
 * @param {Element} element
 * @param {string} label
 * @param {() => void} action
 */
function makeButton(element, label, action) {
  element.setAttribute("role", "button");
  element.setAttribute("tabindex", "0");
  element.setAttribute("aria-label", label);
  element.addEventListener("click", action);
  element.addEventListener("keydown", (event) => {
    if (/** @type {KeyboardEvent} */ (event).key === "Enter") action();
  });
  return element;
}

export class GraphView {
  element = html("div", { id: "graph" });
  /** @type {Part | null} */ selected = null;
  /** @type {Figures | null} */ #figures = null;
  /** @type {Map<Part, (figures: Figures) => void>} Each fills in one box. */ #boxes = new Map();

  /**
   * @param {Tree} tree
   * @param {() => void} onSelect
   */
  constructor(tree, onSelect) {
    this.tree = tree;
    this.onSelect = onSelect;
    this.draw();
  }

  draw() {
    if (typeof dagre === "undefined") {
      this.element.replaceChildren("This server was built without dagre. Run scripts/setup build.");
      return;
    }
    const shown = this.tree.shown();
    const { edges, omitted } = this.tree.edges();
    const layout = new dagre.graphlib.Graph({ compound: true });
    layout.setGraph({ nodesep: 36, edgesep: 28, ranksep: 34, marginx: 20, marginy: 20 });
    for (const part of shown) {
      layout.setNode(part.id, this.tree.unfolded.has(part) ? {} : { width: WIDTH, height: HEIGHT });
      if (part.parent && part.parent !== this.tree.root) layout.setParent(part.id, part.parent.id);
    }
    for (const { from, to } of edges) layout.setEdge(from.id, to.id, {});
    dagre.layout(layout);

    this.#boxes.clear();
    const frames = shown.filter((part) => this.tree.unfolded.has(part));
    const boxes = shown.filter((part) => !this.tree.unfolded.has(part));
    const paths = edges.map(({ from, to, stage }) => {
      return { stage, d: curve(layout.edge(from.id, to.id).points) };
    });
    const { width, height } = layout.graph();
    const arrow = { id: "arrow", viewBox: "0 0 8 8", refX: 8, refY: 4, orient: "auto" };
    const picture = svg(
      "svg",
      { width, height },
      svg(
        "marker",
        { ...arrow, markerWidth: 6, markerHeight: 6 },
        svg("path", { d: "M0,0L8,4L0,8" }),
      ),
      ...frames.map((part) => rectangle(layout.node(part.id), { class: "frame" })),
      // The fill, drawn over the slightly larger line, leaves only the outline of the union.
      ...["line", "fill"].map((pass) => this.#drawStages(pass, boxes, paths, layout)),
      ...paths.map(({ d }) => svg("path", { d, class: "edge", "marker-end": "url(#arrow)" })),
      ...frames.map((part) => this.#drawCaption(part, layout.node(part.id))),
      ...boxes.map((part) => this.#drawBox(part, layout.node(part.id))),
    );
    this.element.replaceChildren(
      omitted > 0 ? `${count(omitted)} edges are not drawn.` : "",
      picture,
    );
    if (this.#figures) this.update(this.#figures);
  }

  /** @param {Figures} figures */
  update(figures) {
    this.#figures = figures;
    for (const fill of this.#boxes.values()) fill(figures);
  }

  /** @param {Part} part */
  select(part) {
    this.selected = part;
    if (this.#figures) this.update(this.#figures);
    this.onSelect();
  }

  /** @param {Part} part */
  scrollTo(part) {
    const element = this.element.querySelector(`[data-part="${part.id}"]`);
    element?.scrollIntoView({ block: "nearest", inline: "nearest" });
    return element;
  }

  /**
   * @param {string} pass
   * @param {Part[]} boxes
   * @param {{stage: number | undefined, d: string}[]} paths
   * @param {LayoutGraph} layout
   */
  #drawStages(pass, boxes, paths, layout) {
    const layer = svg("g", { class: `stage-${pass}` });
    for (const { stage, d } of paths) {
      if (stage !== undefined) layer.append(svg("path", { d, class: stageClass(stage) }));
    }
    // A box that several stages share has a band for each, the first at the top.
    for (const part of boxes) {
      const { x, y } = layout.node(part.id);
      const all = part.stages();
      const stages = all.length > MOST_STAGES_IN_A_BOX ? [all[0], all[all.length - 1]] : all;
      const [width, height] = [WIDTH + 2 * HALO, (HEIGHT + 2 * HALO) / stages.length];
      for (const [i, stage] of stages.entries()) {
        const band = { x, y: y + (i - (stages.length - 1) / 2) * height, width, height };
        layer.append(rectangle(band, { class: stageClass(stage), "data-stage": stage }));
      }
    }
    return layer;
  }

  /**
   * @param {Part} part
   * @param {Point} place
   * @param {string} text
   */
  #drawToggle(part, { x, y }, text) {
    const verb = this.tree.unfolded.has(part) ? "Fold" : "Unfold";
    const toggle = svg("text", { x, y, class: "toggle", "data-part": part.id }, text);
    return makeButton(toggle, `${verb} ${part.label}`, () => {
      this.tree.toggle(part);
      this.draw();
      /** @type {SVGElement | null} */ (this.scrollTo(part))?.focus();
    });
  }

  /**
   * @param {Part} part
   * @param {Box} frame
   */
  #drawCaption(part, { x, y, width, height }) {
    const place = { x: x - width / 2 + 8, y: y - height / 2 + 3 };
    const caption = this.#drawToggle(part, place, `▾ ${clip(part.label, Math.floor(width / 16))}`);
    caption.classList.add("caption");
    return caption;
  }

  /**
   * @param {Part} part
   * @param {Box} box
   */
  #drawBox(part, box) {
    const [left, top, right] = [box.x - WIDTH / 2 + 10, box.y - HEIGHT / 2, box.x + WIDTH / 2 - 10];
    const isFolded = part.children.length > 0;
    const flow = svg("text", { x: left, y: top + 36, class: "flow" });
    const share = svg("text", { x: right, y: top + 19, class: "share" });
    const bar = svg("rect", { x: left, y: top + HEIGHT - 8, height: 3, class: "bar" });
    const note = svg("text", { x: right, y: top + 36, class: "note" });
    const body = svg(
      "g",
      { class: "box" },
      svg("title", {}, part.transform?.name ?? part.label),
      rectangle(box),
      svg("text", { x: left + (isFolded ? 16 : 0), y: top + 19 }, clip(part.label, 24)),
      ...[flow, share, bar, note],
    );
    makeButton(body, part.label, () => this.select(part));

    const begun = this.tree.stagesBegunIn(part);
    this.#boxes.set(part, (figures) => {
      const { input, output, failures, share: fraction } = figures.of(part);
      const shown = output ?? input;
      const stages = begun.flatMap((number) => figures.status.stages[number - 1] ?? []);
      const rate = shown?.rate && shown.rate >= 0.5 ? ` · ${count(shown.rate)}/s` : "";
      flow.textContent = shown ? `${count(shown.elements)} ${output ? "out" : "in"}${rate}` : "";
      share.textContent = fraction >= 0.005 ? `${Math.round(100 * fraction)}%` : "";
      bar.setAttribute("width", `${fraction * (WIDTH - 20)}`);
      note.textContent = describeTrouble(failures, stages, figures);
      body.classList.toggle("selected", part === this.selected);
    });
    if (!isFolded) return svg("g", { "data-part": part.id }, body);
    return svg("g", {}, body, this.#drawToggle(part, { x: left, y: top + 19 }, "▸"));
  }
}

/**
 * The most pressing thing to say of a box.
 * @param {number} failures That name one of its transforms.
 * @param {Stage[]} stages That begin in it.
 * @param {Figures} figures
 */
function describeTrouble(failures, stages, figures) {
  /** @param {(stage: Stage) => number} figure */
  const total = (figure) => stages.reduce((sum, stage) => sum + figure(stage), 0);
  const failed = failures + total((stage) => figures.unexplainedFailures(stage));
  const late = total((stage) => figures.droppedLate(stage));
  const backlog = total((stage) => stage.backlog_bytes);
  if (failed > 0) return `${count(failed)} failed`;
  if (late > 0) return `${count(late)} late`;
  return backlog > 0 ? `${size(backlog)} waits` : "";
}
