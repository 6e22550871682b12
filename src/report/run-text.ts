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

/** One run's story, from its fault to its outcome. */
export function runText(label: string, run: ExportedRun): string {
  const headline = `${label}: ${run.outcome}${run.detail === undefined ? "" : ` (${run.detail})`}`;
  const faults = ((run.faults ?? []) as ShownFault[]).flatMap(faultLines);
  const finding = run.finding === undefined ? [] : [`  ${JSON.stringify(run.finding)}`];
  return printable(`${[headline, ...faults, ...finding].join("\n")}\n`);
}
