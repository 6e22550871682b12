import { serialize } from "node:v8";
import { procFile } from "../../../../host/proc.js";
import type { Place } from "../../../../schemas/program.js";
import { sum } from "../../../../stats/sum.js";
import type { Block } from "../../dbt/block.js";
import { AREAS, SLOT } from "../../dbt/layout.js";
import type { Observer, Probes } from "../../dbt/observer.js";
import type { Program, Task } from "../../dbt/task.js";
import type { Change } from "../../models/model.js";
import type { Run } from "../../run/run.js";
import type { Testbed } from "../../run/testbed.js";
import { placeKey } from "../../symbols/place.js";
import { parseMaps } from "../../tracer/maps.js";
import type { Registers } from "../../tracer/registers.js";
import type { SystemCall } from "../../tracer/system-calls.js";
import type { Thread } from "../../tracer/thread.js";
import type { TimeLimits } from "../../tracer/watchdog.js";
import type { Assembler } from "../../x86/assembler.js";
import { LONGEST_INSTRUCTION } from "../../x86/decode.js";
import type { LogEvent, SegmentDefinition, SiteEvent } from "../log-format.js";
import type { Ring } from "../ring.js";
import { describeCall, readable } from "./calls.js";
import { BlockProbes, type Segment, Segments } from "./probes.js";

const SEGMENTS_IN_AN_EVENT = 1000;
/** What logging may add to a run's CPU time. */
const SLOWDOWN = { factor: 40, moreMs: 3000 };

/** The time that the run spends waiting for its reader is not the program's either. */
function allowingForLog({ cpuMs, idleMs, wallMs, ...others }: TimeLimits): TimeLimits {
  const usualMs = cpuMs ?? wallMs ?? Infinity;
  return { ...others, cpuMs: SLOWDOWN.factor * usualMs + SLOWDOWN.moreMs, idleMs: idleMs ?? wallMs };
}

/** What a fault can spoil. */
export type BeforeSite = Pick<SiteEvent, "instruction" | "callers" | "operand">;

interface Logged {
  number: number;
  /** It is another after an exec. */
  program?: Program;
  /** The call that it may still be in, before the site. */
  call?: { name: SystemCall | undefined; registers: Registers };
}

/** Logs what one worker's runs compute from their sites on, for the coordinator to compare. */
export class Recorder implements Observer {
  readonly #testbed: Testbed;
  readonly #ring: Ring;
  readonly #segments = new Segments();
  readonly #tasks = new Map<Task, Logged>();
  #defined = 0;
  #born = 0;
  #run: Run | undefined;
  #isLogging = false;
  /** By counter, of the threads that have ended. Only where all blocks are counted. */
  #counts: number[] | undefined;

  constructor(testbed: Testbed, ring: Ring) {
    this.#testbed = testbed;
    this.#ring = ring;
    testbed.retranslate({ observer: this, traces: false });
  }

  /** For a run that has not been resumed yet. Its blocks are counted only up to its site. */
  attach(run: Run, isCounted: boolean): void {
    this.#run = run;
    this.#isLogging = false;
    this.#counts = isCounted ? [] : undefined;
    if (isCounted) this.#testbed.cache.countAll();
    run.tracee.watchdog.adjust(allowingForLog);
  }

  /** How often the counted run has executed each instruction, by `placeKey`. */
  get executions(): Map<string, number> {
    const executions = new Map<string, number>();
    const { table } = this.#testbed.cache;
    for (const [number, place] of table.places.entries()) {
      const count = this.#counts?.[table.countersOf(number).all] ?? 0;
      const block = count > 0 ? table.latest(number) : undefined;
      if (!block) continue;
      // An unwinder names a call by its last byte.
      for (const offset of new Set([...block.instructions.map((each) => each.offset), block.source.length - 1])) {
        const key = placeKey({ ...place, offset: place.offset + offset });
        executions.set(key, (executions.get(key) ?? 0) + count);
      }
    }
    return executions;
  }

  /** The thread stands in the program's own code, just after its fault or where that would have been. */
  onSite(run: Run, thread: Thread, before: BeforeSite, change?: Change): void {
    const isAlive = run.tracee.threads.includes(thread) && !thread.running;
    const task = isAlive ? run.dispatcher.taskOf(thread) : undefined;
    if (task) this.#drain(task);
    for (const each of this.#tasks.keys()) this.#count(each);
    const blocksBefore = sum(this.#counts ?? []);
    this.#counts = undefined;
    this.#testbed.cache.setCountsAll(false);
    this.#testbed.cache.setProbed(true);
    this.#isLogging = true;
    for (const [each, { call }] of this.#tasks) {
      this.#announce(each, undefined);
      const isInCall = call && each.area.get(SLOT.logged) === 0n && each !== task;
      if (isInCall) this.onSystemCall(each, call.name, call.registers);
    }

    this.#send(task, {
      ...{ type: "site", ...before, change },
      resumesAt: isAlive ? thread.registers().pc : before.instruction.address,
      stackAddress: isAlive ? thread.registers().sp : 0,
      blocksBefore,
    });
  }

  /** Once the run is over. */
  end(): void {
    this.#isLogging = false;
    this.#send(undefined, { type: "end" });
  }

