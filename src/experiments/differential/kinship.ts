// One cause can show as several symptoms, and several options can lead to one cause.
import type { Difference } from "../../schemas/differential.js";
import type { Scenario } from "../../schemas/scenario.js";
import { isText, TREE_OBSERVABLES } from "./observation.js";
import { complaintIn, gist, symptomOf } from "./symptom.js";

/** A shorter message, such as "tool: failed", could be about anything. */
const TELLING_WORDS = 4;

export interface Shrunk {
  scenario: Scenario;
  differences: readonly Difference[];
  needs: readonly string[];
}

/** What the program was to compute is wrong in other words for each input, and goes to a stream or to a file. */
export function isData({ observable }: Difference): boolean {
  return observable === "stdout" || observable === "content";
}

function signOf(difference: Difference): string {
  if (isData(difference)) return "data";
  return ["cpu", "wall"].includes(difference.observable) ? "time" : symptomOf([difference]);
}

/** One status stands for many failures, so it is known by its message. */
function signsOf(differences: readonly Difference[]): string[] {
  return differences.map((each, at) =>
    at === 0 && each.observable === "exit" ? symptomOf(differences) : signOf(each),
  );
}

function messageIn({ differences }: Shrunk): string | undefined {
  const isSaid = ["exit", "stderr"].includes(differences[0]?.observable ?? "");
  // Its quotation marks depend on the locale.
  const message = isSaid ? gist(complaintIn(differences)?.replaceAll(/[‘’]/g, "'") ?? "") : "";
  return (message.match(/[a-z]{2,}/gi) ?? []).length >= TELLING_WORDS ? message : undefined;
}

function kindOf({ differences: [main] }: Shrunk): string | undefined {
  if (main?.observable === "exit") return `exit ${main.a} ${main.b}`;
  return main && (isData(main) ? "data" : main.observable);
}

function areTheSameInDetail(x: Shrunk, y: Shrunk): boolean {
  const isDetailed = x.differences.some(({ observable }) => TREE_OBSERVABLES.has(observable) || isText(observable));
  return isDetailed && JSON.stringify(x.differences) === JSON.stringify(y.differences);
}

/**
 * `x` needs no more than `y`. `isMachineMade` where nobody wrote the scenarios, so that their names do not tell what
 * each is about.
 */
export function shareCause(x: Shrunk, y: Shrunk, isMachineMade: boolean): boolean {
  if (messageIn(x) !== undefined && messageIn(x) === messageIn(y)) return true;
  if (isMachineMade && areTheSameInDetail(x, y)) return true;
  const isWithin = isMachineMade && x.needs.length > 0 && x.needs.every((need) => y.needs.includes(need));
  const areToldApart = x.differences[0]?.observable === "exit" && [x, y].every((each) => complaintIn(each.differences));
  if (isWithin && kindOf(x) === kindOf(y) && !areToldApart) return true;
  if (x.needs.join("\0") !== y.needs.join("\0") || x.scenario.lane !== y.scenario.lane) return false;
  if (isMachineMade && kindOf(x) === "stderr" && kindOf(y) === "stderr") return true;
  if (x.needs.length === 0 && !isMachineMade && x.scenario.sweep !== y.scenario.sweep) return false;
  const [inX, inY] = [signsOf(x.differences), signsOf(y.differences)];
  return inX.includes(inY[0] as string) || inY.includes(inX[0] as string);
}
