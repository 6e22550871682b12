// A finding in plain words: when it shows, and what A then does that B does not.
import type { Difference, Value } from "../../schemas/differential.js";
import type { Scenario } from "../../schemas/scenario.js";
import { COST_OBSERVABLES, isText, NOW } from "./observation.js";
import { complaintIn } from "./symptom.js";

const MOST_QUOTED = 100;
/** Of two long lines, so much is shown before the place where they part. */
const LEAD = 20;
const MOST_ALTERNATIVES = 3;

// biome-ignore format: a table
const NOUNS: Record<string, string> = {
  exit: "exit status", type: "which files exist", symlink: "link target", device: "device number", hardlinks: "hard links",
  acl: "ACL", xattrs: "extended attributes", mtime: "modification time", atime: "access time",
  blocks: "number of disk blocks", cpu: "CPU time", wall: "wall time",
};
// biome-ignore format: a table
const TYPE_NAMES: Record<string, string> = {
  dir: "folder", symlink: "symbolic link", fifo: "FIFO", char: "character device", block: "block device",
  "left beside the tree": "file",
};
/** What goes without saying beside each. */
const IMPLIED: Record<string, string[]> = { exit: ["stderr"], content: ["size", "blocks"], cpu: ["wall"] };

function nounOf(observable: string): string {
  return NOUNS[observable] ?? observable;
}

function cut(text: string, from = 0): string {
  const end = from + MOST_QUOTED;
  return `${from > 0 ? "..." : ""}${text.slice(from, end)}${text.length > end ? "..." : ""}`;
}

function listed(words: readonly string[]): string {
  return words.length < 2 ? words.join("") : `${words.slice(0, -1).join(", ")} and ${words.at(-1)}`;
}

function ending(status: Value | null): string {
  if (status === null) return "does not get that far";
  if (typeof status === "number") return `exits ${status}`;
  return { timeout: "hangs", flood: "fills the disk" }[status] ?? `dies of ${status}`;
}

function exitChange(differences: readonly Difference[]): string {
  const { a, b } = differences[0] as Difference;
  const complaint = complaintIn(differences)?.trim();
  return `A ${ending(a)} where B ${ending(b)}${complaint ? `, and says "${cut(complaint)}"` : ""}`;
}

function textChange({ observable, a, b }: Difference): string {
  const [inA = [], inB = []] = [a, b].map((text) => (text ? String(text).replace(/\n$/, "").split("\n") : []));
  const place = ["stdout", "stderr"].includes(observable) ? `on ${observable}` : `as ${observable}`;
  if ([a, b].some((text) => /^binary, sha1:|[\0\p{Cs}]/u.test(String(text)))) {
    return `A prints other binary data ${place} than B`;
  }
  if (inA.join("\n") === inB.join("\n") && inA.length === inB.length) {
    return `A ${String(a).endsWith("\n") ? "ends" : "does not end"} its ${observable} with a newline, unlike B`;
  }
  if (inA.toSorted().join("\n") === inB.toSorted().join("\n") && inA.length > 1) {
    return `A prints the same lines ${place} as B, in another order`;
  }
  const [lineA, lineB] = [inA, inB].map((lines) => lines.find((line) => line.trim() !== "") ?? lines[0]);
  if (lineB === undefined) return `A prints "${cut(lineA ?? "")}" ${place}, which B does not`;
  if (lineA === undefined) return `A does not print "${cut(lineB)}" ${place}, which B does`;
  const parting = lineA.split("").findIndex((character, at) => character !== lineB[at]);
  const same = parting < 0 ? lineA.length : parting;
  const from = same > MOST_QUOTED - LEAD ? same - LEAD : 0;
  return `A prints "${cut(lineA, from)}" ${place} where B prints "${cut(lineB, from)}"`;
}

