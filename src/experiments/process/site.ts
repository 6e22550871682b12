import { pick, pickStably, type Rng } from "../../campaign/seeds.js";
import { flippableBits } from "./fault.js";
import type { CriticalInstruction, Profile, Waypoint } from "./profile/profile.js";

/** One execution of one instruction, and the way there: each waypoint's hits are counted from the one before. */
export interface Site {
  /** `index` counts from 1. */
  op: Waypoint & { index: number; isOneThread?: boolean };
  call: Waypoint & { target: string };
  /** `index` counts from 0, among the critical instructions that the call executes. */
  instruction: CriticalInstruction & { hit: number; index: number };
  bit: number;
}

/**
 * Draws an op, a target function called within it, one of those calls, one of its critical instructions and a bit,
 * each uniformly. Undefined if the run has no such instruction.
 */
export function pickSite(profile: Profile, rng: Rng): Site | undefined {
  const targetsIn = (op: number): Profile["targets"] => profile.targets.filter(({ calls }) => calls[op]?.length);
  const ops = [...profile.ops.entries()].filter(([index]) => targetsIn(index).length > 0);
  if (ops.length === 0) return undefined;
  const [opIndex, op] = pick(rng, ops);

  const name = pick(rng, [...new Set(targetsIn(opIndex).map((target) => target.name))]);
  const calls = targetsIn(opIndex)
    .filter((target) => target.name === name)
    .flatMap((target) => (target.calls[opIndex] ?? []).map((call) => ({ target, call })));
  const { target, call } = pick(rng, calls);

  const path = target.paths[call.path] ?? [];
  const hits: number[] = [];
  const executions = path.map((number, index) => {
    hits[number] = (hits[number] ?? 0) + 1;
    return { instruction: target.instructions[number] as CriticalInstruction, hit: hits[number], index };
  });
  // A threaded program's calls differ by an instruction or two between profiles, and a seed should survive that.
  const { instruction, hit, index } = pickStably(rng, executions, (each) => [each.instruction.place.offset, each.hit]);

  return {
    op: { ...op, index: opIndex + 1, isOneThread: profile.isOneThread },
    call: { place: target.place, hit: call.hit, target: name },
    instruction: { ...instruction, hit, index },
    bit: pick(rng, flippableBits(instruction.operand)),
  };
}
