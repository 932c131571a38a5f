// Builds the page. Whatever comes from a job enters it here, and only ever as text.

/** @typedef {Node | string} Child */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} T
 * @param {T} tag
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {string[]} headings None for a table without a head.
 * @param {Child[][]} rows
 */
export function table(headings, rows) {
  const head = html("tr", {}, ...headings.map((heading) => html("th", {}, heading)));
  const body = rows.map((row) => html("tr", {}, ...row.map((cell) => html("td", {}, cell))));
  return html("table", {}, html("thead", {}, head), html("tbody", {}, ...body));
}

/**
 * Leaves the element alone if nothing has changed, so that a selection in it survives.
 * @param {Element} element
 * @param {Child[]} children
 */
export function update(element, ...children) {
  const next = /** @type {Element} */ (element.cloneNode(false));
  next.append(...children);
  if (!next.isEqualNode(element)) element.replaceChildren(...Array.from(next.childNodes));
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} state Of a job or a stage. */
export function badge(state) {
  return html("span", { class: "badge", "data-state": state.toLowerCase() }, state.toLowerCase());
}

/** @param {number} number */
export function count(number) {
  return Math.round(number).toLocaleString("en-US");
}

/** @param {number} bytes */
export function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${units[power]}`;
}

/** @param {number} millis */
export function duration(millis) {
  const seconds = millis / 1000;
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  if (seconds < 7200) return `${count(seconds / 60)} min`;
  return seconds < 172800 ? `${count(seconds / 3600)} h` : `${count(seconds / 86400)} days`;
}

/**
 * @param {string} text
 * @param {number} length
 */
export function clip(text, length) {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}
