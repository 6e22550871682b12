// Picks, from all the places where values went wrong, those that led to the run's outcome.

import { hex } from "../../../host/hex.js";
import { STREAMS } from "../oracle/outputs.js";
import type { ProcessResult } from "../run/result.js";
import { placeKey } from "../symbols/place.js";
import { addressOf, type Exit, exitOf, isReplaced, type Written, wrongWrites } from "./exits.js";
import type { Follower } from "./following/follower.js";
import type { Graph, Node, Tag } from "./following/graph.js";
import type { Ways } from "./ways.js";

const WIDEST_STORE = 64;

export interface Trail extends Ways {
  end: Node | undefined;
  /** Set where the route is to end at one of its own nodes, at which the program acts on a wrong value. */
  decision?: "check" | "exit" | "hang";
  /** Nothing that was followed leads to the end. The nodes are then all that were seen. */
  isLost: boolean;
}

export interface Ran {
  result: ProcessResult;
  faulty: Written;
  twin: Written;
  /** The program finds its silent corruptions itself, as RocksDB's workload does. */
  checksItself: boolean;
  /** It has ended as its twin has, so whatever is wrong has gone out by a write. */
  endsAlike: boolean;
}

/** The shortest way then leads to the last thing that went wrong. */
function everything(graph: Graph, time: number): Ways {
  const nodes = graph.allUntil(time).filter((node) => node === graph.fault || node.parents.size > 0);
  const last = nodes.findLast(({ count }) => count > 0) ?? graph.fault;
  return { nodes, ends: [last], time };
}

function leadingTo({ graph }: Follower, end: Trail["end"], causes: readonly Tag[], time = graph.now): Trail {
  const nodes = graph.leadingTo(causes, time);
  const isLost = !nodes.includes(graph.fault);
  const ends = causes.flatMap((tag) => (tag === 0 ? [] : graph.get(tag)));
  return { ...(isLost ? everything(graph, time) : { nodes, ends, time }), end, isLost };
}

/**
 * A wrong byte can wait in a buffer while its store goes on to bring others, in other ways. Where it is the first
 * that the store has got wrong, this is when that was.
 */
function storedAt(graph: Graph, { made, at, causes, right, wrong }: Exit): number | undefined {
  const [cause = 0] = causes;
  const sample = cause > 0 && causes.length === 1 ? graph.get(cause).sample : undefined;
  const byte = (addressOf(made, at) ?? -1) - (sample?.address ?? Infinity);
  if (!sample?.right || !sample.wrong || byte < 0 || byte >= WIDEST_STORE) return undefined;
  const byteOf = (value: string): number => Number((BigInt(value) >> BigInt(8 * byte)) & 0xffn);
  return byteOf(sample.right) === right && byteOf(sample.wrong) === wrong ? sample.time : undefined;
}

function toExit(follower: Follower, exit: Exit): Trail {
  const { made, isMissing, file, at, causes, right, wrong } = exit;
  const { graph } = follower;
  const [cause] = causes;
  // Where the twin makes a call is not known, but only why the faulty run does not.
  const position = (isMissing ? undefined : made.position) ?? (cause === undefined ? graph.fault : graph.get(cause));
  const time = isMissing ? graph.now : (storedAt(graph, exit) ?? made.time);
  const end = graph.add("output", position);
  end.transfer = { call: made.call, offset: (made.call.file?.offset ?? 0) + at, file, isTwins: isMissing };
  if (right !== undefined && wrong !== undefined) end.sample = { right: hex(right), wrong: hex(wrong) };
  return leadingTo(follower, end, causes, time);
}

/** The branches after which a thread never got back to its twin's path. */
function openBranches({ threads }: Follower): Node[] {
  const open = [...threads.values()].flatMap(({ stretch }) => (stretch ? stretch.node : []));
  for (const node of open) node.isOpen = true;
  return open;
}

