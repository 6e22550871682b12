import type { ExportedRun } from "../campaign/exported-run.js";
import { printable } from "./text.js";

/** The fields that every kind of fault has, or may have. */
interface ShownFault {
  instruction?: string;
  register?: string;
  address?: string;
  before: string;
  after: string;
  call_chain?: string[];
}

function faultLines({ instruction, register, address, before, after, call_chain = [] }: ShownFault): string[] {
  return [
    `  ${instruction}: ${register ?? `at ${address}`} ${before} -> ${after}`,
    ...call_chain.map((frame) => `    in ${frame}`),
  ];
}

const SHOWN_DIFFERENCES = 20;

interface ShownDifference {
  observable: string;
  path: string | null;
  a: unknown;
  b: unknown;
}

function differenceLines({ observable, path, a, b }: ShownDifference): string[] {
  return [
    `  ${observable}${path === null ? "" : ` of ${path}`}`,
    `    A: ${JSON.stringify(a)}`,
    `    B: ${JSON.stringify(b)}`,
  ];
}

/** One run's story, from its fault to its outcome. */
export function runText(label: string, run: ExportedRun): string {
  const headline = `${label}: ${run.outcome}${run.detail === undefined ? "" : ` (${run.detail})`}`;
  const faults = ((run.faults ?? []) as ShownFault[]).flatMap(faultLines);
  const differences = ((run.differences ?? []) as ShownDifference[])
    .slice(0, SHOWN_DIFFERENCES)
    .flatMap(differenceLines);
  const finding = run.finding === undefined ? [] : [`  ${JSON.stringify(run.finding)}`];
  return printable(`${[headline, ...faults, ...differences, ...finding].join("\n")}\n`);
}
