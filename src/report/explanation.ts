// What `upset explain` has found, in words and tables.
import { basename } from "node:path";
import type { RankedPlace, Ranking, Route, Step } from "../schemas/route.js";
import { type Grid, rateText } from "./grid.js";
import { gridText } from "./tables.js";
import { counted, figure, oneLine } from "./text.js";

const SHOWN_PLACES = 10;
const LONGEST_NAME = 60;

/** A function with no symbol is named by its module already. */
function codeText(name: string, source: string): string {
  const [, module = "", offset] = /^(.*)(\+0x[\da-f]+)$/.exec(source) ?? [];
  return `${name} at ${offset && name.startsWith(`${module}+`) ? offset : basename(source)}`;
}

/** Of a vector, only the first eight bytes in which the two differ. */
function valuesText(wrong: string, right: string): string {
  if (![wrong, right].some((value) => /^0x[\da-f]{17,}$/.test(value))) return `${wrong} for ${right}`;
  const wordOf = (value: string, byte: number): bigint => BigInt.asUintN(64, BigInt(value) >> BigInt(8 * byte));
  const byte = [0, 8, 16, 24, 32, 40, 48, 56].find((each) => wordOf(wrong, each) !== wordOf(right, each)) ?? 0;
  const [found, expected] = [wrong, right].map((value) => wordOf(value, byte).toString(16));
  return `0x${found} for 0x${expected}, in bytes ${byte} to ${byte + 7}`;
}

function stepLines(step: Step, index: number, steps: readonly Step[]): string[] {
  const {
    function: name,
    source,
    what,
    instruction,
    right,
    wrong,
    times,
    thread,
    also = [],
    call_chain,
    caller,
  } = step;
  const own = call_chain.findIndex((frame) => frame.startsWith(`${name} @ `));
  const [inlined] = own > 0 && !step.system_call ? call_chain : [];

  const notes = [
    inlined && `in ${inlined.split(" @ ")[0]}`,
    also.length > 0 && `and ${counted(also.length, "more line")}`,
    caller && `called from ${codeText(...(caller.split(" @ ", 2) as [string, string]))}`,
    thread !== (steps[index - 1]?.thread ?? "0") && `on thread ${thread}`,
  ].filter(Boolean);
  const values = wrong !== undefined && right !== undefined && valuesText(wrong, right);
  return [
    `${String(index + 1).padStart(3)}. ${[codeText(name, source), ...notes].join(", ")}`,
    `     ${what}${times > 1 ? ` (${counted(times, "time")})` : ""}`,
    ...(instruction || values ? [`     ${[instruction, values].filter(Boolean).join(": ")}`] : []),
  ];
}

export function routeLines({ steps, shortest }: Route): string[] {
  const note = `This is the shortest of its ways. With all of them the route has ${steps.length} steps, which --format json gives.`;
  return [...(shortest ?? steps).flatMap(stepLines), ...(shortest ? [note] : [])].map(oneLine);
}

export function routeText(route: Route): string {
  return `${[`run ${route.run}: ${route.outcome}`, ...routeLines(route)].join("\n")}\n`;
}

function placeText({ function: name, source }: RankedPlace): string {
  const short = name.length > LONGEST_NAME ? `...${name.slice(-LONGEST_NAME)}` : name;
  return oneLine(/:\d+$/.test(source) ? `${short} at ${basename(source)}` : short);
}

export function rankingGrids({ places, checks }: Ranking, mostPlaces = SHOWN_PLACES): Grid[] {
  return [
    {
      title: "Places, by the SDCs that pass through",
      head: ["place", "SDCs", "executions in a run"],
      rows: places.slice(0, mostPlaces).map((place) => [placeText(place), place.share, figure(place.executions)]),
    },
    {
      title: "The best check, and what each further one adds",
      head: ["check", "adds", "together", "executions in a run"],
      rows: checks.map((check, at) => [
        `${at + 1}. ${placeText(check)}`,
        check.adds,
        check.together,
        figure(check.executions),
      ]),
    },
  ];
}

/** What the figures are of, and what they promise. */
export function rankingNotes({ sdcs, sampled, failures, incomplete, checks }: Ranking): string[] {
  const [best] = checks;
  const [failure] = failures;
  const notes = [
    sampled < sdcs
      ? `These are a random sample of ${figure(sampled)} of the campaign's ${counted(sdcs, "SDC")}. --sample follows more.`
      : `These are all of the campaign's ${counted(sdcs, "SDC")}.`,
    failure && `${figure(failures.length)} could not be followed, and no share counts them. For one, ${failure.reason}`,
    incomplete > 0 &&
      `In ${counted(incomplete, "route")} upset lost the damage, and the places after that are not counted.`,
    best &&
      `A check at ${placeText(best)} that catches every wrong value there would remove ${rateText(best.share)} of the SDCs.`,
    best &&
      checks.length === 1 &&
      best.share.count === best.share.of &&
      "That leaves nothing for a second check to add.",
    !best && "No route passes through the program's own code.",
  ];
  return notes.filter((note) => typeof note === "string");
}

export function rankingText(ranking: Ranking): string {
  const grids = rankingGrids(ranking).filter(({ rows }) => rows.length > 0);
  return `${[...grids.map(gridText), ...rankingNotes(ranking).map(oneLine)].join("\n")}\n`;
}
