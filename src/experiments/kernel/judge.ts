import { endingOf, signalName } from "../../host/wait.js";
import type { Result, Verdict } from "../../schemas/kernel.js";
import type { Report } from "./guest/mailbox.js";

/** Signals up to 15 have the same numbers on all the architectures. */
export function endingText({ status, head }: Result): string {
  // init has no status for a process that it could not start or wait for.
  const end = endingOf(status) ?? { kind: "exited", code: -1 };
  const ending = end.kind === "exited" ? `exited with ${end.code}` : `was killed by ${signalName(end.signal)}`;
  const [line] = head.trim().split("\n", 1);
  return line ? `${ending}: ${line}` : ending;
}

function wrongIn(result: Result, usual: Result | undefined): string | undefined {
  if (result.status !== usual?.status) return `the workload ${endingText(result)}`;
  return result.size === usual.size && result.hash === usual.hash ? undefined : "the workload's output is wrong";
}

/** For a kernel that has lived to the end of the workload. It says nothing of activation. */
export function judgeFinished(report: Report, usual: readonly Result[], warning: string | undefined): Verdict {
  if (report.isLate) return { outcome: "HANG", detail: "the workload waits forever, though the kernel runs" };
  const wrongs = report.results.map((result, cpu) => wrongIn(result, usual[cpu]));
  const detail = wrongs.find(Boolean) ?? warning;
  if (detail === undefined) return { outcome: "NOT_MANIFESTED" };
  const wrong_copies = wrongs.flatMap((wrong, cpu) => (wrong === undefined ? [] : [cpu]));
  return { outcome: "FAIL_SILENCE_VIOLATION", detail, ...(wrongs.length > 1 && { wrong_copies }) };
}
