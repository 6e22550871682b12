import { closeSync, readSync } from "node:fs";
import { libc } from "../../../host/libc.js";
import { SYSTEM_CALLS } from "./system-calls.js";
import type { Thread } from "./thread.js";

const syscall = libc.func("long syscall(long number, void *attributes, long thread, long cpu, long group, long flags)");
const ATTRIBUTE_BYTES = 128;
const TYPE_BREAKPOINT = 5;
const ON_EXECUTE = 4;
const CLOSE_ON_EXEC = 8;
/** exclude_kernel, exclude_hv, remove_on_exec and sigtrap */
const FLAGS = (1n << 5n) | (1n << 6n) | (1n << 36n) | (1n << 37n);

/** A breakpoint of one thread that traps only at its last hit. The kernel counts the others, without the tracer. */
export interface Countdown extends Disposable {
  hitsSoFar(): number;
}

/** Undefined where perf events are forbidden, as they are to ordinary users on many hosts. */
export function startCountdown(thread: Thread, address: number, hits: number): Countdown | undefined {
  const attributes = Buffer.alloc(ATTRIBUTE_BYTES);
  attributes.writeUInt32LE(TYPE_BREAKPOINT, 0);
  attributes.writeUInt32LE(ATTRIBUTE_BYTES, 4);
  attributes.writeBigUInt64LE(BigInt(hits), 16); // sample_period
  attributes.writeBigUInt64LE(FLAGS, 40);
  attributes.writeUInt32LE(ON_EXECUTE, 52); // bp_type
  attributes.writeBigUInt64LE(BigInt(address), 56); // bp_addr
  attributes.writeBigUInt64LE(8n, 64); // bp_len: that of a long, for any instruction

  const fd = Number(syscall(SYSTEM_CALLS.perf_event_open, attributes, thread.id, -1, -1, CLOSE_ON_EXEC));
  if (fd < 0) return undefined;
  return {
    hitsSoFar(): number {
      const count = new BigUint64Array(1);
      readSync(fd, count);
      return Number(count[0]);
    },
    [Symbol.dispose]: (): void => closeSync(fd),
  };
}
