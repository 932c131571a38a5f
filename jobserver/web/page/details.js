// The tables beside and below the graph.

import { badge, count, duration, html, size, table } from "./dom.js";
import { stageClass } from "./graph_view.js";

/** @typedef {import("./tree.js").Part} Part */
/** @typedef {import("./figures.js").Figures} Figures */

const MOST_ROWS = 50;

/**
 * @template T
 * @param {string[]} headings
 * @param {T[]} items
 * @param {(item: T) => (Node | string)[]} toRow
 */
function shortTable(headings, items, toRow) {
  const rest = items.length - MOST_ROWS;
  const rows = items.slice(0, MOST_ROWS).map(toRow);
  return html("div", {}, table(headings, rows), rest > 0 ? `And ${count(rest)} more.` : "");
}

/** @param {Stage} stage */
export function stageChip(stage) {
  return html("span", { class: `chip ${stageClass(stage.number)}` }, `${stage.number}`);
}

/**
 * Of very many stages, those that are not done come first.
 * @param {Stage[]} stages
 * @param {Figures} figures
 */
export function stageTable(stages, figures) {
  /** @param {Stage} stage */
  const rank = (stage) => (stages.length > MOST_ROWS && stage.phase === "done" ? 1 : 0);
  const headings = ["", "Stage", "", "Bundles", "Elements in", "Bytes in", "Bytes out", "Backlog"];
  headings.push("Watermark lag", "Held by", "Dropped late", "Failed attempts");
  const ordered = stages.toSorted((a, b) => rank(a) - rank(b));
  return shortTable(headings, ordered, (stage) => {
    const lag = figures.lagMillis(stage);
    return [
      stageChip(stage),
      stage.name,
      badge(figures.status.has_ended && stage.phase !== "done" ? "stopped" : stage.phase),
      count(stage.bundles),
      count(stage.input_elements),
      size(stage.input_bytes),
      size(stage.output_bytes),
      size(stage.backlog_bytes),
      lag === null ? "" : duration(lag),
      html("span", { title: stage.hold }, stage.hold.replace(/^.* is held at .*? by /s, "")),
      count(figures.droppedLate(stage)),
      count(stage.failed_attempts),
    ];
  });
}

/**
 * @param {Part} part
 * @param {Figures} figures
 */
export function partSummary(part, figures) {
  const { input, output, millis, share } = figures.of(part);
  /** @param {typeof input} flow */
  const describe = (flow) =>
    flow && count(flow.elements) + (flow.rate === null ? "" : `, ${count(flow.rate)} a second`);
  const rows = [
    ["Applied at", part.transform?.applied_at],
    ["Elements in", describe(input)],
    ["Elements out", describe(output)],
    ["Time", `${duration(millis)}, ${Math.round(100 * share)}% of the job's`],
  ];
  return table(
    [],
    rows.flatMap(([name, value]) => (name && value ? [[name, value]] : [])),
  );
}

/** @param {UserMetric[]} metrics */
export function metricTable(metrics) {
  return shortTable(["Transform", "Metric", "Value"], metrics, (metric) => {
    const { value, count: values = 0, sum = 0, min, max } = metric;
    const spread = `${count(values)} from ${min} to ${max}, mean ${(sum / values).toPrecision(3)}`;
    const text = value === undefined ? spread : count(value);
    return [metric.transform, `${metric.namespace}: ${metric.name}`, text];
  });
}

/** @param {Sample[]} samples */
export function sampleList(samples) {
  return samples.flatMap(({ collection, timestamp, text }, i) => {
    const line = html("pre", { title: timestamp ?? "" }, text);
    return collection === samples[i - 1]?.collection ? [line] : [html("h3", {}, collection), line];
  });
}

/** @param {Record<string, unknown>} options */
export function optionTable(options) {
  const rows = Object.entries(options).map(([name, value]) => {
    return [name, typeof value === "string" ? value : JSON.stringify(value)];
  });
  return table([], rows);
}

/** @param {LogEvent} event */
export function logLine(event) {
  const time = html("time", {}, new Date(event.time).toLocaleTimeString("en-GB"));
  const text = event.text ?? `The job is ${event.state?.toLowerCase()}.`;
  return html("li", { "data-level": event.level ?? "info" }, time, html("pre", {}, text));
}
