import { oneLine } from "./text.js";

/** The fields that every kind of fault has, or may have. */
interface ShownFault {
  cpu?: number;
  instruction?: string;
  register?: string;
  address?: string;
  symbol?: string;
  task?: string;
  bit?: number;
  becomes?: string;
  before: string | null;
  after: string | null;
  instructions_before?: string[];
  instructions_after?: string[];
  activation?: string | null;
  activated_cpu?: number | null;
  call_chain?: string[];
}

interface ShownFailure {
  cause?: string;
  signal?: string;
  cpu?: number | null;
  latency?: number | null;
  exception_latency?: number | null;
  call_chain: string[];
}

export interface ShownDifference {
  observable: string;
  path: string | null;
  a: unknown;
  b: unknown;
}

const SHOWN_DIFFERENCES = 20;

function frameLines(chain: readonly string[] = []): string[] {
  return chain.map((frame) => `    in ${frame}`);
}

function faultLines(fault: ShownFault): string[] {
  const { cpu, instruction, register, address, symbol, task, before, after, activation, activated_cpu } = fault;
  const core = cpu === undefined ? undefined : `core ${cpu}`;
  if (before === null) return [`  ${core}: the fault's moment never came`];
  const place = [core, instruction, symbol, task && `the stack of ${task}`].filter(Boolean).join(", ");
  const onCore = activated_cpu === undefined ? "" : ` on core ${activated_cpu}`;
  const use = activated_cpu === null ? "used by the processor itself" : `${activation}${onCore}`;
  const change = `${register ?? `at ${address}`} ${before} -> ${after}`;
  return [
    `  ${place}: ${change}${fault.bit === undefined ? "" : ` (bit ${fault.bit})`}`,
    ...(fault.becomes ? [`    now: ${fault.becomes}`] : []),
    ...(fault.instructions_before ? [`    was: ${fault.instructions_before.join("; ")}`] : []),
    ...(fault.instructions_after ? [`    now: ${fault.instructions_after.join("; ")}`] : []),
    ...(activation ? [`    ${use}`] : []),
    ...frameLines(fault.call_chain),
  ];
}

function failureLines({
  signal = "stuck",
  cause = signal,
  cpu,
  latency,
  exception_latency,
  call_chain,
}: ShownFailure): string[] {
  const times = [
    typeof exception_latency === "number" && `${exception_latency} instructions to the first exception`,
    typeof latency === "number" && `${latency} instructions to the crash handler`,
  ];
  const headline = [typeof cpu === "number" ? `${cause} on core ${cpu}` : cause, ...times].filter(Boolean).join("; ");
  return [`  ${headline}`, ...frameLines(call_chain)];
}

function differenceLines({ observable, path, a, b }: ShownDifference): string[] {
  return [
    `  ${observable}${path === null ? "" : ` of ${path}`}`,
    `    A: ${JSON.stringify(a)}`,
    `    B: ${JSON.stringify(b)}`,
  ];
}

/** One run's story, from its fault to its outcome. */
export function runText(label: string, run: { outcome: string; detail?: string; [field: string]: unknown }): string {
  const failure = (run.crash ?? run.hang) as ShownFailure | undefined;
  const second = run.second_pass as { outcome: string } | undefined;
  const lines = [
    `${label}: ${run.outcome}${run.detail === undefined ? "" : ` (${run.detail})`}`,
    ...(run.scenario === undefined ? [] : [`  ${run.scenario} [${run.lane}] ${(run.args as string[]).join(" ")}`]),
    ...((run.faults ?? []) as ShownFault[]).flatMap(faultLines),
    ...(failure?.call_chain ? failureLines(failure) : []),
    ...(second ? [`  a second pass, with the fault still in memory: ${second.outcome}`] : []),
    ...((run.differences ?? []) as ShownDifference[]).slice(0, SHOWN_DIFFERENCES).flatMap(differenceLines),
    ...(run.finding === undefined ? [] : [`  ${JSON.stringify(run.finding)}`]),
  ];
  return `${lines.map(oneLine).join("\n")}\n`;
}
