// Tells what happened at each step of a route.
import { basename } from "node:path";
import { hex } from "../../../host/hex.js";

import type { Step, StepKind } from "../../../schemas/route.js";
import type { ProcessResult } from "../run/result.js";
import { type Group, shownLevelOf, type Visit } from "./folding.js";
import type { Node } from "./following/graph.js";
import { isRuntime, type Level } from "./locator.js";

/** Of the things that happen in one step, the earliest in this list names it. */
const PRECEDENCE: readonly StepKind[] = ["branch", "store", "compute", "load", "move"];
/** These are told at their own instructions, even within the runtime. */
const EXACT: readonly StepKind[] = ["crash", "masked", "overwritten", "unused"];
const MOST_OTHER_LINES = 20;

function kindOf({ kind, op }: Node): StepKind {
  if (kind !== "value" && kind !== "flags" && kind !== "join") return kind;
  if (op.stores.length > 0) return "store";
  if (!op.isMove) return "compute";
  return op.loads.length > 0 ? "load" : "move";
}

/** Of computations the last, as that is what the line hands on. */
function leadOf(all: Group): Visit {
  const group = all.filter(({ isLater }) => !isLater);
  const rank = ({ node }: Visit): number => PRECEDENCE.indexOf(kindOf(node));
  const best = Math.min(...new Set(group.map(rank)));
  const leads = group.filter((visit) => rank(visit) === best);
  return (PRECEDENCE[best] === "compute" ? leads.at(-1) : leads[0]) as Visit;
}

function isCopy(group: Group): boolean {
  const ops = group.map(({ node }) => node.op);
  return ops.every(({ isMove }) => isMove) && ops.some(({ loads }) => loads.length > 0);
}

function faultText({ faults: [fault] }: ProcessResult): string {
  const { bits = [], register, address = 0, region, becomes, type } = fault?.change ?? {};
  const flips = bits.length === 1 ? `bit ${bits[0]} flips` : `bits ${bits[0]} to ${bits.at(-1)} flip`;
  if (bits.length === 0) return "the instruction is skipped";
  if (becomes !== undefined) return `${flips} in the instruction, which then reads ${becomes}`;
  if (region !== undefined) return `${flips} at ${hex(address)}, in the ${region}`;
  return `${flips} in ${type === "address_flip" ? "the address" : register}`;
}

function partingText({ node, meeting, levels }: Visit): string {
  const cause = node.count > 0 ? "the branch goes another way" : "the runs part for a reason that upset cannot see";
  const unmatched = `${node.unmatched.toLocaleString("en")} ${node.unmatched === 1 ? "instruction" : "instructions"} cannot be matched with the fault-free run`;
  if (!meeting || node.isOpen) {
    const ending = `and the two runs ${meeting ? "end apart" : "never meet again"}`;
    return node.unmatched === 0 ? `${cause}, ${ending}` : `${cause}; ${unmatched}, ${ending}`;
  }
  const isSame = meeting.function === levels[0].function;
  const where = `${basename(meeting.source)}${isSame ? "" : ` in ${meeting.function}`}`;
  return node.unmatched === 0
    ? `${cause}, and skips to ${where}`
    : `${cause}; ${unmatched}, which it meets again at ${where}`;
}

function transferText({ kind, transfer }: Node, preposition: string): string {
  const { call, offset, file = call.file?.name } = transfer as NonNullable<Node["transfer"]>;
  const where =
    call.file?.kind === "file" ? `at offset ${offset}` : kind === "read" ? "" : `as byte ${offset} of the call`;
  return `${call.name} ${preposition} ${file}${where && `, ${where}`}`;
}

function outputText(node: Node, { verdict }: ProcessResult): string {
  if (node.transfer?.isTwins) return `a fault-free run makes a ${transferText(node, "to")}, and this one never does`;
  const leaves = `the wrong byte leaves by ${transferText(node, "to")}`;
  if (verdict.outcome === "NO_EFFECT") return `${leaves}, and the run is still judged to be right`;
  return verdict.outcome === "SDC" ? leaves : `${leaves}. What then comes of it is not followed`;
}

function crashText({ sample, op }: Node, { crash }: ProcessResult): string {
  const signal = crash?.signal ?? "a signal";
  if (signal !== "SIGSEGV" && signal !== "SIGBUS") return `the program gets ${signal}`;
  if (op.source.length === 0) return `there is no code here, and the program gets ${signal}`;
  // The processor does not tell an address that is not canonical.
  return `the access ${sample?.address ? `to ${hex(sample.address)} ` : ""}fails with ${signal}`;
}

