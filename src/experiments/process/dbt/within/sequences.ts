// The code that the cache adds for `--within`. Like the rest, it touches neither the stack nor the flags.
import { type Assembler, RCX, RDX, RSP } from "../../x86/assembler.js";
import { SLOT } from "../layout.js";
import { borrow, fetch, giveBack, IF_RCX_ZERO, INT3, store, storeValue } from "../sequences.js";
import type { EventKind } from "./events.js";

const ALWAYS = "eb";

/** The parts that differ between the rules for when a call ends. */
export interface Gates {
  /** At the first instruction of a `--within` function. A nested call changes nothing. */
  begin(code: Assembler, isGo: boolean): void;
  /** At a return or an indirect jump, with rcx and rdx borrowed. */
  end(code: Assembler): void;
}

function ifRcxZero(code: Assembler, emit: () => unknown): Assembler {
  return code.op(IF_RCX_ZERO).op("02").skipping(ALWAYS, emit);
}

/** Leaves rcx 0 only if all the slots are. */
function fetchAny(code: Assembler, ...slots: readonly number[]): Assembler {
  const [first = 0, ...rest] = slots;
  fetch(code, RCX, first);
  return rest.length === 0 ? code : ifRcxZero(code, () => fetchAny(code, ...rest));
}

/** From a goroutine in rcx to the end of its stack. 0 stays 0. */
function stackEnd(code: Assembler): Assembler {
  return code.skipping(IF_RCX_ZERO, () => code.op("488b4908")); // mov rcx, [rcx+8]
}

/** Leaves rcx 0 unless it is negative. */
function sign(code: Assembler): Assembler {
  return code.op("480fc9").op("0fb6c9"); // bswap rcx; movzx ecx, cl
}

/** rcx = rsp - rcx */
function belowRsp(code: Assembler): Assembler {
  return code.op("48f7d1").op("488d4c0c01"); // not rcx; lea rcx, [rsp+rcx+1]
}

/** Leaves rcx 0 unless the stack pointer is above `SLOT.within`. rdx must be borrowed. */
export function isAboveCall(code: Assembler): Assembler {
  fetch(code, RDX, SLOT.within);
  code.op("4889e1").op("48f7d1"); // mov rcx, rsp; not rcx
  return sign(code.op("488d4c0a01")); // lea rcx, [rdx+rcx+1]
}

/** Goes on at `outside` unless the thread is within a call. */
export function unlessWithin(code: Assembler, outside: number): Assembler {
  fetchAny(borrow(code, RCX), SLOT.within, SLOT.inherited);
  ifRcxZero(code, () => giveBack(code, RCX).jump(outside));
  return giveBack(code, RCX);
}

/** For the baselines that were counted so: a call ends at the first indirect branch with a higher stack pointer. */
export const ONE_STACK: Gates = {
  begin(code: Assembler): void {
    fetch(borrow(code, RCX), RCX, SLOT.within);
    ifRcxZero(code, () => store(code, RSP, SLOT.within));
    giveBack(code, RCX);
  },
  end(code: Assembler): void {
    isAboveCall(code).skipping(IF_RCX_ZERO, () => storeValue(code, SLOT.within, 0));
  },
};

/** A call ends when its return address is taken off the stack. Every other way out is an event. */
export const ANY_STACK: Gates = {
  begin(code: Assembler, isGo: boolean): void {
    fetch(borrow(code, RCX), RCX, SLOT.within);
    ifRcxZero(code, () => {
      if (isGo) fetch(code, RCX, SLOT.goroutine);
      store(code, RCX, SLOT.anchor);
      store(belowRsp(stackEnd(code)), RCX, SLOT.within);
    });
    giveBack(code, RCX);
  },
  end(code: Assembler): void {
    fetch(code, RCX, SLOT.within).skipping(IF_RCX_ZERO, () => {
      stackEnd(fetch(code, RCX, SLOT.anchor));
      fetch(code, RDX, SLOT.within).op("488d4c0a01"); // lea rcx, [rdx+rcx+1]
      belowRsp(code).op("b100"); // mov cl, 0: that leaves 0 if rsp is at most 256 above the return address
      ifRcxZero(code, () => storeValue(code, SLOT.within, 0));
    });
  },
};

/** Before an instruction that loads the stack pointer. */
export function beforeLoad(code: Assembler): Assembler {
  return store(code, RSP, SLOT.left);
}

/** Leaves rcx 0 if no call is suspended, and the load leaves none and stays on its stack, as many epilogues do. */
function mayChangeCall(code: Assembler): void {
  ifRcxZero(fetch(code, RCX, SLOT.watchesStacks), () => {
    fetch(code, RCX, SLOT.within).skipping(IF_RCX_ZERO, () => {
      giveBack(isAboveCall(borrow(code, RDX)), RDX);
      ifRcxZero(code, () => sign(belowRsp(fetch(code, RCX, SLOT.left))));
    });
  });
}

/** For each event that need not always trap: code that leaves rcx 0 where it need not. */
const FILTERS: Partial<Record<EventKind, (code: Assembler) => unknown>> = {
  jump: mayChangeCall,
  move: mayChangeCall,
  copy: (code) => fetch(code, RCX, SLOT.within),
  park: (code) => fetchAny(code, SLOT.within, SLOT.inherited),
  resume: (code) => fetchAny(code, SLOT.watchesGoroutines, SLOT.within),
  "new goroutine": (code) => fetchAny(code, SLOT.watchesGoroutines, SLOT.within, SLOT.inherited),
};

/** Traps if the tracer has to know of the event. `onTrap` is told where the `int3` ends. */
export function report(code: Assembler, kind: EventKind, onTrap: (at: number) => void): void {
  const filter = FILTERS[kind];
  if (filter) {
    filter(borrow(code, RCX));
    code.skipping(IF_RCX_ZERO, () => onTrap(giveBack(code, RCX).op(INT3).here));
    giveBack(code, RCX);
  } else {
    onTrap(code.op(INT3).here);
  }
  if (kind === "park") storeValue(code, SLOT.goroutine, 0);
  if (kind === "resume") code.op("654c893425").int32(SLOT.goroutine); // mov gs:[slot], r14
}
