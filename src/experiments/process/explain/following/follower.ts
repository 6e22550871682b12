import type { LogEvent, SiteEvent } from "../log-format.js";
import type { Code, Op } from "./code.js";
import { Contexts, NO_CALLERS } from "./contexts.js";
import { Fate } from "./fate.js";
import { Graph, type Position, type Tag } from "./graph.js";
import { Cursor, type Entry, type Log, TwinLog } from "./logs.js";
import { markFault } from "./marking.js";
import { distanceToMeeting } from "./meeting.js";
import { Memories } from "./memories.js";
import { Shadow } from "./shadow.js";
import { Repeats } from "./shortcut/repeats.js";
import { Stretch } from "./stretch.js";
import { FollowedThread, numberAt } from "./thread.js";
import { Transfers } from "./transfers.js";
import { Values } from "./values.js";

/** A run that is known to hang is followed for this many instructions after it has left its twin. */
const LONGEST_HANG = 10_000_000;

type State = "busy" | "starved" | "done";

/** What is known of the run beforehand. */
export interface Expectation {
  outcome: string;
  /** The fault comes again, so the run is never clean for good. */
  isLasting: boolean;
  /** False follows every instruction in full. */
  shortcuts: boolean;
}

/** A signal that an instruction has raised, or that the program has sent itself. */
export interface Signalled {
  position: Position;
  time: number;
  causes: Tag[];
  /** What a faulting instruction tried to reach. */
  address: number | undefined;
}

/** Compares the log of a faulty run with that of its twin, instruction by instruction, as the two are made. */
export class Follower implements Disposable {
  readonly graph = new Graph();
  readonly contexts = new Contexts();
  readonly transfers = new Transfers(this.graph);
  readonly values = new Values(this.graph);
  readonly threads = new Map<string, FollowedThread>();
  readonly signals: Signalled[] = [];
  sites: { faulty?: SiteEvent; twin?: SiteEvent } = {};
  /** The thread that ran last. */
  last: FollowedThread | undefined;
  /** Whether the runs have parted where nothing wrong decided the branch, before they did anywhere else. */
  partsByItself = false;
  /** Whether the faulty run has got through any instruction after its fault. */
  hasRecords = false;
  readonly #code: Code;
  readonly #repeats: Repeats | undefined;
  readonly #expected: Expectation;
  readonly #faulty: Log;
  readonly #twinTable: Log["table"];
  readonly #twin: TwinLog;
  readonly #memories = new Memories();
  #hasParted = false;
  /** The faulty run's entry that is under way. */
  #entry: Entry | undefined;
  #hasEnded = false;

  constructor(code: Code, faulty: Log, twin: Log, expected: Expectation) {
    this.#code = code;
    this.#repeats = expected.shortcuts ? new Repeats(this.values) : undefined;
    this.#expected = expected;
    this.#faulty = faulty;
    this.#twinTable = twin.table;
    this.#twin = new TwinLog(twin);
  }

  /** Deals with one entry. It is `starved` while a worker has yet to log more. */
  advance(): State {
    const state = this.#advance();
    if (state === "done") this.#repeats?.settle(this.graph);
    return state;
  }

  [Symbol.dispose](): void {
    this.#repeats?.[Symbol.dispose]();
  }

