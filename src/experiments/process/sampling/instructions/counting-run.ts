import { readlinkSync } from "node:fs";
import { basename } from "node:path";
import type { Facts, GeneratedFunction } from "../../../../schemas/inject.js";
import { sum } from "../../../../stats/sum.js";
import { ClockReadings } from "../../checkpoints/clock-readings.js";
import { Soundness } from "../../checkpoints/soundness.js";
import type { Task } from "../../dbt/task.js";
import type { Ended, Run } from "../../run/run.js";
import type { Testbed } from "../../run/testbed.js";
import type { Launch } from "../../run/workspace.js";
import { PerfMaps } from "../../runtimes/perf-maps.js";
import { CodeMap } from "../../symbols/code-map.js";
import { boundImplementations } from "../../symbols/function-names.js";
import type { TimeLimits } from "../../tracer/watchdog.js";
import { newSchedule, type Schedule } from "../../turns/schedule.js";
import type { Counting } from "./checkpointing.js";

/** What a fault-free run that counts every block shows. */
export interface CountingRun extends Ended {
  /** By thread, then by counter; only those that are not 0. */
  counts: Map<string, Map<number, number>>;
  soundness: Soundness;
  implementations: Facts["implementations"];
  links: NonNullable<Facts["links"]>;
  /** By thread: the titles that its process had while the server was driven. */
  titles: Map<string, Set<string>>;
  /** Of a server: why no checkpoint can be made of it once it is ready. */
  barrierAtReady: string | undefined;
  /** Those whose code no earlier run has executed. */
  generated: GeneratedFunction[];
  /** Of a run in turns, as it was at the end. */
  schedule: Schedule | undefined;
  hasOpenedFifo: boolean;
  /** What has made such a run stop, as turns cannot make it repeat. */
  obstacle: string | undefined;
}

export interface CountingOptions {
  /** With the number of one, threads take turns. */
  schedule?: number;
  /** For how long all its threads may wait, in virtual time. */
  mostIdleNs?: number;
  onTurnEnd?(counting: Counting): void;
  /** Of a server. */
  onReady?(counting: Counting): void;
  /** The first thread traps at these counts, and `atAlarms` then takes the run from each to the next. */
  alarms?: readonly { counter: number; count: number }[];
  atAlarms?(counting: Counting): void;
  /** Whether to look up which implementations its processes have picked. */
  findsImplementations?: boolean;
}

function nonZero(counts: Float64Array): Map<number, number> {
  const entries = new Map<number, number>();
  counts.forEach((count, counter) => {
    if (count > 0) entries.set(counter, count);
  });
  return entries;
}

export function countRun(testbed: Testbed, launch: Launch, limits: TimeLimits, options: CountingOptions): CountingRun {
  const { cache, workspace } = testbed;
  const { table } = cache;
  const ended = new Map<string, Float64Array>();
  const implementations = new Map<string, Facts["implementations"]>();
  const soundness = new Soundness();
  const schedule = options.schedule === undefined ? undefined : newSchedule(options.schedule);
  const perfMaps = new PerfMaps(table);
  const links = new Map<string, string>();
  const titles = new Map<string, Set<string>>();
  let obstacle: string | undefined;
  let barrierAtReady: string | undefined;

  const noteImplementations = ({ thread }: Task): void => {
    const program = readlinkSync(`/proc/${thread.id}/exe`);
    if (implementations.has(program)) return;
    implementations.set(program, boundImplementations(CodeMap.of(thread.id), thread.memory));
  };

  const noteTitle = ({ name, thread }: Task): void => {
    const title = run.titleOf(thread);
    if (title) titles.set(name, (titles.get(name) ?? new Set<string>()).add(title));
  };
  const noteCounts = (task: Task): void => {
    ended.set(task.name, task.counters.snapshot(table.counterCount));
    const { path, name } = task.mode === "starting" ? { path: "", name: "" } : task.program;
    if (name !== basename(path)) links.set(path, name);
  };

  using run: Run = testbed.start(launch, limits, {
    schedule,
    onTask: ({ name, thread, counters }) => {
      if (thread.pid !== run.tracee.pid) soundness.onProcess();
      for (const alarm of (name === "0" && options.alarms) || []) counters.addAlarm(alarm.counter, alarm);
    },
    onTaskEnd: (task) => run.hasSites && noteCounts(task),
    onReady: () => {
      barrierAtReady = soundness.barrier;
      options.onReady?.({ run, table, soundness, ended });
    },
    onDriving: () => cache.countAll(),
    onDriven: () => {
      for (const task of run.dispatcher.tasks) {
        noteCounts(task);
        noteTitle(task);
        if (options.findsImplementations) noteImplementations(task);
      }
    },
    onPerfMap: (task, fd) => perfMaps.onOpen(task, fd),
    onSystemCall: (task, name, registers) => {
      if (name === "write") perfMaps.onWrite(task, registers);
      const { tracee } = run;
      const wasClear = soundness.barrier === undefined;
      const context = { tracee, snapshots: workspace.snapshots, firstId: tracee.pid, takesTurns: !!schedule };
      soundness.onSystemCall({ name, thread: task.thread, registers }, context);
      if (wasClear && soundness.barrier !== undefined) run.dispatcher.trapCalls(soundness.trappedCalls);
      if (name === "exit_group" && options.findsImplementations) noteImplementations(task);
      if (name === "exit" && run.hasSites) noteTitle(task);
      if (name !== "exit_group" || !run.hasSites) return;
      for (const each of run.dispatcher.tasks) if (each.thread.pid === task.thread.pid) noteTitle(each);
    },
    onSignal: () => schedule || soundness.onSignal(),
    onTurnEnd: () => options.onTurnEnd?.({ run, table, soundness, ended }),
    onObstacle: (description) => {
      obstacle ??= description;
      run.tracee.ending = { kind: "stopped" };
    },
  });
  if (run.hasSites) cache.countAll();
  if (run.turns) run.turns.scheduler.limits.idleNs = options.mostIdleNs ?? Infinity;
  run.dispatcher.trapCalls(soundness.trappedCalls);
  options.atAlarms?.({ run, table, soundness, ended });

  const finished = testbed.finish(run);
  const inAllThreads = (counter: number): number => sum([...ended.values()].map((each) => each[counter] ?? 0));
  if (!schedule) soundness.onClockReadings(new ClockReadings(table).count(inAllThreads));
  const counts = new Map([...ended].map(([name, each]) => [name, nonZero(each)]));
  return {
    ...{ ...finished, counts, soundness, schedule, obstacle, titles, barrierAtReady },
    hasOpenedFifo: run.turns?.hasOpenedFifo ?? false,
    links: [...links].map(([module, name]) => ({ module, name })),
    implementations: [...implementations.values()].flat(),
    generated: perfMaps.functions(workspace.folder),
  };
}
