// Calls the server.

import { byId } from "./dom.js";

const POLL_MILLIS = 1000;

/**
 * @param {string} path After /api/jobs.
 * @returns {Promise<any>}
 */
export async function call(path, method = "GET") {
  // Unlike the page's own address, this one holds no password.
  const url = new URL(`api/jobs${path}`, location.origin + location.pathname);
  const response = await fetch(url, { method });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** @param {unknown} error Null once all is well again. */
export function showTrouble(error) {
  const text = error instanceof TypeError ? "The server does not answer." : `${error ?? ""}`;
  byId("trouble").textContent = text;
}

/**
 * Repeats `refresh` until it returns false, and less often if it is slow or the page is hidden.
 * @param {() => Promise<boolean>} refresh
 * @param {AbortSignal} signal
 */
export async function poll(refresh, signal) {
  while (!signal.aborted) {
    const start = performance.now();
    try {
      const goesOn = await refresh();
      showTrouble(null);
      if (!goesOn) return;
    } catch (error) {
      if (!signal.aborted) showTrouble(error);
    }
    const pause = Math.max(POLL_MILLIS, 4 * (performance.now() - start));
    await new Promise((resume) => setTimeout(resume, document.hidden ? 10 * pause : pause));
  }
}
