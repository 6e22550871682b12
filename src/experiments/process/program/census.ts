import { readlinkSync } from "node:fs";
import { CLOCK_MODULE } from "../cache/code-map.js";
import type { Task } from "../cache/task.js";
import type { Ladder } from "../checkpoints/ladder.js";
import { Soundness } from "../checkpoints/soundness.js";
import { boundImplementations } from "../symbols/function-names.js";
import { ModuleMap } from "../symbols/modules.js";
import type { TimeLimits } from "../tracer/watchdog.js";
import type { Finished, Rig } from "./rig.js";
import type { Run } from "./run.js";
import type { Facts } from "./spec.js";

/** What a fault-free run that counts every block shows. */
export interface Census extends Finished {
  /** By thread, then by counter; only those that are not 0. */
  counts: Map<string, Map<number, number>>;
  soundness: Soundness;
  implementations: Facts["implementations"];
  readsClock: boolean;
}

function nonZero(counts: Float64Array): Map<number, number> {
  const entries = new Map<number, number>();
  counts.forEach((count, counter) => {
    if (count > 0) entries.set(counter, count);
  });
  return entries;
}

/** Most programs read the clock with no system call, in code that the kernel lends them. */
function clockEntries({ cache: { catalog } }: Rig, countOf: (counter: number) => number | undefined): number {
  return catalog.places.reduce(
    (sum, { module }, number) => sum + (module === CLOCK_MODULE ? (countOf(catalog.countersOf(number).all) ?? 0) : 0),
    0,
  );
}

/** Makes a checkpoint at each landmark, for as long as that is sound. */
function climb(rig: Rig, run: Run, soundness: Soundness, ladder: Ladder, landmarks: number): void {
  let passed = 0;
  let since = performance.now();
  for (let arrival = run.next(); arrival; arrival = run.next()) {
    ladder.ms += performance.now() - since;
    const { task } = arrival;
    if (arrival.kind === "due") passed += task.counters.takeDue(arrival.counter).length;
    if (arrival.kind === "due" && soundness.barrier === undefined) {
      const counts = task.counters.snapshot(rig.cache.catalog.counterCount);
      const clockReadings = soundness.clockCalls + clockEntries(rig, (counter) => counts[counter]);
      const { era, idCalls } = soundness;
      const place = { counts, counter: arrival.counter, era, idCalls, clockReadings, ms: ladder.ms };
      ladder.offer(task, place, passed / landmarks);
    }
    since = performance.now();
    run.tracee.resume(task.thread);
  }
  ladder.ms += performance.now() - since;
}

/** With a ladder, it also fills that with checkpoints at the landmarks. */
export function takeCensus(rig: Rig, limits: TimeLimits, ladder?: Ladder, landmarks: Facts["landmarks"] = []): Census {
  const { catalog } = rig.cache;
  const counts: Census["counts"] = new Map();
  const implementations = new Map<string, Facts["implementations"]>();
  const soundness = new Soundness();

  const noteImplementations = ({ thread }: Task): void => {
    const program = readlinkSync(`/proc/${thread.id}/exe`);
    if (ladder || implementations.has(program)) return;
    implementations.set(program, boundImplementations(new ModuleMap(thread.id), thread.memory));
  };

  using run: Run = rig.start(undefined, limits, {
    onTask: (task) => {
      for (const { block, hit, isWithin } of task.name === "0" ? landmarks : []) {
        task.counters.addAlarm(catalog.countersOf(catalog.numberOf(block))[isWithin ? "within" : "all"], {
          count: hit,
        });
      }
    },
    onTaskEnd: ({ name, counters }) => counts.set(name, nonZero(counters.snapshot(catalog.counterCount))),
    onSystemCall: (task, name, registers) => {
      const wasClear = soundness.barrier === undefined;
      soundness.onSystemCall(name, registers, run.tracee.pid, task.name === "0");
      if (wasClear && soundness.barrier !== undefined) run.conductor.setScreen(soundness.screen);
      if (name === "exit_group") noteImplementations(task);
    },
    onSignal: () => soundness.onSignal(),
  });
  rig.cache.countAll();
  run.conductor.setScreen(soundness.screen);
  if (ladder) climb(rig, run, soundness, ladder, landmarks.length);

  const finished = rig.finish(run);
  const usesClockCode = [...counts.values()].some((each) => clockEntries(rig, (counter) => each.get(counter)) > 0);
  const readsClock = usesClockCode || soundness.clockCalls > 0;
  return { ...finished, counts, soundness, implementations: [...implementations.values()].flat(), readsClock };
}
