import { UsageError } from "../../../host/errors.js";
import { globOf } from "../../../host/glob.js";
import type { KernelSpec, Span } from "../../../schemas/kernel.js";
import { maskBytes } from "../bytes.js";
import type { KernelSymbol } from "../guest/symbols.js";
import type { HotFunction, Profile } from "../spec.js";
import type { Testbed } from "../testbed.js";
import { addressOf, rangeOf, unknownName } from "./places.js";
import type { Execution } from "./trace.js";

const MOST_CODE_BYTES = 4 * 1024 ** 2;

type Executions = ReadonlyMap<number, Execution>;
type Plant = NonNullable<KernelSpec["plant"]>;
type Ranked = { symbol: KernelSymbol; instructions: number }[];

/** The functions that ran, the busiest first. */
function ranked({ saved }: Testbed, executions: Executions): Ranked {
  const functions = new Map<bigint, Ranked[number]>();
  for (const { address, count } of executions.values()) {
    const symbol = saved.functionAt(address);
    if (!symbol) continue;
    functions.set(symbol.address, { symbol, instructions: (functions.get(symbol.address)?.instructions ?? 0) + count });
  }
  return [...functions.values()].sort((a, b) => b.instructions - a.instructions);
}

function busiest(functions: Ranked, coverage: number): KernelSymbol[] {
  let left = coverage * functions.reduce((sum, { instructions }) => sum + instructions, 0);
  return functions.flatMap(({ symbol, instructions }) => {
    left -= instructions;
    return left + instructions > 0 ? [symbol] : [];
  });
}

function subsystemFilter({ spec, symbols }: Testbed): (symbol: KernelSymbol) => boolean {
  const isIn = (folder: string, { path }: KernelSymbol): boolean => `${path}/`.startsWith(`${folder}/`);
  const unknown = spec.subsystems.find((folder) => !symbols.all.some((symbol) => isIn(folder, symbol)));
  if (unknown === undefined)
    return (symbol) => spec.subsystems.length === 0 || spec.subsystems.some((folder) => isIn(folder, symbol));
  const paths = symbols.all.flatMap(({ path }) => path ?? []);
  if (paths.length === 0)
    throw new UsageError("--subsystem: this kernel's source paths are not known. Pass --vmlinux.");
  throw unknownName(
    "--subsystem",
    "folder",
    unknown,
    paths.flatMap((path) => [path, path.split("/", 1)[0] as string]),
  );
}

function targetsOf(testbed: Testbed, running: Ranked): KernelSymbol[] {
  const { spec, symbols } = testbed;
  const isInSubsystem = subsystemFilter(testbed);
  if (spec.functions.length + spec.ranges.length === 0) {
    return busiest(
      running.filter(({ symbol }) => isInSubsystem(symbol)),
      spec.coverage,
    );
  }
  const all = symbols.all.filter(({ address }) => symbols.isCode(address));
  const named = spec.functions.flatMap((pattern) => {
    const glob = globOf(pattern);
    const aliased = symbols.find(pattern);
    const matches = all.filter(({ name, address }) => glob.test(name) || address === aliased);
    if (matches.length > 0) return matches;
    throw unknownName(
      "--function",
      "function",
      pattern,
      all.map(({ name }) => name),
    );
  });
  return [...new Set(spec.functions.length > 0 ? named : all)].filter(isInSubsystem);
}

function siteAt(physical: number, length: number, executions: Executions): Profile["code"][number] {
  const first = executions.get(physical);
  return [physical, length, first?.time ?? -1, first?.blockTime ?? -1];
}

/** Undefined for an instruction of a module that lies in two pieces of RAM. */
function physicalIn(spans: readonly Span[], offset: number, length: number): number | undefined {
  let left = offset;
  for (const { start, end } of spans) {
    if (start + left < end) return start + left + length <= end ? start + left : undefined;
    left -= end - start;
  }
  return undefined;
}

function instructionsIn(testbed: Testbed, targets: readonly KernelSymbol[], executions: Executions): Profile["code"] {
  const { saved, arch, spec, symbols } = testbed;
  const ranges = spec.ranges.map((text) => rangeOf(text, symbols));
  const overlaps = (address: bigint, size: number): boolean =>
    ranges.length === 0 || ranges.some(({ start, end }) => address < end && start < address + BigInt(size));
  const chosen = targets.filter(({ address, size }) => overlaps(address, size));
  if (chosen.reduce((sum, { size }) => sum + size, 0) > MOST_CODE_BYTES) {
    throw new UsageError("the chosen functions have more than 4 MiB of code. Narrow --function or --range.");
  }
  const all = chosen.flatMap(({ address, size }) => {
    const spans = saved.spansOf({ start: address, end: address + BigInt(size) });
    return arch
      .sitesIn(saved.bytes(address, size) as Buffer)
      .filter(({ offset }) => overlaps(address + BigInt(offset), 1))
      .flatMap(({ offset, length }) => {
        const physical = physicalIn(spans, offset, length);
        return physical === undefined ? [] : [siteAt(physical, length, executions)];
      });
  });
  if (all.length === 0) throw new UsageError("no code is left by --function, --range and --subsystem together");
  const fitting = all.filter(([, length]) => length >= maskBytes(spec));
  if (fitting.length === 0) throw new UsageError(`--mask ${spec.mask} is wider than every instruction that is chosen`);
  return fitting;
}

/** At a function's name alone, it is where calls enter. */
function plantedSite(testbed: Testbed, { place, value }: Plant, executions: Executions): Profile["code"][number] {
  const address = testbed.entriesOf([place])[0] ?? addressOf("--plant", place, testbed.symbols);
  if (!testbed.symbols.isCode(address)) throw new UsageError(`--plant: ${place} is not in the kernel's code`);
  const [span, another] = testbed.saved.spansOf({ start: address, end: address + BigInt(value.length / 2) });
  if (!span || another) throw new UsageError(`--plant: the bytes at ${place} lie in two pages of a module`);
  return siteAt(span.start, 0, executions);
}

/** Refuses a name that the kernel lacks. That needs no run, and a user's workload can take a while to trace. */
export function checkCodeNames(testbed: Testbed): void {
  const { spec, symbols } = testbed;
  if (!spec.targets.some(({ name }) => name === "code")) return;
  for (const text of spec.ranges) rangeOf(text, symbols);
  if (spec.plant) plantedSite(testbed, spec.plant, new Map());
  else targetsOf(testbed, []);
}

/** The profile of the workload, and the instructions that code faults are drawn from. */
export function codeSites(testbed: Testbed, executions: Executions): Pick<Profile, "functions" | "code"> {
  const { targets, plant } = testbed.spec;
  const running = ranked(testbed, executions);
  let code: Profile["code"] = [];
  if (targets.some(({ name }) => name === "code")) {
    code = plant
      ? [plantedSite(testbed, plant, executions)]
      : instructionsIn(testbed, targetsOf(testbed, running), executions);
  }
  const hit = new Set(code.map(([physical]) => testbed.saved.functionAt(physical)?.address));
  const functions = running.map(
    ({ symbol, instructions }): HotFunction => ({ name: symbol.name, instructions, isTarget: hit.has(symbol.address) }),
  );
  return { functions, code };
}