function textOf(kind: StepKind, visit: Visit, result: ProcessResult): string {
  const { node } = visit;
  const { address, rightAddress } = node.sample ?? {};
  const at = (preposition: string): string => (address === undefined ? "" : ` ${preposition} ${hex(address)}`);
  const parting = node.kind === "branch" ? `${partingText(visit)}. ` : "";
  if (rightAddress !== undefined && kind !== "branch") return `stores${at("at")}, and not at ${hex(rightAddress)}`;
  if (node.isInferred && node.count === 0 && kind !== "copy")
    return "uses a wrong value, with a result that upset cannot see";
  if (node.op.isDefective && node.kind === "value") return "gives a wrong value, and has the defect itself";
  const texts: Record<StepKind, () => string> = {
    fault: () => faultText(result),
    compute: () => "computes a wrong value",
    move: () => "passes a wrong value on",
    load: () => `loads a wrong value${at("from")}`,
    store: () => `stores a wrong value${at("at")}`,
    copy: () => `copies wrong bytes${at("to")}`,
    branch: () => partingText(visit),
    write: () => `the damage goes out by ${transferText(node, "to")}`,
    read: () => `the damage comes back by ${transferText(node, "from")}`,
    lost: () => "upset cannot tell how the damage gets from here to the outcome. The steps so far are all that it saw",
    output: () => outputText(node, result),
    crash: () => crashText(node, result),
    check: () =>
      result.verdict.outcome === "SDC"
        ? `${parting}The workload's own comparison finds data that nothing has reported as wrong`
        : `${parting}The program finds the damage, and reports it`,
    exit: () => `${parting}The run ends: ${result.verdict.detail}`,
    hang: () => `${parting}The run ${result.verdict.detail}`,
    masked: () => "the last wrong value is read here, and the result is right",
    overwritten: () => "the last wrong value is overwritten here",
    unused: () => "this is the last wrong value, and nothing comes of it",
  };
  return texts[kind]().replace(/^The/, "the");
}

function factsOf({ node, meeting }: Visit, { faults }: ProcessResult): Partial<Step> {
  const { transfer, sample } = node;
  const change = node.kind === "fault" && faults[0]?.change.type !== "skip" ? faults[0]?.change : undefined;
  const address = change?.address ?? sample?.address;
  return {
    right: change?.before ?? sample?.right,
    wrong: change?.after ?? sample?.wrong,
    address: address === undefined ? undefined : hex(address),
    ...(node.kind === "branch" && {
      unmatched_instructions: node.unmatched,
      rejoins: meeting && !node.isOpen ? `${meeting.function} @ ${meeting.source}` : null,
    }),
    ...(transfer && {
      system_call: transfer.call.name,
      file: transfer.file ?? transfer.call.file?.name,
      file_offset: transfer.offset,
    }),
  };
}

/** `asKind` is for a step that ends its route. */
export function stepOf(group: Group, result: ProcessResult, asKind?: StepKind): Step {
  const lead = leadOf(group);
  const { node, levels } = lead;
  const own = kindOf(node);
  const kind = asKind ?? (own === "store" && isCopy(group) ? "copy" : own);
  const isExact = node.kind === "fault" || node.transfer !== undefined || EXACT.includes(kind);
  const depth = isExact ? 0 : shownLevelOf(lead);
  const { function: name, source, place } = levels[depth] as Level;
  const lines = new Set(
    group.flatMap(({ levels: [level], inRuntime }) => (inRuntime === 0 && level.hasLine ? level.source : [])),
  );
  const also = [...lines].filter((line) => line !== source).slice(0, MOST_OTHER_LINES);
  const caller = levels.slice(Math.max(depth + 1, lead.inRuntime)).find((level) => !isRuntime(level.place));
  const hasInstruction = depth === 0 && !node.transfer && node.op.source.length > 0 && kind !== "lost";
  return {
    kind,
    function: name,
    source,
    what: textOf(kind, lead, result),
    module: place.module,
    offset: hex(place.offset),
    instruction: hasInstruction ? node.op.text : undefined,
    thread: node.thread,
    call_chain: levels.slice(depth).flatMap(({ frames }) => frames),
    caller: caller && `${caller.function} @ ${caller.source}`,
    also: also.length > 0 ? also : undefined,
    times: kind === "lost" ? 1 : Math.max(1, node.count),
    ...(kind !== "lost" && factsOf(lead, result)),
  };
}
