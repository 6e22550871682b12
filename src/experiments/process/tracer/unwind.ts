import koffi from "koffi";
import { type Requirement, sharedLibrary } from "../../../host/requirements.js";
import type { Thread } from "./thread.js";

const CORE_LIBRARY = "libunwind-x86_64.so.8";
export const LIBUNWIND: Requirement = sharedLibrary(CORE_LIBRARY, "libunwind8", "call chains");

const MOST_FRAMES = 32;
const RSP = 7;
const RIP = 16;
const CURSOR_WORDS = 127;

type Unwinder = (thread: Thread, outermostSp: number) => number[];

function loadUnwinder(): Unwinder {
  // The ptrace half leaves its references to the core for the program to satisfy.
  const core = koffi.load(CORE_LIBRARY, { global: true });
  const remote = koffi.load("libunwind-ptrace.so.0");
  const createSpace = core.func("void *_Ux86_64_create_addr_space(void *accessors, int byteOrder)");
  const initCursor = core.func("int _Ux86_64_init_remote(void *cursor, void *space, void *thread)");
  const getRegister = core.func("int _Ux86_64_get_reg(void *cursor, int number, void *value)");
  const stepOut = core.func("int _Ux86_64_step(void *cursor)");
  const openThread = remote.func("void *_UPT_create(int thread)");
  const closeThread = remote.func("void _UPT_destroy(void *thread)");
  // A new address space caches nothing, so it can serve one process after another.
  const space = createSpace(remote.symbol("_UPT_accessors"), 0);
  // libunwind keeps pointers into the cursor, so it must not move as a small typed array can.
  const cursor = koffi.alloc("uint64_t", CURSOR_WORDS);

  const read = (register: number): number => {
    const value = new BigUint64Array(1);
    getRegister(cursor, register, value);
    return Number(value[0]);
  };

  return (thread, outermostSp) => {
    const addresses = [thread.registers().pc];
    const handle = openThread(thread.id);
    try {
      if (initCursor(cursor, space, handle) < 0) return addresses;
      while (addresses.length < MOST_FRAMES && stepOut(cursor) > 0 && read(RSP) <= outermostSp) {
        addresses.push(read(RIP) - 1);
      }
      return addresses;
    } finally {
      closeThread(handle);
    }
  };
}

let unwinder: Unwinder | undefined;

/**
 * Where a stopped thread is, then an address inside each call that led there. It needs no frame pointers.
 * The chain ends with the function that was entered with its stack pointer at `outermostSp`.
 */
export function callChain(thread: Thread, outermostSp = Infinity): number[] {
  unwinder ??= loadUnwinder();
  return unwinder(thread, outermostSp);
}
