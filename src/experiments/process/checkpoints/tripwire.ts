import type { Image } from "../cache/image.js";
import { IMAGE } from "../cache/layout.js";
import { remoteSystemCall } from "../tracer/remote.js";
import { SYSTEM_CALLS } from "../tracer/system-calls.js";
import type { Thread } from "../tracer/thread.js";
import { ID_CALLS, SHARED_LOCKS } from "./soundness.js";

const PR_SET_NO_NEW_PRIVS = 38;
const SET_MODE_FILTER = 1;
/** Without it, older kernels slow a filtered process down against speculation attacks. */
const SPEC_ALLOW = 4;
const BPF = { load: 0x20, jumpIfEqual: 0x15, return: 0x06 };
/** Within what the kernel shows a filter. */
const FIELD = { number: 0, secondArgument: 24 };
const VERDICT = { allow: 0x7fff0000, raiseSigsys: 0x00030000 };
const HEADER_BYTES = 16;

/** A jump leads to one of the two verdicts, which end the filter, or else to the next statement. */
interface Statement {
  operation: number;
  value: number;
  ifEqual?: "raiseSigsys";
  ifNot?: "allow";
}

function trippedBy(values: readonly (number | bigint)[]): Statement[] {
  return values.map((value) => ({ operation: BPF.jumpIfEqual, value: Number(value), ifEqual: "raiseSigsys" }));
}

/**
 * Gives SIGSYS to a copy that does what no fault-free run does from here on, and what a copy cannot do faithfully:
 * lock a file that all copies share, or use a process id once the program has learnt its own.
 */
export function setTripwire(thread: Thread, image: Image, knowsId: boolean): void {
  const statements: Statement[] = [
    { operation: BPF.load, value: FIELD.number },
    ...trippedBy([SYSTEM_CALLS.flock, ...(knowsId ? ID_CALLS.map((name) => SYSTEM_CALLS[name]) : [])]),
    { operation: BPF.jumpIfEqual, value: SYSTEM_CALLS.fcntl, ifNot: "allow" },
    { operation: BPF.load, value: FIELD.secondArgument },
    ...trippedBy(SHARED_LOCKS),
    { operation: BPF.return, value: VERDICT.allow },
    { operation: BPF.return, value: VERDICT.raiseSigsys },
  ];
  const filter = image.assembleAt(IMAGE.filter);
  filter.int64(statements.length).int64(IMAGE.filter + HEADER_BYTES);
  for (const [index, { operation, value, ifEqual, ifNot }] of statements.entries()) {
    const toLast = statements.length - 2 - index;
    filter.int32(operation | ((ifEqual ? toLast : 0) << 16) | ((ifNot ? toLast - 1 : 0) << 24)).int32(value);
  }
  remoteSystemCall(thread, "prctl", [PR_SET_NO_NEW_PRIVS, 1], IMAGE.cold);
  remoteSystemCall(thread, "seccomp", [SET_MODE_FILTER, SPEC_ALLOW, IMAGE.filter], IMAGE.cold);
}
