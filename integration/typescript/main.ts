// Usage: node main.js HOST:PORT CASE

import "apache-beam"; // First, since its modules import each other in a cycle.
import { PortableRunner } from "apache-beam/runners/portable_runner/runner";
import * as cases from "./cases";

async function main(jobEndpoint: string, name: string): Promise<void> {
  const runner = new PortableRunner({ jobEndpoint, environmentType: "LOOPBACK" });
  const run = new Map(Object.entries(cases)).get(name);
  if (!run) throw new Error(`there is no case ${name}`);
  await run(runner);
  console.log(`${name} passed`);
}

// The process has to end by itself: an open stream would keep a user's program running too.
main(process.argv[2], process.argv[3]).catch((error: unknown) => {
  console.error(error);
  process.exit(1);
});