function costChange({ observable, a, b }: Difference): string {
  const unit = observable === "memory" ? "MiB" : "ms";
  const times = Number(b) > 0 ? `${(Number(a) / Number(b)).toFixed(1)} times as much` : "more";
  return `A takes ${times} ${nounOf(observable)} (${a} ${unit} where B takes ${b} ${unit})`;
}

function valueText(observable: string, value: Value | null): string {
  if (value === null) return "none";
  if (!observable.endsWith("time")) return cut(String(value));
  if (value === NOW) return "the time of the run";
  const [whole = "", fraction = ""] = String(value).split(".");
  const date = new Date(1000 * Number(whole));
  if (Number.isNaN(date.getTime()) || whole.startsWith("-")) return String(value);
  return date
    .toISOString()
    .replace("T", " ")
    .replace(/\..*/, `.${fraction}`.replace(/\.?0*$/, ""));
}

function treeChange({ observable, path, a, b }: Difference): string {
  const name = path === "." ? "the working folder" : cut(path ?? "");
  const [kindA, kindB] = [a, b].map((type) => TYPE_NAMES[String(type)] ?? type);
  if (observable === "type" && b === null) return `A leaves the ${kindA} ${name}, which B does not`;
  if (observable === "type" && a === null) return `A does not leave the ${kindB} ${name}, which B does`;
  if (observable === "type") return `A leaves ${name} as a ${kindA} where B leaves a ${kindB}`;
  if (observable === "content") {
    const isShown = [a, b].every((content) => String(content).startsWith('"') && !/\\u/.test(String(content)));
    return isShown ? `A leaves ${a} in ${name} where B leaves ${b}` : `A leaves other content in ${name} than B`;
  }
  const [inA, inB] = [a, b].map((value) => valueText(observable, value));
  return `A leaves ${inA} as the ${nounOf(observable)} of ${name} where B leaves ${inB}`;
}

function changeOf(differences: readonly Difference[]): string {
  const main = differences[0] as Difference;
  if (main.observable === "exit") return exitChange(differences);
  if (COST_OBSERVABLES.includes(main.observable)) return costChange(main);
  return isText(main.observable) ? textChange(main) : treeChange(main);
}

/** A second cause can be behind the same scenario, so the title does not keep quiet about the rest. */
function restOf(differences: readonly Difference[]): string {
  const [main = "", ...others] = new Set(differences.map(({ observable }) => observable));
  const implied = [main, ...others].flatMap((observable) => IMPLIED[observable] ?? []);
  const nouns = others.filter((observable) => !implied.includes(observable)).map(nounOf);
  return nouns.length === 0 ? "" : `; it also differs in ${listed(nouns)}`;
}

export interface Occasion {
  /** As small as it has got. */
  scenario: Scenario;
  /** Other arguments that bring about the same. */
  alternatives: readonly string[][];
  /** The name of the scenarios, if that is all that they have in common. */
  sweep?: string;
  isIntermittent: boolean;
}

/** As in "with --backup, A exits 23 where B exits 0". `differences` must not be empty. */
export function titleOf(differences: readonly Difference[], occasion: Occasion): string {
  const { scenario, alternatives, sweep, isIntermittent } = occasion;
  const [own, ...others] = [scenario.args, ...alternatives].map((args) =>
    cut(args.map((arg) => arg || "''").join(" ")),
  );
  const shown = others.slice(0, MOST_ALTERNATIVES).map((args) => `with ${args}`);
  const conditions = Object.values(scenario.conditions ?? {});
  const { path } = differences[0] as Difference;
  const when = [
    own ? [`with ${own}`, ...shown, ...(others.length > shown.length ? ["with others"] : [])].join(" or ") : "",
    !own && sweep !== undefined && `in the scenario "${cut(sweep)}"`,
    scenario.lane !== "local" && `on ${scenario.lane}`,
    conditions.length > 0 && `when ${listed(conditions)}`,
    isIntermittent && "in some runs",
    /^step \d+$/.test(path ?? "") && `in ${path}`,
  ];
  return [...when.filter(Boolean), changeOf(differences) + restOf(differences)].join(", ");
}
