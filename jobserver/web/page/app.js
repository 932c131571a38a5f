// Shows the list of jobs, or the job whose id follows the # in the address.

import { call, poll } from "./api.js";
import { badge, byId, html, table, update } from "./dom.js";
import { JobPage } from "./job_page.js";

/** @param {AbortSignal} signal */
function showJobs(signal) {
  const list = html("section", { id: "jobs" });
  document.title = "Joist";
  byId("title").replaceChildren("Jobs");
  byId("main").replaceChildren(list);
  poll(async () => {
    /** @type {Job[]} */
    const jobs = await call("");
    const rows = jobs
      .toReversed()
      .map((job) => [
        html("a", { href: `#${job.id}` }, job.name || job.id),
        badge(job.state),
        new Date(job.since).toLocaleString(),
        job.id,
      ]);
    const hint = `No jobs yet. Submit one with "joist submit", or with --job_endpoint.`;
    update(list, rows.length > 0 ? table(["Name", "State", "Since", "Id"], rows) : hint);
    return true;
  }, signal);
}

let leaving = new AbortController();

function route() {
  leaving.abort();
  leaving = new AbortController();
  const id = location.hash.slice(1);
  if (id) {
    new JobPage(id, leaving.signal).show();
  } else {
    showJobs(leaving.signal);
  }
}

addEventListener("hashchange", route);
route();