  #advance(): State {
    if (this.#hasEnded) return this.#readRestOfTwin();
    if (!this.#entry) {
      this.#entry = this.#faulty.next();
      if (!this.#entry) return "starved";
      this.#begin(this.#entry);
    }
    const { thread: name, content } = this.#entry;
    const thread = this.#threadCalled(name);
    if (content.type === "site" && !this.#start(thread, content)) return "starved";
    if (content.type === "records" && !this.#consume(thread)) return "starved";
    this.#entry = undefined;
    return content.type === "records" && this.#hasSeenEnough(thread) ? "done" : "busy";
  }

  #threadCalled(name: string): FollowedThread {
    const thread =
      this.threads.get(name) ??
      new FollowedThread(
        name,
        new Shadow(),
        new Cursor(this.#faulty.table),
        new Cursor(this.#twinTable),
        this.contexts,
      );
    this.threads.set(name, thread);
    return thread;
  }

  #begin({ thread: name, content }: Entry): void {
    const thread = this.#threadCalled(name);
    this.#memories.use(thread.memory);
    if (content.type === "records") {
      this.last = thread;
      thread.threadBase = content.threadBase || thread.threadBase;

      thread.faulty.load(content);
      this.hasRecords = true;
    } else if (content.type === "task") {
      this.#adopt(thread, content);
    } else if (content.type === "exec") {
      this.#onExec(thread, content.process);
    } else if (content.type === "call") {
      this.transfers.onCall(thread, content);
      const restored = content.name === "rt_sigreturn" ? thread.interrupted.pop() : undefined;
      if (restored) thread.wrongRegisters = restored;
    } else if (content.type === "signal") {
      this.#onSignal(thread, content);
    } else if (content.type === "task end") {
      this.#twin.drop(name);
    } else if (content.type === "end") {
      this.#hasEnded = true;
    }
  }

  #adopt(thread: FollowedThread, { process, parent: parentName, shared }: Extract<LogEvent, { type: "task" }>): void {
    const parent = parentName === undefined ? undefined : this.#threadCalled(parentName);
    const known = this.#memories.of(process);
    thread.memory =
      known ?? this.#memories.add(process, parent?.memory.copy() ?? thread.memory, shared, parent?.memory);
    if (!parent) return;
    thread.wrongRegisters = parent.wrongRegisters;
    if (!known) thread.calls.copyFrom(parent.calls);
    // The twin may have no such thread, or have started it for another purpose.
    if (parent.stretch?.isOfFault) this.#giveUp(thread, parent.stretch);
  }

  #onExec(thread: FollowedThread, process: number): void {
    thread.memory = this.#memories.add(process, new Shadow());
    thread.parts.fill(0);
    thread.calls.unwindTo(Infinity);
    thread.calls.context = NO_CALLERS;
  }

  #onSignal(thread: FollowedThread, { instruction, isFaulting, address }: Extract<LogEvent, { type: "signal" }>): void {
    const { previous, stretch } = thread;
    const op = this.#code.opAt(instruction);
    thread.interrupted.push(thread.wrongRegisters);
    this.last = thread;
    const causes = isFaulting ? this.values.registerInputsOf(thread, op) : [];
    // The twin's next instruction is needed to see a branch go wrong, and a wild one leads to none.
    const hasStrayed = isFaulting && causes.length === 0 && previous?.flow !== "next" && thread.firstCause !== 0;
    if (stretch?.isOfFault) causes.push(stretch.node.id);
    else if (hasStrayed && previous) causes.push(this.#part(thread, previous).node.id);
    const position = thread.positionAt(op);
    this.signals.push({ position, time: this.graph.now, causes, address: isFaulting ? address : undefined });
  }

  /** False while the twin has yet to get to its site. */
  #start(thread: FollowedThread, site: SiteEvent): boolean {
    while (!this.sites.twin) {
      const content = this.#twin.nextOf(thread.name, thread.twin);
      if (!content) return false;
      if (content.type === "end") break;
      if (content.type === "site") this.sites.twin = content;
    }
    this.sites.faulty = site;
    this.last = thread;
    const op = this.#code.opAt(site.instruction);
    thread.calls.context = site.callers.reduceRight((context, call) => this.contexts.enter(context, call), NO_CALLERS);
    thread.stackAddress = site.stackAddress;
    thread.previous = op;
    const fault = this.graph.add("fault", thread.positionAt(op));
    fault.count = 1;
    if (this.#expected.outcome === "NO_EFFECT") this.values.fate = new Fate(this.graph);
    markFault(thread, site, this.sites.twin, op, fault.id);

    thread.faulty.resumesAt = site.resumesAt;
    thread.twin.resumesAt = this.sites.twin?.resumesAt;
    if (thread.twin.resumesAt === site.resumesAt) return true;
    // The fault has run the instruction in a way of its own, or passed over it.
    const meeting = op.flow === "next" || op.flow === "call" ? op.address + op.source.length : meetingOf(op);
    thread.stretch = new Stretch(fault, meeting, true, this.values.nextSerial());
    return true;
  }

  /** Goes through the faulty run's records at hand. False if the twin's worker has to log more first. */
  #consume(thread: FollowedThread): boolean {
    const { faulty, twin } = thread;
    while (faulty.hasOp()) {
      const { stretch } = thread;
      if (stretch && (stretch.isEndless || stretch.faulty.stop === undefined)) this.#runAlone(thread, stretch, faulty);
      else if (!twin.hasOp()) {
        if (!this.#readTwin(thread)) return false;
      } else if (!stretch) this.#match(thread);
      else if (stretch.twin.stop === undefined) this.#runAlone(thread, stretch, twin);
      else if (stretch.hasEnded(faulty.op, twin.op)) this.#rejoin(thread, stretch);
    }
    return true;
  }

  #readTwin(thread: FollowedThread): boolean {
    const content = this.#twin.nextOf(thread.name, thread.twin);
    if (content?.type === "records") thread.twin.load(content);
    if (content?.type === "call") this.transfers.onTwinCall(thread, content);
    if (content?.type === "end")
      this.#giveUp(thread, thread.stretch ?? this.#part(thread, thread.previous ?? thread.faulty.op));
    return content !== undefined;
  }

