import { eitherOf, type TrappedCalls } from "../dbt/task.js";
import type { SystemCall } from "../tracer/system-calls.js";
import { type Call, type CallContext, effectOf, rulesOf, textOf } from "./effects.js";
import { type Effect, type Fact, PLAIN, READS_TIME, RULES, UNFOLLOWED } from "./rules.js";

/** A point of a fault-free run, as far as it bears on a copy made there. */
export interface Moment {
  /** How many calls and readings of the clock came before it. */
  events: number;
  /** Goes up whenever the kernel's side of the process changes in a way that cannot be compared. */
  era: number;
  /** How many calls before it would have stopped a copy, for a look at what they name. */
  inspections: number;
  /** What a copy would have out of date. */
  outdated: ReadonlySet<Fact>;
}

const SLEEPS: readonly SystemCall[] = ["nanosleep", "clock_nanosleep"];

const REASONS: Record<Exclude<Fact, "history">, string> = {
  time: "it keeps reading the clock",
  id: "it keeps using its process id",
  lock: "it locks a file, and then starts a thread or a process",
};

/** Once no more checkpoints are made, these have no bearing on the earlier ones. */
const IRRELEVANT_LATER = RULES.flatMap(({ calls }) => calls).filter(
  (name) =>
    rulesOf(name).every(({ effect, subjects }) => effect.needs.length === 0 && !subjects) &&
    rulesOf(name).some(({ when }) => !when) &&
    name !== "exit_group",
);

function describe(call: Call, { isOutside, isInherited }: Effect): string {
  const { name, registers } = call;
  if (name?.startsWith("clone") || name?.endsWith("fork")) return "it starts a thread or a process";
  if (isOutside) return `it calls ${name} on something outside its folder`;
  if (name === "openat" && !isInherited) return `it opens ${textOf(call, 1)}`;
  return `it calls ${name ?? `system call ${registers.get("rax")}`}`;
}

function isPlain(name: SystemCall | undefined): boolean {
  return name !== undefined && PLAIN.includes(name);
}

/** Follows a fault-free run, and knows where a copy of the process is as good as the process itself. */
export class Soundness {
  /** Why no checkpoint may be made from here on. */
  barrier: string | undefined;
  /** How it first changes something outside its folder. */
  outside: string | undefined;
  /** Whether it has called for a sleep. */
  sleeps = false;
  #events = 0;
  #era = 0;
  #inspections = 0;
  #clockReadings = 0;
  readonly #given = new Set<Fact>(["history"]);
  /** The last event that needs each. */
  readonly #needed = new Map<Fact, { event: number; reason: string }>();

  /** What it still has to see. */
  get trappedCalls(): TrappedCalls {
    const allBut = this.barrier === undefined ? UNFOLLOWED : [...UNFOLLOWED, ...IRRELEVANT_LATER];
    return eitherOf({ allBut }, { only: SLEEPS });
  }

  get moment(): Moment {
    return { events: this.#events, era: this.#era, inspections: this.#inspections, outdated: new Set(this.#given) };
  }

  get readsClock(): boolean {
    return this.#given.has("time");
  }

  onSystemCall(call: Call, context: CallContext): void {
    if (call.name !== undefined && SLEEPS.includes(call.name)) {
      this.sleeps = true;
      return;
    }
    const effect = effectOf(call, context);
    const description = describe(call, effect);
    if (!isPlain(call.name)) this.#era++;
    if (rulesOf(call.name).some(({ subjects }) => subjects)) this.#inspections++;
    if (!effect.isInherited) this.barrier ??= description;
    if (effect.isOutside) this.outside ??= description;
    this.#note(effect, description);
  }

  /** For readings that take no system call. `count` is of all so far. */
  onClockReadings(count: number): void {
    if (count > this.#clockReadings) this.#note(READS_TIME, REASONS.time);
    this.#clockReadings = count;
  }

  onProcess(): void {
    this.barrier ??= "it starts a process";
  }

  onSignal(): void {
    this.barrier ??= "it gets a signal";
  }

  /** Once the run is over: why a copy made at that moment would not have got through the rest, if it would not. */
  objectionTo({ events, outdated }: Moment): string | undefined {
    return [...outdated].map((fact) => this.#needed.get(fact)).find((need) => need && need.event > events)?.reason;
  }

  #note({ gives, needs }: Effect, description: string): void {
    const event = ++this.#events;
    for (const fact of gives) this.#given.add(fact);
    for (const fact of needs)
      this.#needed.set(fact, { event, reason: fact === "history" ? description : REASONS[fact] });
  }
}
