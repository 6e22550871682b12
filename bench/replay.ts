// How often a replay repeats its outcome. It also replays campaigns that are already stored.
// Usage: npm run bench bench/replay.ts [DIR]...
import { readRuns, replay } from "../dist/index.js";
import { campaign, check } from "./measure.js";

const RUNS = 150;
const AT_ONCE = 4;

const dirs = process.argv.slice(2);
if (dirs.length === 0) {
  for (const op of ["write", "flush", "compaction"]) {
    dirs.push((await campaign(["--op", op, "--runs", RUNS, "--seed", 1])).dir);
  }
}

for (const dir of dirs) {
  const runs = [...readRuns(dir)];
  const pending = runs.values();
  const differed: string[] = [];
  const replayAll = async (): Promise<void> => {
    for (const { index, outcome } of pending) {
      const { held, replayed } = await replay(dir, index);
      if (!held) differed.push(`run ${index}: ${outcome}, then ${replayed.outcome}`);
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, replayAll));

  console.log(
    [`${runs[0]?.entry_fn}: ${runs.length - differed.length} of ${runs.length} held`, ...differed].join("\n  "),
  );
  check("percent", 100 * (1 - differed.length / runs.length), { atLeast: 98 });
}
