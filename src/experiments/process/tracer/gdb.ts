import { constants } from "node:os";
import { codeOf } from "../../../host/errors.js";
import { GDB, runGdb } from "../../../host/gdb.js";
import { libc } from "../../../host/libc.js";
import { pause } from "../../../host/pause.js";
import { remoteSystemCall } from "./remote.js";
import { type Thread, unlessGone } from "./thread.js";
import type { Tracee } from "./tracee.js";
import { waitForThread } from "./wait.js";

const PR_SET_PTRACER = 0x59616d61;

/** Yama lets only ancestors attach, unless the process names another whose descendants may. */
function admitDebugger(thread: Thread): void {
  try {
    remoteSystemCall(thread, "prctl", [PR_SET_PTRACER, process.pid]);
  } catch (error) {
    if (codeOf(error) !== "EINVAL") throw error; // EINVAL: this kernel has no Yama.
  }
}

/** Leaves the process suspended and untraced, without `focus` running one more instruction. */
function suspendAndDetach(tracee: Tracee, focus: Thread): void {
  focus.detach(constants.signals.SIGSTOP);
  // Until then, another thread would run on once it is detached.
  while (focus.status()?.state === "R" || focus.status()?.state === "t") pause(1);
  for (const thread of tracee.threads.filter((other) => other !== focus && other.pid === focus.pid)) {
    unlessGone(() => {
      if (thread.running) {
        thread.interrupt();
        waitForThread(thread);
      }
      thread.detach(0);
    });
  }
}

/** Gives a trapped process to gdb on this terminal until gdb ends. `focus` is selected, and is due `signal`. */
export function handToGdb(tracee: Tracee, focus: Thread, signal?: number): void {
  admitDebugger(focus);
  // Detaching would drop it. Sent again, it waits for gdb.
  if (signal) libc.func("int tgkill(int pid, int thread, int signal)")(focus.pid, focus.id, signal);
  suspendAndDetach(tracee, focus);
  const commands = [
    // With gdb attached, this ends the suspension and moves no thread.
    "handle SIGCONT SIGSTOP nostop noprint nopass",
    `shell kill -CONT ${focus.pid}`,
    // gdb numbers threads in the order of /proc, which is the order of birth.
    `thread ${tracee.threads.filter(({ pid }) => pid === focus.pid).indexOf(focus) + 1}`,
    "x/i $pc",
  ];
  runGdb(GDB, [`--pid=${focus.pid}`], commands);
}
