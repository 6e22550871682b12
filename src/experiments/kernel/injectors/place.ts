// Where a fault in memory is made, and where it is used.

import { hex } from "../../../host/hex.js";
import type { CodeFault, DataFault, Place } from "../../../schemas/kernel.js";
import type { ChainEntry } from "../arch/architecture.js";
import { usedPartOf } from "../guest/tasks.js";
import type { Session } from "../session.js";
import type { Testbed } from "../testbed.js";
import type { Made } from "./describe.js";
import { lengthOf } from "./injector.js";
import { bytesAt } from "./ram.js";

/** A fault's place, and what it holds. */
export type Found = Made & { physical: number };

/** To be asked at the fault's moment. Undefined for a stack that cannot be found. */
export function find(session: Session, fault: CodeFault | DataFault): Found | undefined {
  const place = placeOf(session, fault);
  if (!place) return undefined;
  const { address, physical, task } = place;
  return { address, physical, task, before: bytesAt(session.machine, physical, lengthOf(fault)) };
}

function placeOf({ testbed, memory }: Session, fault: CodeFault | DataFault): (Place & { task?: string }) | undefined {
  if (fault.target === "code") return fault;
  if (!("height" in fault.place)) return { ...fault.place, task: fault.task };
  const task = testbed.tasks.runningOn(fault.cpu, memory);
  const used = task && usedPartOf(task, memory);
  if (!used) return undefined;
  const { wordBytes } = testbed.arch;
  const word = Math.floor((fault.place.height * Number(used.end - used.start)) / wordBytes);
  const address = used.start + BigInt(word * wordBytes + fault.place.offset);
  return { address: hex(address), physical: memory.physical(address) as number, task: task.name };
}

/** An instruction and its callers. `chain` was taken at one end of its block, which may have been a call or a return. */
export function chainThrough(
  { saved, symbols }: Testbed,
  physical: number,
  chain: readonly ChainEntry[] = [],
): ChainEntry[] {
  const pc = saved.codeAt(physical);
  if (pc === undefined) return [];
  const own = symbols.locate(pc)?.address;
  return [
    { pc },
    ...chain.slice(chain.findIndex((each) => symbols.locate(each.pc, each.isReturn)?.address === own) + 1),
  ];
}
