import type { Image } from "../cache/image.js";
import { IMAGE } from "../cache/layout.js";
import { remoteSystemCall } from "../tracer/remote.js";
import { SYSTEM_CALLS } from "../tracer/system-calls.js";
import type { Thread } from "../tracer/thread.js";
import type { Assembler } from "../x86/assembler.js";
import { ID_CALLS } from "./soundness.js";

const PR_SET_NO_NEW_PRIVS = 38;
const SET_MODE_FILTER = 1;
/** Without it, older kernels slow a filtered process down against speculation attacks. */
const SPEC_ALLOW = 4;
const BPF = { loadWord: 0x20, jumpIfEqual: 0x15, return: 0x06 };
const VERDICT = { allow: 0x7fff0000, raiseSigsys: 0x00030000 };
const HEADER_BYTES = 16;

function statement(code: Assembler, operation: number, value: number, skipIfTrue = 0): void {
  code.int32(operation | (skipIfTrue << 16)).int32(value);
}

/**
 * For the checkpoint of a program that has learnt its process id, which is another in each copy. No fault-free run
 * uses an id from here on. A corrupted one that does gets SIGSYS, and is made again from the start.
 */
export function setIdAlarm(thread: Thread, image: Image): void {
  const filter = image.assembleAt(IMAGE.filter);
  filter.int64(ID_CALLS.length + 3).int64(IMAGE.filter + HEADER_BYTES);
  statement(filter, BPF.loadWord, 0); // the number of the system call
  for (const [index, name] of ID_CALLS.entries()) {
    statement(filter, BPF.jumpIfEqual, SYSTEM_CALLS[name], ID_CALLS.length - index);
  }
  statement(filter, BPF.return, VERDICT.allow);
  statement(filter, BPF.return, VERDICT.raiseSigsys);

  remoteSystemCall(thread, "prctl", [PR_SET_NO_NEW_PRIVS, 1], IMAGE.cold);
  remoteSystemCall(thread, "seccomp", [SET_MODE_FILTER, SPEC_ALLOW, IMAGE.filter], IMAGE.cold);
}
