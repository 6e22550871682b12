import { basename } from "node:path";
import type { Place } from "../symbols/modules.js";
import type { LoggedTarget } from "./call-log.js";
import type { CriticalInstruction, Scope, TargetProfile } from "./profile.js";
import type { Block } from "./translate.js";

export interface NamedBlock extends Block {
  place: Place;
  function: string;
}

/** Keeps the critical instructions of the target itself, and of the callees that the scope admits. */
export function toTargetProfile(
  target: { name: string; place: Place },
  logged: LoggedTarget,
  blocks: readonly NamedBlock[],
  scope: Scope,
  opCount: number,
): TargetProfile {
  const functions = new RegExp(scope.callees.functions, "i");
  const modules = new RegExp(scope.callees.modules, "i");
  const ownName = blocks[logged.paths[0]?.[0] ?? -1]?.function;
  const instructions: CriticalInstruction[] = [];
  // Overlapping blocks hold the same instruction, and hits are counted by address.
  const numbersByAddress = new Map<number, number>();

  const numbersIn = (block: NamedBlock): number[] => {
    const { function: name, place } = block;
    if (name !== ownName && !functions.test(name) && !modules.test(basename(place.module))) return [];
    return block.criticals.map(({ address, ...critical }) => {
      const offset = place.offset + address - block.address;
      const number =
        numbersByAddress.get(address) ??
        instructions.push({ ...critical, function: name, place: { module: place.module, offset } }) - 1;
      numbersByAddress.set(address, number);
      return number;
    });
  };

  const numbersByBlock: number[][] = [];
  const paths = logged.paths.map((blockNumbers) => {
    const path: number[] = [];
    for (const number of blockNumbers) {
      numbersByBlock[number] ??= numbersIn(blocks[number] as NamedBlock);
      path.push(...numbersByBlock[number]);
    }
    return path;
  });

  const calls = Array.from({ length: opCount }, (_, op) =>
    (logged.calls[op] ?? []).filter((call) => paths[call.path]?.length),
  );
  return { ...target, instructions, paths, calls };
}
