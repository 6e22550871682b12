import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { commonLength } from "../../experiments/process/oracle/compare.js";
import { differingBytes } from "../../experiments/process/oracle/damage.js";
import type { Report, RunOutput } from "../../experiments/process/oracle/report-judge.js";
import { messageOf } from "../../host/errors.js";
import type { Damage } from "../../schemas/program.js";

const FINDING_FILE = /^data_corruption\..*\.json$/;
const KINDS: ReadonlyMap<string, "SDC" | "CORRUPTION"> = new Map([
  ["lost", "SDC"],
  ["resurrected", "SDC"],
  ["wrong-value", "SDC"],
  ["detected-corruption", "CORRUPTION"],
]);
const FAILED_CHECK = /^(.*\bCorruption: |Verification failed for column family (?!.*Non-OK status)).*/m;
/** A damaged length can make a value huge. The run's folder keeps the whole file. */
const LONGEST_FIELD = 1024;

const findingSchema = z.looseObject({ kind: z.string() });

function parseFinding(text: string): z.infer<typeof findingSchema> {
  // db_stress leaves control characters in a status unescaped. Between tokens, a space is as good as any.
  const json: unknown = JSON.parse(text.replaceAll(/\p{Cc}/gu, " "), (_key, value) =>
    typeof value === "string" ? value.slice(0, LONGEST_FIELD) : value,
  );
  const parsed = findingSchema.safeParse(json);
  if (!parsed.success) throw new Error('it has no "kind"');
  return parsed.data;
}

function fromFindingFile(folder: string, name: string): Report {
  let finding: z.infer<typeof findingSchema>;
  try {
    finding = parseFinding(readFileSync(join(folder, name), "utf8"));
  } catch (error) {
    return { outcome: "ERROR", detail: `${name} is truncated or malformed: ${messageOf(error)}` };
  }
  const outcome = KINDS.get(finding.kind);
  if (!outcome) return { outcome: "ERROR", detail: `${name} has the unknown kind "${finding.kind}"` };
  const detail = outcome === "SDC" ? `${finding.kind}: key ${finding.key}` : String(finding.op_status);
  return { outcome, detail, finding };
}

/** Some of db_stress's checks, such as VerifyChecksum and its last pass over the keys, write no finding. */
function fromOutput({ output, end }: RunOutput): Report | undefined {
  const gaveUp = (end.kind === "exited" && end.code !== 0) || (end.kind === "signal" && end.signal === "SIGABRT");
  const line = gaveUp ? FAILED_CHECK.exec(output)?.[0] : undefined;
  if (line === undefined) return undefined;
  return { outcome: line.includes("Corruption: ") ? "CORRUPTION" : "SDC", detail: line.slice(0, LONGEST_FIELD) };
}

function fromEnding({ end }: RunOutput): Report | undefined {
  // The limit may come from ICC_RUN_TIMEOUT, so this names no flag.
  if (end.kind === "timeout" && end.limit === "wallMs") return { outcome: "HANG", detail: end.reason };
  // RocksDB never sends it, so it came from outside, as from the out-of-memory killer.
  const isKilled = end.kind === "signal" && end.signal === "SIGKILL";
  return isKilled ? { outcome: "ERROR", detail: "something other than upset killed the run" } : undefined;
}

/** Reads what db_stress or the bundled workload recorded. They write the same file. */
export function readReport(run: RunOutput): Report | undefined {
  const names = readdirSync(run.folder).filter((name) => FINDING_FILE.test(name));
  const [name] = names;
  if (name === undefined) return fromOutput(run) ?? fromEnding(run);
  if (names.length === 1) return fromFindingFile(run.folder, name);
  return { outcome: "ERROR", detail: `a run has one finding file at most, not ${names.length}: ${names.join(", ")}` };
}

/** Of the one value that a finding quotes. Some of db_stress's checks quote none. */
export function damageIn(finding: Report["finding"]): Damage {
  const bytesOf = (field: string): Buffer => Buffer.from(String(finding?.[field] ?? ""), "hex");
  const [expected, found] = [bytesOf("value_from_expected"), bytesOf("value_from_db")];
  const bytes = differingBytes(expected, found);
  const first = bytes > 0 ? { output: `key ${finding?.key}`, offset: commonLength(expected, found) } : undefined;
  return { bytes, first, length_changed: expected.length !== found.length };
}

export function explainFailure(output: string): string | undefined {
  const unknown = [...output.matchAll(/unknown command line flag '([^']*)'/g)].map(([, name]) => `--${name}`);
  if (unknown.length === 0) return undefined;
  return `it does not know ${unknown.join(", ")}. It may be too old, or a --stress-flag may be misspelt or meant for another workload.`;
}
