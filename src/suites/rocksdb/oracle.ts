import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import type { Evidence } from "../../experiments/process/judge.js";
import type { Remains } from "../../experiments/process/suite.js";
import { messageOf } from "../../host/errors.js";

const FINDING_FILE = /^data_corruption\..*\.json$/;
const KINDS: ReadonlyMap<string, "silent" | "detected"> = new Map([
  ["lost", "silent"],
  ["resurrected", "silent"],
  ["wrong-value", "silent"],
  ["detected-corruption", "detected"],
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

function fromFindingFile(folder: string, name: string): Evidence {
  let finding: z.infer<typeof findingSchema>;
  try {
    finding = parseFinding(readFileSync(join(folder, name), "utf8"));
  } catch (error) {
    return { kind: "unreadable", summary: `${name} is truncated or malformed: ${messageOf(error)}` };
  }
  const kind = KINDS.get(finding.kind);
  if (!kind) return { kind: "unreadable", summary: `${name} has the unknown kind "${finding.kind}"` };
  return {
    kind,
    finding,
    summary: kind === "silent" ? `${finding.kind}: key ${finding.key}` : String(finding.op_status),
  };
}

/** Some of db_stress's checks, such as VerifyChecksum and its last pass over the keys, write no finding. */
function fromOutput({ output, end }: Remains): Evidence {
  const gaveUp = (end.kind === "exited" && end.code !== 0) || (end.kind === "signal" && end.signal === "SIGABRT");
  const line = gaveUp ? FAILED_CHECK.exec(output)?.[0] : undefined;
  if (line === undefined) return { kind: "none" };
  return { kind: line.includes("Corruption: ") ? "detected" : "silent", summary: line.slice(0, LONGEST_FIELD) };
}

/** Reads what db_stress or the bundled workload recorded. They write the same file. */
export function oracle(remains: Remains): Evidence {
  const names = readdirSync(remains.folder).filter((name) => FINDING_FILE.test(name));
  const [name] = names;
  if (name === undefined) return fromOutput(remains);
  if (names.length === 1) return fromFindingFile(remains.folder, name);
  return {
    kind: "unreadable",
    summary: `a run has one finding file at most, not ${names.length}: ${names.join(", ")}`,
  };
}

export function explainFailure(output: string): string | undefined {
  const unknown = [...output.matchAll(/unknown command line flag '([^']*)'/g)].map(([, name]) => `--${name}`);
  if (unknown.length === 0) return undefined;
  return `it does not know ${unknown.join(", ")}. It may be too old, or a --stress-flag may be misspelt or meant for another workload.`;
}
