// One run in words, from its fault to its outcome.

import { plural } from "../host/plural.js";
import type { Difference, DiffRecord } from "../schemas/differential.js";
import type { CrashRecord, FaultRecord, KernelRecord, Target } from "../schemas/kernel.js";
import type { StoredRun } from "../schemas/kinds.js";
import type { Fault } from "../schemas/program.js";
import { damageText } from "./damage.js";
import { oneLine } from "./text.js";

const SHOWN_DIFFERENCES = 20;
const MOST_NAMED_BITS = 8;
const [FAULT, CRASH] = ["The fault", "The crash"];

/** A page shows the title, and the terminal only the lines. */
export type RunPart = [title: string, lines: string[]];

function frameLines(chain: readonly string[]): string[] {
  return chain.map((frame) => `    in ${frame}`);
}

function changeText({ register, address, before, after }: Fault | FaultRecord): string {
  return `${register ?? `at ${address}`} ${before} -> ${after}`;
}

function programFaultLines(fault: Fault): string[] {
  const { instruction, bit, becomes, activation, process, call_chain } = fault;
  return [
    `  ${instruction}: ${changeText(fault)}${bit === undefined ? "" : ` (bit ${bit})`}`,
    ...(becomes ? [`    now: ${becomes}`] : []),
    ...(activation ? [`    ${activation}`] : []),
    ...(process ? [`    process: ${process}`] : []),
    ...frameLines(call_chain),
  ];
}

function programParts({ faults, crash, damage }: StoredRun<"inject" | "rocksdb">["record"]): RunPart[] {
  return [
    [FAULT, ([] as string[]).concat(...faults.map(programFaultLines))],
    [CRASH, crash?.call_chain ? [`  ${crash.signal}`, ...frameLines(crash.call_chain)] : []],
    ["The damage", damage ? [`  ${damageText(damage)}`] : []],
  ];
}

/** An instruction is shown byte by byte, and all else as a number. */
function changedBits({ before, after }: FaultRecord, target: Target): string {
  if (![before, after].every((value) => /^0x[\da-f]+$/.test(value ?? ""))) return "";
  const digits = [...(BigInt(before ?? 0) ^ BigInt(after ?? 0)).toString(2)].reverse();
  const bits = digits.flatMap((digit, bit) => (digit === "1" ? bit : []));
  if (bits.length === 0) return "";
  if (bits.length > MOST_NAMED_BITS) return ` (${bits.length} bits)`;
  const lastByte = ((before?.length ?? 0) - "0x".length) / 2 - 1;
  const nameOf = (bit: number): string =>
    target === "code" ? `bit ${bit % 8} of byte ${lastByte - Math.floor(bit / 8)}` : `bit ${bit}`;
  return ` (${bits.map(nameOf).join(", ")})`;
}

function kernelFaultLines(fault: FaultRecord, target: Target): string[] {
  const { cpu, instruction, symbol, task, activation, activated_cpu, trigger, executions } = fault;
  if (fault.before === null) return [`  core ${cpu}: the fault's moment never came`];
  const place = [`core ${cpu}`, instruction, symbol, task && `the stack of ${task}`].filter(Boolean).join(", ");
  const onCore = activated_cpu === undefined ? "" : ` on core ${activated_cpu}`;
  const use = activated_cpu === null ? "used by the processor itself" : `${activation}${onCore}`;
  return [
    `  ${place}: ${changeText(fault)}${changedBits(fault, target)}`,
    ...(fault.instructions_before ? [`    was: ${fault.instructions_before.join("; ")}`] : []),
    ...(fault.instructions_after ? [`    now: ${fault.instructions_after.join("; ")}`] : []),
    ...(trigger ? [`    made once core ${cpu} had ${trigger.access} it${trigger.at ? ` in ${trigger.at}` : ""}`] : []),
    ...(trigger === null ? [`    never made, as core ${cpu} did not access it`] : []),
    ...(activation ? [`    ${use}${executions ? `, ${plural(executions, "time")} from its cache` : ""}`] : []),
    ...frameLines(fault.call_chain),
  ];
}

function kernelCrashLines(crash: CrashRecord): string[] {
  const { cause, cpu, latency, exception_latency, detection_latency = null, call_chain } = crash;
  const parts = [
    cpu === null ? cause : `${cause} on core ${cpu}`,
    exception_latency !== null && `${plural(exception_latency, "instruction")} to the first exception`,
    detection_latency !== null && `${plural(detection_latency, "instruction")} to the detection`,
    latency !== null && `${plural(latency, "instruction")} to the crash handler`,
  ];
  return [`  ${parts.filter(Boolean).join("; ")}`, ...frameLines(call_chain)];
}

function kernelParts({ target, faults, crash, hang, wrong_copies, second_pass, disk }: KernelRecord): RunPart[] {
  const copies = wrong_copies?.length ? [`  the workload went wrong on core ${wrong_copies.join(", ")}`] : [];
  return [
    [FAULT, [`  target: ${target}`, ...faults.flatMap((fault) => kernelFaultLines(fault, target))]],
    [CRASH, crash ? kernelCrashLines(crash) : []],
    ["The hang", hang && !crash ? [`  stuck on core ${hang.cpu}`, ...frameLines(hang.call_chain)] : []],
    [
      "Afterwards",
      [
        ...copies,
        ...(disk ? [`  the disk: ${disk.state}${disk.detail ? ` (${oneLine(disk.detail)})` : ""}`] : []),
        ...(second_pass ? [`  a second pass, with the fault still in memory: ${second_pass.outcome}`] : []),
      ],
    ],
  ];
}

function differenceLines({ observable, path, a, b }: Difference): string[] {
  return [
    `  ${observable}${path === null ? "" : ` of ${path}`}`,
    `    A: ${JSON.stringify(a)}`,
    `    B: ${JSON.stringify(b)}`,
  ];
}

function scenarioLines({ scenario, lane, args, differences }: DiffRecord): string[] {
  return [
    `  ${scenario} [${lane}] ${args.join(" ")}`,
    ...differences.slice(0, SHOWN_DIFFERENCES).flatMap(differenceLines),
  ];
}

/** Some have no lines. */
export function runParts({ kind, record }: StoredRun): RunPart[] {
  switch (kind) {
    case "inject":
      return [
        ["How far it got", record.impact?.length ? [`  impact: ${record.impact.join(", ")}`] : []],
        ...programParts(record),
      ];
    case "rocksdb":
      return [
        ...programParts(record),
        ["What the program found", record.finding ? [`  ${JSON.stringify(record.finding)}`] : []],
      ];
    case "kernel":
      return kernelParts(record);
    case "diff":
    case "rsync":
      return [["The scenario", scenarioLines(record)]];
  }
}

export function runText(label: string, run: StoredRun): string {
  const { detail } = run.record;
  const title = `${label}: ${run.outcome}${detail === undefined ? "" : ` (${detail})`}`;
  return `${[title, ...runParts(run).flatMap(([, lines]) => lines)].map(oneLine).join("\n")}\n`;
}