  probesFor(block: Block, code: Assembler, onTrap: (at: number) => void): Probes {
    return new BlockProbes(this.#segments, block, code, onTrap);
  }

  onTask(task: Task, parent: Task | undefined): void {
    this.#tasks.set(task, { number: this.#born++ });
    if (this.#isLogging) this.#announce(task, parent);
  }

  onPause(task: Task): void {
    this.#drain(task);
    const run = this.#run;
    if (!this.#ring.isSated || !this.#isLogging || !run || run.turns) return;
    // Only the outcome is still wanted, and the program's own code gives that sooner.
    this.#isLogging = false;
    run.dispatcher.leave();
    run.tracee.watchdog.adjust(undefined);
  }

  onSystemCall(task: Task, name: SystemCall | undefined, registers: Registers): void {
    this.#drain(task);
    const logged = this.#tasks.get(task);
    if (!this.#isLogging && logged) logged.call = { name, registers: registers.copy() };
    if (!this.#isLogging || this.#ring.isSated) return;
    this.#send(task, describeCall(task.thread, name, registers, this.#testbed.workspace.root));
  }

  /** The instructions of the segment before this one have run, and their values are still waiting. */
  onFaulting(task: Task): void {
    this.#drain(task);
    const { pc } = task.thread.registers();
    const block = task.program.image.blockAt(pc);
    const copied = block?.instructions.findLast(({ at }) => at <= pc);
    const segment = block && copied && this.#segments.holding(block, copied.offset);
    // A branch is logged before it is taken.
    const isLogged = segment?.endsInBranch && segment.offsets.at(-2) === copied?.offset;
    if (!segment || !copied || isLogged || !this.#isLogging) return;
    const header = Buffer.from(Int32Array.of(segment.number).buffer);
    const values = task.area.bytes.subarray(segment.staging, segment.staging + segment.bytes);
    this.#put("part", task, segment.offsets.indexOf(copied.offset), Buffer.concat([header, values]));
  }

  onSignal(task: Task, signal: number): void {
    if (!this.#isLogging) return;
    this.#drain(task);
    const { thread } = task;
    const { pc } = thread.registers();
    const source = readable(thread.memory, pc, LONGEST_INSTRUCTION).toString("latin1");
    const instruction = { address: pc, place: task.placeOf(pc), source };
    this.#send(task, {
      type: "signal",
      isFaulting: thread.isFaulting(signal),
      instruction,
      address: thread.faultAddress(),
    });
  }

  onTaskEnd(task: Task): void {
    this.#count(task);
    this.#drain(task, true);
    if (this.#isLogging) this.#send(task, { type: "task end" });
    this.#tasks.delete(task);
  }

  #announce(task: Task, parent: Task | undefined): void {
    const { id, pid } = task.thread;
    const shared = parseMaps(id === pid ? procFile(pid, "maps") : "")
      .filter(({ permissions, start }) => permissions[1] === "w" && permissions[3] === "s" && start !== AREAS)
      .map(({ start, end }) => ({ start, end }));
    this.#send(task, { type: "task", name: task.name, process: pid, parent: parent?.name, shared });
  }

  #drain(task: Task, hasEnded = false): void {
    const { area, thread } = task;
    const length = Number(area.get(SLOT.logged));
    const logged = this.#tasks.get(task);
    if (length === 0 || !logged) return;
    area.set(SLOT.logged, 0);
    logged.call = undefined;
    const records = area.bytes.subarray(SLOT.log, SLOT.log + length);
    if (!this.#isLogging) return;
    if (logged.program && logged.program !== task.program) this.#send(task, { type: "exec", process: thread.pid });
    logged.program = task.program;
    this.#put("records", task, hasEnded ? 0 : Number(thread.registers().get("fs_base")), records);
  }

  #count({ counters }: Task): void {
    const counts = this.#counts;
    if (!counts) return;
    for (const [counter, count] of counters.snapshot(this.#testbed.cache.table.counterCount).entries()) {
      counts[counter] = (counts[counter] ?? 0) + count;
    }
  }

  /** The reader has to know each segment before its first record. */
  #put(kind: "records" | "part", task: Task, number: number, bytes: Uint8Array): void {
    const { all } = this.#segments;
    while (this.#defined < all.length && !this.#ring.isSated) {
      const segments = all.slice(this.#defined, this.#defined + SEGMENTS_IN_AN_EVENT);
      this.#send(undefined, { type: "segments", segments: segments.map((segment) => this.#definitionOf(segment)) });
      // A reader that is sated may not have got them.
      if (!this.#ring.isSated) this.#defined += segments.length;
    }
    this.#ring.put(kind, this.#tasks.get(task)?.number ?? -1, number, bytes);
  }

  #send(task: Task | undefined, event: LogEvent): void {
    this.#ring.put("event", (task && this.#tasks.get(task)?.number) ?? -1, 0, serialize(event));
  }

  #definitionOf({ number, block, offsets }: Segment): SegmentDefinition {
    const [start = 0] = offsets;
    const source = block.source.toString("latin1", start, offsets.at(-1));
    return { number, address: block.address + start, place: this.#placeIn(block, start), source };
  }

  #placeIn(block: Block, offset: number): Place {
    const place = this.#testbed.cache.table.places[block.number] as Place;
    return { ...place, offset: place.offset + offset };
  }
}
