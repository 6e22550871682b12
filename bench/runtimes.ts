// How long 40 injections into half a second of JavaScript or Java take, and where they land.
// Usage: npm run bench bench/runtimes.ts [node|java]...
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { readRuns } from "../dist/index.js";
import { check, MAIN, newFolder, summaryIn, timed } from "./measure.js";

const [RUNS, MS, TRIAL_CALLS] = [40, 500, 200];
const PROGRAMS = fileURLToPath(new URL("../test/programs/whole/", import.meta.url));

function java(): string[] {
  const folder = newFolder();
  execFileSync("javac", ["-d", folder, join(PROGRAMS, "Hot.java")]);
  return ["java", "-cp", folder, "Hot"];
}

const RUNTIMES = {
  node: { hot: "hot", start: (): string[] => [process.execPath, join(PROGRAMS, "hot.js")] },
  java: { hot: "Hot.hot", start: java },
};

/** From the campaign's first line in its log to the preflight's last. */
function preflightSeconds(dir: string): number {
  const lines = readFileSync(join(dir, "runner.log"), "utf8").split("\n");
  const timeOf = (line = ""): number => Date.parse(line.split(" ")[0] ?? "");
  return (timeOf(lines.findLast((line) => line.includes("preflight:"))) - timeOf(lines[0])) / 1000;
}

const chosen = process.argv.slice(2);
for (const [name, { hot, start }] of Object.entries(RUNTIMES)) {
  if (chosen.length > 0 && !chosen.includes(name)) continue;
  const [program = "", ...args] = start();
  const calls = Math.round((TRIAL_CALLS * MS) / (await timed(program, [...args, TRIAL_CALLS])).wallMs);
  const native = await timed(program, [...args, calls]);

  const dir = newFolder();
  const flags = ["--runs", RUNS, "--seed", 1, "--out", dir];
  const { wallMs } = await timed(process.execPath, [MAIN, "inject", ...flags, "--", program, ...args, calls]);
  const counts = summaryIn(dir).outcome_counts;
  console.log(`${name}: ${native.wallMs.toFixed(0)} ms; ${JSON.stringify(counts)}`);
  console.log(`  seconds for the preflight: ${preflightSeconds(dir).toFixed(0)} (the goal is 5)`);
  check("seconds in all", wallMs / 1000, { atMost: 120 });
  const inHot = [...readRuns(dir)].filter(({ faults }) => faults?.[0]?.function === hot);
  check(`faults in ${hot}`, inHot.length, { atLeast: RUNS / 2 });
  check("runs that miss their site", counts.NO_INJECTION ?? 0, { atMost: 2 });
}