  #giveUp(thread: FollowedThread, { node, isOfFault }: Stretch): void {
    thread.stretch = new Stretch(node, null, isOfFault, this.values.nextSerial());
    thread.stretch.isEndless = true;
    this.#twin.drop(thread.name);
  }

  /** Its writes are still wanted, to compare the faulty run's with. */
  #readRestOfTwin(): State {
    const entry = this.#twin.nextEvent();
    if (entry?.content.type === "call") this.transfers.onTwinCall(this.#threadCalled(entry.thread), entry.content);
    if (entry?.content.type === "site") this.sites.twin = entry.content;
    return entry ? "busy" : this.#twin.hasEnded ? "done" : "starved";
  }

  /** For as long as both runs have records at hand, and execute the same instructions. */
  #match(thread: FollowedThread): void {
    const { faulty, twin } = thread;
    while (faulty.hasOp() && twin.hasOp()) {
      const { op } = faulty;
      if (op !== twin.op) {
        this.#part(thread, thread.previous ?? op);
        return;
      }
      if (op.flow === "system call") this.transfers.onResult(thread, numberAt(faulty.words, faulty.at));
      this.values.step(thread, op);
      thread.takeBranch(op, faulty.words, faulty.at);
      thread.previous = op;
      faulty.pass(op);
      twin.pass(op);
      if (faulty.isBetweenRecords && twin.isBetweenRecords) this.#repeats?.skim(thread);
    }
  }

  #part(thread: FollowedThread, branch: Op): Stretch {
    const isBranch = branch.flow !== "next" && branch.flow !== "system call";
    const isOfFault = isBranch && thread.firstCause !== 0;
    // As at a signal that only one run gets. The instruction's own node stands for its value.
    const node = isBranch
      ? this.values.nodeAt(thread, branch, "branch", thread.branchContext)
      : this.graph.add("branch", thread.positionAt(branch));
    if (isOfFault) {
      for (const tag of [thread.firstCause, thread.lastCause]) {
        this.graph.link(node, tag);
        node.deciders.add(Math.abs(tag));
      }
      if (node.count++ === 0) node.time = ++this.graph.now;
      node.partedAt = this.graph.now;
      this.values.fate?.onWrong(node);
    }
    this.partsByItself ||= !isOfFault && !this.#hasParted;
    this.#hasParted = true;
    const meeting = branch.flow === "conditional" ? meetingOf(branch) : null;
    thread.stretch = new Stretch(node, meeting, isOfFault, this.values.nextSerial());
    return thread.stretch;
  }

  /** Takes one of the runs on, until it stands where the two may meet, or has no more records at hand. */
  #runAlone(thread: FollowedThread, stretch: Stretch, cursor: Cursor): void {
    const isFaulty = cursor === thread.faulty;
    const way = isFaulty ? stretch.faulty : stretch.twin;
    let count = 0;
    for (; cursor.hasOp(); count++) {
      const { op, words, at } = cursor;
      if (way.stopsAt(op, stretch.meeting) && !stretch.isEndless) break;
      this.values.stepAlone(thread, op, stretch, cursor);
      if (op.flow !== "next") {
        if (op.flow === "call") way.onCall(thread.returnSlotOf(op, words, at));
        if (op.flow === "return") way.onReturn(thread.returnSlotOf(op, words, at));
        if (isFaulty && op.flow === "system call") this.transfers.onResult(thread, numberAt(words, at));
        if (isFaulty) thread.takeBranch(op, words, at);
      }
      if (isFaulty) thread.previous = op;
      cursor.pass(op);
    }
    if (!isFaulty) return;
    stretch.instructions += count;
    stretch.node.unmatched += count;
  }

  #rejoin(thread: FollowedThread, { node }: Stretch): void {
    node.meeting ??= thread.positionAt(thread.faulty.op);
    thread.stretch = undefined;
    thread.firstCause = 0;
  }

  #hasSeenEnough({ stretch }: FollowedThread): boolean {
    const { outcome, isLasting } = this.#expected;
    if (outcome === "HANG") return stretch !== undefined && stretch.instructions > LONGEST_HANG;
    if (outcome !== "NO_EFFECT" || isLasting || !this.transfers.isClean) return false;
    return [...this.threads.values()].every(
      (each) =>
        !each.stretch && each.memory.isEmpty && each.interrupted.length === 0 && each.parts.every((parts) => !parts),
    );
  }
}

function meetingOf(branch: Op): number | null {
  if (branch.meeting === undefined) {
    const distance = distanceToMeeting(branch.place);
    branch.meeting = distance === undefined ? null : branch.address + distance;
  }
  return branch.meeting;
}
