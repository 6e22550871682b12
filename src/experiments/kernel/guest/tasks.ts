import { UsageError } from "../../../host/errors.js";
import type { Range } from "../arch/architecture.js";
import { bytesOf } from "../bytes.js";
import type { KernelMemory } from "./memory.js";

const SEARCHED_BYTES = 8192;
const MOST_TASKS = 10_000;
const NAME_BYTES = 16;
/** The lowest words of a stack hold a magic number. */
const GUARD_BYTES = 16;

export interface Task {
  name: string;
  stack: Range;
}

/**
 * The kernel's tasks. Where their fields are is found with no debug info, from what is known of the first two:
 * the idle task's name and stack, and that init follows it in the list. Its child is running when the guest is saved.
 */
export class Tasks {
  readonly #first: bigint;
  readonly #stackBytes: bigint;
  readonly #name: bigint;
  readonly #stack: bigint;
  readonly #list: bigint;
  /** In a run queue. */
  readonly #current: bigint;

  constructor(saved: KernelMemory, cpus: number) {
    const { symbols, arch } = saved;
    const offsetOf = (within: bigint | undefined, wanted: Buffer): number =>
      saved.bytes(within ?? 0n, SEARCHED_BYTES)?.indexOf(wanted) ?? -1;
    const pointerTo = (address: bigint): Buffer => bytesOf(address, arch.wordBytes, arch);
    const found = (offset: number | undefined, what: string): bigint => {
      if (offset !== undefined && offset >= 0) return BigInt(offset);
      throw new UsageError(`cannot find ${what} in this kernel's memory`);
    };

    this.#first = symbols.need("init_task");
    const firstStack = symbols.find("init_stack") ?? symbols.need("init_thread_union");
    const firstStackEnd = symbols.find("__end_init_task") ?? symbols.find("__end_init_stack");
    this.#stackBytes = firstStackEnd ? firstStackEnd - firstStack : BigInt(arch.stackBytes);
    this.#name = found(offsetOf(this.#first, Buffer.from("swapper")), "the names of tasks");
    this.#stack = found(offsetOf(this.#first, pointerTo(firstStack)), "the stacks of tasks");

    const next = (offset: number): bigint => (saved.word(this.#first + BigInt(offset)) ?? 0n) - BigInt(offset);
    const offsets = Array.from({ length: SEARCHED_BYTES / arch.wordBytes }, (_, index) => index * arch.wordBytes);
    const list = offsets.find((offset) => saved.text(next(offset) + this.#name, NAME_BYTES) === "init");
    this.#list = found(list, "the list of tasks");

    const child = this.#addresses(saved).findLast((address) => this.#at(address, saved)?.name === "init") ?? 0n;
    const inQueues = Array.from({ length: cpus }, (_, cpu) =>
      offsetOf(saved.perCpu("runqueues", cpu), pointerTo(child)),
    );
    this.#current = found(Math.max(...inQueues), "the running task");
  }

  /** Every process and kernel thread that has a stack, the first core's idle task among them. */
  all(memory: KernelMemory): Task[] {
    return this.#addresses(memory).flatMap((address) => this.#at(address, memory) ?? []);
  }

  runningOn(cpu: number, memory: KernelMemory): Task | undefined {
    const queue = memory.perCpu("runqueues", cpu);
    const address = memory.word(queue && queue + this.#current);
    return address === undefined ? undefined : this.#at(address, memory);
  }

  #addresses(memory: KernelMemory): bigint[] {
    const addresses = [this.#first];
    while (addresses.length < MOST_TASKS) {
      const next = memory.word((addresses.at(-1) as bigint) + this.#list);
      if (next === undefined || next - this.#list === this.#first) break;
      addresses.push(next - this.#list);
    }
    return addresses;
  }

  #at(address: bigint, memory: KernelMemory): Task | undefined {
    const start = memory.word(address + this.#stack);
    const name = memory.text(address + this.#name, NAME_BYTES);
    return start ? { name, stack: { start, end: start + this.#stackBytes } } : undefined;
  }
}

/** From the deepest point that the task has reached, to the top. A new stack is all zeros. */
export function usedPartOf({ stack: { start, end } }: Task, memory: KernelMemory): Range | undefined {
  const bytes = memory.bytes(start, Number(end - start));
  if (!bytes) return undefined;
  let deepest = GUARD_BYTES;
  while (bytes[deepest] === 0) deepest++;
  if (deepest >= bytes.length) return undefined;
  return { start: start + BigInt(deepest - (deepest % memory.arch.wordBytes)), end };
}