/** Of a run that ends otherwise than its twin, or not at all. */
function toDecision(follower: Follower, decision: Trail["decision"]): Trail {
  const { last, transfers } = follower;
  const own = last?.stretch?.isOfFault ? last.stretch.node : undefined;
  // What the code after that branch goes on to read has had no part in the decision.
  if (own) return { ...leadingTo(follower, undefined, [own.id], own.partedAt), decision };
  const others = openBranches(follower).filter(({ parents }) => parents.size > 0);
  const candidates = [transfers.lastExit?.causes, others.map(({ id }) => id), transfers.lastDoubtful?.causes];
  return { ...leadingTo(follower, undefined, candidates.find((causes) => causes?.length) ?? []), decision };
}

function toCrash(follower: Follower, ran: Ran): Trail {
  const [place] = ran.result.crash?.chain ?? [];
  const { graph, signals } = follower;
  const signal = signals.findLast(({ position }) => place && placeKey(position.op.place) === placeKey(place));
  if (signal) {
    const end = graph.add("crash", signal.position);
    end.sample = { address: signal.address };
    return leadingTo(follower, end, signal.causes, signal.time);
  }
  // The faulty instruction has crashed before anything could be logged.
  if (ran.result.crash && !follower.hasRecords)
    return leadingTo(follower, graph.add("crash", graph.fault), [graph.fault.id]);
  return ran.endsAlike ? toOutput(follower, ran) : toDecision(follower, "exit");
}

function toOutput(follower: Follower, ran: Ran): Trail {
  const { result, faulty, twin } = ran;
  const first = result.damage?.first;
  const known = first && exitOf(first.output, first.offset, faulty, twin);
  if (known) return toExit(follower, known);

  // The output is a client's, or is judged by what is made of it later.
  const exits = [...wrongWrites(faulty, twin)].filter((exit) => !isReplaced(exit, faulty));
  const [impact] = result.verdict.impact ?? [];
  const kind = impact === "stored" || impact === "unrecoverable" ? "file" : "socket";
  const exit = exits.find(({ made }) => made.call.file?.kind === kind) ?? exits[0];
  if (exit) return toExit(follower, exit);
  return ran.endsAlike ? leadingTo(follower, undefined, []) : toDecision(follower, "exit");
}

/** A program that goes on after its check has printed a report, and the branch that led to that is the check. */
function toCheck(follower: Follower, ran: Ran): Trail {
  if (!ran.endsAlike) return toDecision(follower, "check");
  const reports = [...wrongWrites(ran.faulty, ran.twin)].filter(({ file }) =>
    STREAMS.some((stream) => stream === file),
  );
  const report = reports.find(({ file }) => file === "stderr") ?? reports[0];
  return report ? { ...toExit(follower, report), decision: "check" } : toOutput(follower, ran);
}

/** A server that is idle has not hung itself. Its client is waiting for more than it was sent. */
function toHang(follower: Follower, { faulty, twin, endsAlike }: Ran): Trail {
  const reply = [...wrongWrites(faulty, twin)].find(({ made }) => made.call.file?.kind === "socket");
  const trail = toDecision(follower, "hang");
  return reply && (endsAlike || trail.isLost) ? toExit(follower, reply) : trail;
}

function toNothing(follower: Follower, { faulty, twin }: Ran): Trail {
  const { graph, values } = follower;
  const accepted = [...wrongWrites(faulty, twin)].find((exit) => !isReplaced(exit, faulty));
  if (accepted) return toExit(follower, accepted);
  const { kind = "unused", position = graph.fault } = values.fate?.state ?? {};
  return { ...everything(graph, graph.now), end: graph.add(kind, position), isLost: false };
}

export function trailOf(follower: Follower, ran: Ran): Trail {
  const { outcome } = ran.result.verdict;
  openBranches(follower);
  if (outcome === "NO_EFFECT") return toNothing(follower, ran);
  if (outcome === "CRASH") return toCrash(follower, ran);
  if (outcome === "HANG") return toHang(follower, ran);
  return outcome === "SDC" && !ran.checksItself ? toOutput(follower, ran) : toCheck(follower, ran);
}
