// One job: its graph, the part of it that is selected, its stages and its messages.

import { call, poll, showTrouble } from "./api.js";
import * as details from "./details.js";
import { badge, byId, html, update } from "./dom.js";
import { Figures } from "./figures.js";
import { GraphView } from "./graph_view.js";
import { Tree } from "./tree.js";

const RATE_POLLS = 5;
const MOST_LOG_LINES = 2000;
const MOST_FAILURES = 5;
const MOST_SAMPLE_BUTTONS = 8;

/** @param {LogEvent} event */
function isFailure({ level, text = "" }) {
  return level === "error" || /failed on attempt \d+ of|^A bundle has been stuck/.test(text);
}

/**
 * @param {string} title
 * @param {Node[]} content
 */
function section(title, ...content) {
  return html("section", {}, html("h2", {}, title), ...content);
}

export class JobPage {
  /** @type {Transform[]} */ #transforms = [];
  /** @type {GraphView | null} */ #graph = null;
  /** @type {JobStatus[]} The last few, the oldest first. */ #statuses = [];
  /** @type {Figures | null} */ #figures = null;
  /** @type {LogEvent[]} */ #failures = [];
  /** @type {number | null} */ #sampledStage = null;
  #nextEvent = 0;

  #search = html("input", { type: "search", id: "search", placeholder: "Find a transform" });
  #canvas = html("section", { id: "canvas" }, this.#search);
  #selection = html("div", { id: "selection" });
  #buttons = html("div", { id: "buttons" });
  #samples = html("div", { id: "samples" });
  #retries = html("div", { id: "retries" });
  #stages = html("div", { id: "stages" });
  #metrics = html("div", { id: "metrics" });
  #log = html("ol", { id: "log" });
  #options = html("div", { id: "options" });

  /**
   * @param {string} id
   * @param {AbortSignal} signal Says that the user has left the page.
   */
  constructor(id, signal) {
    this.path = `/${encodeURIComponent(id)}`;
    this.signal = signal;
  }

  show() {
    const side = html("aside", {}, this.#selection, this.#buttons, this.#samples);
    side.append(this.#retries, this.#metrics);
    byId("title").replaceChildren();
    byId("main").replaceChildren(
      html("div", { id: "top" }, this.#canvas, side),
      section("Stages", this.#stages),
      section("Log", this.#log),
      html("section", {}, html("details", {}, html("summary", {}, "Options"), this.#options)),
    );
    this.#search.addEventListener("change", () => this.#find(this.#search.value.toLowerCase()));
    this.#buttons.addEventListener("click", ({ target }) => {
      const stage = /** @type {HTMLElement} */ (target).closest("button")?.dataset.stage;
      if (stage) this.#sample(Number(stage)).catch(showTrouble);
    });
    this.#loadGraph().then(() => poll(() => this.#refresh(), this.signal));
  }

  async #refresh() {
    /** @type {JobStatus} */
    const status = await call(this.path);
    await this.#loadEvents();
    if (this.#sampledStage !== null) await this.#loadSamples("GET");
    if (this.signal.aborted) return false;

    this.#figures = new Figures(
      status,
      this.#statuses[0] ?? null,
      this.#transforms,
      this.#failures,
    );
    this.#statuses = [...this.#statuses, status].slice(-RATE_POLLS);
    document.title = `${status.name} · Joist`;
    update(byId("title"), status.name, badge(status.state), html("small", {}, status.id));
    update(this.#stages, details.stageTable(status.stages, this.#figures));
    update(this.#options, details.optionTable(status.options));
    this.#graph?.update(this.#figures);
    this.#showSelection();
    return !status.has_ended;
  }

  async #loadGraph() {
    try {
      this.#transforms = (await call(`${this.path}/graph`)).transforms;
      this.#graph = new GraphView(new Tree(this.#transforms), () => this.#showSelection());
      this.#canvas.append(this.#graph.element);
    } catch (error) {
      this.#canvas.replaceChildren(`${error}`);
    }
  }

  async #loadEvents() {
    /** @type {{events: LogEvent[], next: number}} */
    const { events, next } = await call(`${this.path}/logs?from=${this.#nextEvent}`);
    this.#nextEvent = next;
    this.#failures = [...this.#failures, ...events.filter(isFailure)].slice(-MOST_LOG_LINES);
    const log = this.#log;
    const isAtEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 1;
    log.append(...events.slice(-MOST_LOG_LINES).map(details.logLine));
    while (log.childElementCount > MOST_LOG_LINES) log.firstElementChild?.remove();
    if (isAtEnd) log.scrollTop = log.scrollHeight;
  }

  /** @param {number} stage */
  async #sample(stage) {
    this.#sampledStage = stage;
    await this.#loadSamples("POST");
  }

  /** @param {string} method */
  async #loadSamples(method) {
    const stage = this.#sampledStage;
    /** @type {Sample[]} */
    const samples = await call(`${this.path}/stages/${stage}/samples`, method);
    const content = samples.length > 0 ? details.sampleList(samples) : ["None has left it yet."];
    update(this.#samples, html("h2", {}, `Elements from stage ${stage}`), ...content);
  }

  /** @param {string} text */
  #find(text) {
    const graph = this.#graph;
    const matches = graph?.tree.parts.filter((part) =>
      part.transform?.name.toLowerCase().includes(text),
    );
    const part = matches?.find((each) => each.label.toLowerCase() === text) ?? matches?.[0];
    this.#search.setAttribute("aria-invalid", `${!part}`);
    if (!graph || !part || !text) return;
    graph.tree.reveal(part);
    graph.draw();
    graph.select(part);
    graph.scrollTo(part);
  }

  // With nothing selected, the failures and metrics are those of the whole job.
  #showSelection() {
    if (!this.#figures) return;
    const part = this.#graph?.selected;
    let [failures, metrics] = [this.#failures, this.#figures.status.metrics];
    if (part) {
      const steps = new Set(part.leaves().flatMap((leaf) => leaf.steps));
      /** @param {LogEvent} event */
      const namesIt = ({ text = "" }) => text.split("'").some((quoted) => steps.has(quoted));
      failures = failures.filter(namesIt);
      metrics = metrics.filter((metric) => steps.has(metric.transform));
      update(
        this.#selection,
        html("h2", {}, part.transform?.name ?? part.label),
        details.partSummary(part, this.#figures),
      );
      // Apart from the figures, whose every change would replace a button under the pointer.
      update(this.#buttons, ...this.#sampleButtons(part.stages(), this.#figures.status));
    } else {
      const legend = "Each coloured outline is a stage, whose transforms are fused.";
      update(this.#selection, html("p", {}, `${legend} Select a transform to see more of it.`));
    }
    const lines = html("ol", {}, ...failures.slice(-MOST_FAILURES).map(details.logLine));
    update(this.#retries, ...(failures.length > 0 ? [html("h2", {}, "Failures"), lines] : []));
    const values = [html("h2", {}, "Metrics"), details.metricTable(metrics)];
    update(this.#metrics, ...(metrics.length > 0 ? values : []));
  }

  /**
   * @param {number[]} numbers
   * @param {JobStatus} status
   */
  #sampleButtons(numbers, status) {
    const stages = numbers.flatMap((number) => status.stages[number - 1] ?? []);
    return stages
      .filter((stage) => stage.phase !== "done" && !status.has_ended)
      .slice(0, MOST_SAMPLE_BUTTONS)
      .map((stage) => {
        const label = ["Sample what leaves stage ", details.stageChip(stage)];
        return html("button", { "data-stage": stage.number }, ...label);
      });
  }
}
