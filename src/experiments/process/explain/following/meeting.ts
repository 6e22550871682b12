// Finds the first instruction that every path from a branch leads to: its immediate postdominator.
import iced from "iced-x86";
import type { Place } from "../../../../schemas/program.js";
import { type ElfFile, readableElfFile } from "../../symbols/elf.js";
import { LONGEST_INSTRUCTION, withInstruction } from "../../x86/decode.js";

const { FlowControl, Mnemonic } = iced;

/** Stands for the function's return, and for any path that cannot be followed. */
const EXIT = -1;
const MOST_INSTRUCTIONS = 20_000;

/** The offsets that can follow an instruction. None does after a trap, or a call that never returns. */
function successorsIn(elf: ElfFile, offset: number): number[] {
  const source = elf.bytesAt(offset, LONGEST_INSTRUCTION);
  if (source.length === 0) return [EXIT];
  return withInstruction(source, offset, (instruction) => {
    const next = offset + instruction.length;
    switch (instruction.flowControl) {
      case FlowControl.Next:
        // Padding after a call can lead into the next function.
        return instruction.mnemonic === Mnemonic.Nop && elf.functionStart(next) === next ? [] : [next];
      case FlowControl.Call:
      case FlowControl.IndirectCall:
        return elf.functionStart(next) === next ? [] : [next];
      case FlowControl.ConditionalBranch:
        return [next, Number(instruction.nearBranchTarget)];
      case FlowControl.UnconditionalBranch:
        return [Number(instruction.nearBranchTarget)];
      case FlowControl.Exception:
      case FlowControl.Interrupt:
        return [];
      default:
        return [EXIT];
    }
  });
}

type Successors = (offset: number) => readonly number[];

/** The shortest, with both its ends. */
function pathToExit(start: number, successorsOf: Successors): number[] | undefined {
  const cameFrom = new Map([[start, start]]);
  for (const offset of cameFrom.keys()) {
    if (offset === EXIT) break;
    for (const next of successorsOf(offset)) if (!cameFrom.has(next)) cameFrom.set(next, offset);
  }
  if (!cameFrom.has(EXIT)) return undefined;
  const path = [EXIT];
  while (path.at(-1) !== start) path.push(cameFrom.get(path.at(-1) as number) as number);
  return path.reverse();
}

/** It lies on any one path, and is the first instruction there that no other path gets past. */
function postdominator(start: number, successorsOf: Successors): number | undefined {
  const path = pathToExit(start, successorsOf) ?? [];
  const indexes = new Map(path.map((offset, index) => [offset, index]));
  const seen = new Set<number>();
  let furthest = 0;
  for (const [index, offset] of path.entries()) {
    if (furthest === path.length - 1) break;
    if (index > 0 && index === furthest) return offset;
    const ahead = [...successorsOf(offset)];
    for (const next of ahead) {
      const onPath = indexes.get(next);
      if (onPath !== undefined) furthest = Math.max(furthest, onPath);
      else if (!seen.has(next) && seen.add(next)) ahead.push(...successorsOf(next));
    }
  }
  return undefined;
}

/** How far from the branch that is. Undefined where paths meet only after a return, or the code is in no file. */
export function distanceToMeeting({ module, offset, version }: Place): number | undefined {
  const elf = version === undefined ? readableElfFile(module) : undefined;
  if (!elf) return undefined;
  const known = new Map<number, number[]>();
  const successorsOf: Successors = (at) => {
    const successors = known.get(at) ?? (known.size < MOST_INSTRUCTIONS ? successorsIn(elf, at) : [EXIT]);
    known.set(at, successors);
    return successors;
  };
  // A function that never returns, as a `main` that calls `exit`, has only its dead ends to leave by.
  const returns = pathToExit(offset, successorsOf) !== undefined;
  const meeting = postdominator(offset, (at) => (returns || successorsOf(at).length > 0 ? successorsOf(at) : [EXIT]));
  return meeting === undefined ? undefined : meeting - offset;
}
