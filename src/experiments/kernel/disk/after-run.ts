import type { DiskRecord, Norm, Verdict } from "../../../schemas/kernel.js";
import type { Session } from "../session.js";
import { INTACT, type Progress } from "./verdict.js";

function progressOf({ machine, testbed }: Session, { outcome }: Verdict): Progress {
  if (outcome === "CRASH" || outcome === "HANG") return "cut short";
  return testbed.mailbox.report(machine.ram).results.every(({ status }) => status === 0) ? "succeeded" : "failed";
}

/** Adds what became of the disk, if there is one. Damage makes a failure of a run that looked clean from inside. */
export function withDisk(
  session: Session,
  verdict: Verdict,
  norm: Norm,
  hasRejoined = false,
): Verdict & { disk?: DiskRecord } {
  const { machine, testbed } = session;
  if (!testbed.disk) return verdict;
  const disk = hasRejoined ? INTACT : testbed.disk.judge(machine.ram, progressOf(session, verdict), norm.files ?? {});
  if (!disk.damaged || verdict.outcome !== "NOT_MANIFESTED") return { ...verdict, disk };
  return { outcome: "FAIL_SILENCE_VIOLATION", detail: `the disk is damaged: ${disk.detail}`, disk };
}
