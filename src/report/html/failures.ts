// Groups of runs that failed alike.
import { basename } from "node:path";
import { FIELDS } from "../../campaign/run-filter.js";
import { messagePattern } from "../../campaign/shown-runs.js";
import type { FacetedRun } from "../../campaign/store.js";
import type { Summary } from "../../campaign/summary.js";
import type { KernelRecord } from "../../schemas/kernel.js";
import { comparesBuilds, type StoredRun } from "../../schemas/kinds.js";
import { countOf } from "../grid.js";
import { type Content, markup } from "../markup.js";
import { ownFrame } from "../own-frame.js";
import { counted, oneLine } from "../text.js";
import { breakdownTable, type Labels } from "./breakdowns.js";
import { linked } from "./common/cells.js";
import type { Section } from "./parts.js";
import type { Bin, RunIndex } from "./run-index.js";

/** The gravest first. */
// biome-ignore format: a table
const FAILURES = [
  "SDC", "FAIL_SILENCE_VIOLATION", "CORRUPTION", "CRASH", "HANG",
  "DIFF", "TIMEOUT", "FLAKY", "VACUOUS", "SKIP", "ERROR",
];
const MOST_EXAMPLE_CHARACTERS = 120;

function kernelTitle({ crash, hang }: KernelRecord): string | undefined {
  if (crash) return `${crash.cause}${crash.function ? ` in ${crash.function}` : ""}`;
  return hang && `stuck in ${hang.function ?? "unknown code"}`;
}

function programTitle({ outcome, record: { crash, faults } }: StoredRun<"inject" | "rocksdb">): string | undefined {
  if (crash) {
    const frame = ownFrame(crash.call_chain ?? []);
    if (!frame) return `${crash.signal}${crash.function ? ` in ${crash.function}` : ""}`;
    // One function can hold several assertions.
    return `${crash.signal} in ${frame.function}${crash.signal === "SIGABRT" ? ` at ${basename(frame.source)}` : ""}`;
  }
  const what = { SDC: "wrong data", HANG: "a hang" }[outcome];
  return what && `${what} from a fault in ${faults[0]?.function ?? "unknown code"}`;
}

/** Undefined for a run that has not failed. */
export function failureOf(run: FacetedRun): string | undefined {
  if (!FAILURES.includes(run.outcome)) return undefined;
  const message = (): string => messagePattern(run) || "no message";
  if (run.outcome === "ERROR") return message();
  if (comparesBuilds(run)) return run.record.symptom ?? message();
  if (run.kind === "kernel") return `${kernelTitle(run.record) ?? message()} (${run.record.target})`;
  return programTitle(run) ?? message();
}

/** A title has N for figures, or names only a place. */
function example({ value, first }: Bin): Labels {
  const detail = oneLine(first.detail ?? "");
  if (value.includes(detail)) return [];
  const isCut = detail.length > MOST_EXAMPLE_CHARACTERS;
  return [`run ${first.index}: ${detail.slice(0, MOST_EXAMPLE_CHARACTERS)}${isCut ? "..." : ""}`];
}

function groupsOf(outcome: string, bins: readonly Bin[], { outcome_counts, basis }: Summary): Content {
  const runsIn = ({ counts }: Bin): number => counts[outcome] ?? 0;
  const groups = bins.filter(runsIn).sort((a, b) => runsIn(b) - runsIn(a));
  if (groups.length === 0) return undefined;
  const among = { count: outcome_counts[outcome] ?? 0, runs: { outcome } };
  const spec = {
    ...{ field: FIELDS.failure, head: "what they share", outcomes: [outcome], heads: { [outcome]: "runs" } },
    share: { head: "share", outcomes: [outcome], among, basis },
  };
  const runs = linked(countOf(among.count, "run", among.runs));
  return markup`<h3>${outcome}: ${runs} in ${counted(groups.length, "group")}</h3>
${breakdownTable(`${outcome} groups`, spec, groups, example)}`;
}

export function failureSections(index: RunIndex, summary: Summary): Section[] {
  const bins = index.bins(FIELDS.failure);
  // Findings group those better.
  const outcomes = FAILURES.filter((outcome) => outcome !== "DIFF" || summary.findings.length === 0);
  const body = outcomes.map((outcome) => groupsOf(outcome, bins, summary));
  return body.some(Boolean) ? [{ title: "Alike failures", body }] : [];
}
