// Pipelines for the stock TypeScript SDK. Their functions travel as source text, so they capture
// nothing. They report to the test through a global, since LOOPBACK runs them in this process.

import assert from "node:assert/strict";
import * as beam from "apache-beam";
import type { Runner } from "apache-beam/runners/runner";
import * as combiners from "apache-beam/transforms/combiners";

declare global {
  var results: string[];
  var failures: number;
}
globalThis.results = [];
globalThis.failures = 0;

// Runs the pipeline, and compares what its last step got, in any order, with `expected`.
async function expectResults(
  runner: Runner,
  build: (root: beam.Root) => beam.PCollection<string>,
  expected: string[],
) {
  const job = await runner.run((root) => build(root).map((line) => globalThis.results.push(line)));
  assert.deepEqual(globalThis.results.sort(), expected.sort());
  return job;
}

function countEach(words: beam.PCollection<string>): beam.PCollection<string> {
  return words
    .apply(beam.countPerElement())
    .map((counted: { element: string; count: number }) => `${counted.element}: ${counted.count}`);
}

export async function wordCount(runner: Runner): Promise<void> {
  const numbers = Array.from({ length: 100 }, (_, index) => index + 1);
  const lines = numbers.map((n) => Array(n).fill(`wörd${n}`).join(" "));
  await expectResults(
    runner,
    (root) => countEach(root.apply(beam.create(lines)).flatMap((line) => line.split(" "))),
    numbers.map((n) => `wörd${n}: ${n}`),
  );
}

// The SDK lets only the first element of a bundle read an iterable side input.
export async function sideInputs(runner: Runner): Promise<void> {
  const build = (root: beam.Root) => {
    const sides = {
      label: beam.singletonSideInput(root.apply(beam.withName("label", beam.create(["below"])))),
      all: beam.iterableSideInput(root.apply(beam.withName("all", beam.create([1, 5, 9])))),
    };
    const describe = (limit: number, context: typeof sides) => {
      const smaller = [...context.all.lookup()].filter((n) => n < limit);
      return `${context.label.lookup()} ${limit}: ${smaller.sort().join()}`;
    };
    return root.apply(beam.create([6])).map(describe, sides);
  };
  await expectResults(runner, build, ["below 6: 1,5"]);
}

export async function largeBundleWaitsForItsSideInput(runner: Runner): Promise<void> {
  const spread = (_: unknown) => Array.from({ length: 800 }, () => "x".repeat(1_000));
  const build = (root: beam.Root) => {
    const sides = { label: beam.singletonSideInput(root.apply(beam.create(["seen"]))) };
    const relabel = (_: string, context: typeof sides) => context.label.lookup();
    return countEach(root.apply(beam.impulse()).flatMap(spread).map(relabel, sides));
  };
  await expectResults(runner, build, ["seen: 800"]);
}

export async function failedBundleIsRetried(runner: Runner): Promise<void> {
  const failOnce = (word: string) => {
    if (word === "b" && globalThis.failures++ === 0) throw new Error("a passing fault");
    return word;
  };
  await expectResults(
    runner,
    (root) => countEach(root.apply(beam.create(["a", "a", "b", "c"])).map(failOnce)),
    ["a: 2", "b: 1", "c: 1"],
  );
  assert.equal(globalThis.failures, 2);
}

export async function lastingFailureFailsTheJob(runner: Runner): Promise<void> {
  const fail = () => {
    throw new Error("a lasting fault");
  };
  await assert.rejects(
    runner.run((root) => root.apply(beam.impulse()).map(fail)),
    /FAILED/,
  );
}

export async function metrics(runner: Runner): Promise<void> {
  const meters = { elements: beam.counter("elements"), sizes: beam.distribution("sizes") };
  const measure = (n: number, context: typeof meters) => {
    context.elements.increment();
    context.sizes.update(n);
    return `${n}`;
  };
  const job = await expectResults(
    runner,
    (root) => root.apply(beam.create([2, 3, 10])).map(measure, meters),
    ["2", "3", "10"],
  );
  assert.deepEqual(await job.counters(), { elements: 3 });
  assert.deepEqual(await job.distributions(), { sizes: { count: 3, sum: 15, min: 2, max: 10 } });
}

// Each element is its own timestamp, in seconds.
function sumsPerWindow(windows: beam.WindowFn<beam.IntervalWindow>) {
  const describe = (
    group: { sum: number },
    context: { window: { lookup(): beam.IntervalWindow } },
  ) => `until ${context.window.lookup().end.div(1000)}: ${group.sum}`;
  return (root: beam.Root): beam.PCollection<string> =>
    root
      .apply(beam.create([1, 4, 12, 30]))
      .apply(beam.assignTimestamps((n: number, old) => old.mul(0).add(n * 1000)))
      .apply(beam.windowInto(windows))
      .apply(
        beam.groupBy<number, string>(() => "all").combining((n: number) => n, combiners.sum, "sum"),
      )
      .map(describe, { window: beam.windowParam() });
}

export async function fixedWindows(runner: Runner): Promise<void> {
  const expected = ["until 10: 5", "until 20: 12", "until 40: 30"];
  await expectResults(runner, sumsPerWindow(beam.fixedWindows(10)), expected);
}

export async function sessions(runner: Runner): Promise<void> {
  await expectResults(runner, sumsPerWindow(beam.sessions(10)), ["until 22: 17", "until 40: 30"]);
}
