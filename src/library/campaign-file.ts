import { dirname, resolve } from "node:path";
import type * as z from "zod";
import type { CampaignResult } from "../campaign/campaign.js";
import { camelCase, flagCase } from "../campaign/option-types.js";
import { CAMPAIGN_OPTIONS, checkOptions, firstProblem, type StartOptions } from "../campaign/options.js";
import { isTable } from "../campaign/user-file.js";
import { UsageError } from "../host/errors.js";
import { nearMatches } from "../host/near-matches.js";
import { readToml } from "../host/toml.js";
import { startKind } from "./campaigns.js";
import { KINDS, type Kind } from "./kinds.js";

const NOT_IN_FILES = ["signal", "finish", "onLog", "onProgress"];
const SIZES = ["runs", "margin", "timelimit"] as const;

function kindIn(path: string, name: unknown): Kind {
  const kind = KINDS.find(({ experiment }) => experiment.kind === name);
  if (kind) return kind;
  const names = KINDS.map(({ experiment }) => `"${experiment.kind}"`).join(", ");
  throw new UsageError(`${path}: the key "kind" ${name === undefined ? "is missing. It " : ""}must be one of ${names}`);
}

/** Values that a flag takes in another form than the library does. */
const RESPELLINGS: Record<string, (value: unknown) => unknown> = {
  builds: (value) => (typeof value === "string" ? value.split(",") : value),
  sweep: (value) => (Array.isArray(value) ? value.join() : value),
  coverage: (value) => (typeof value === "string" && value.endsWith("%") ? Number(value.slice(0, -1)) / 100 : value),
  env: (value) => (isTable(value) ? Object.entries(value).map(([name, each]) => variableOf(name, each)) : value),
  stressFlag: (value) =>
    isTable(value) ? Object.fromEntries(Object.entries(value).map(([name, each]) => [name, asText(each)])) : value,
};

function asText(value: unknown): unknown {
  return ["number", "bigint", "boolean"].includes(typeof value) ? String(value) : value;
}

/** Anything but text is left to be refused, since `1.10` would arrive as `1.1`. */
function variableOf(name: string, value: unknown): unknown {
  return typeof value === "string" ? `${name}=${value}` : value;
}

/** A flag that can be repeated is a list, but one value needs no brackets. */
function asTyped(key: string, value: unknown, type: z.ZodType): unknown {
  const isSingle = key !== "command" && key !== "args" && !type.safeParse(value).success && !Array.isArray(value);
  const problem = isSingle ? type.safeParse([value]).error?.issues[0] : undefined;
  return isSingle && (!problem || problem.path.length > 0) ? [value] : value;
}

/** The keys are the command's flags, and errors name them as the file spells them. */
function optionsIn(path: string, table: Record<string, unknown>, kind: Kind): Record<string, unknown> {
  const all = Object.entries({ ...CAMPAIGN_OPTIONS, ...kind.options });
  const shape = new Map<string, z.ZodType>(all.filter(([key]) => !NOT_IN_FILES.includes(key)));
  const options: Record<string, unknown> = {};
  const spellings = new Map<string, string>();
  for (const [spelling, value] of Object.entries(table)) {
    const key = camelCase(spelling);
    const type = shape.get(key);
    if (!type) {
      const [near] = nearMatches(spelling, [...shape.keys()].map(flagCase));
      const hint = near === undefined ? "" : `. Did you mean "${near}"?`;
      throw new UsageError(`${path}: ${kind.experiment.kind} campaigns have no key "${spelling}"${hint}`);
    }
    if (spellings.has(key)) throw new UsageError(`${path}: "${spellings.get(key)}" and "${spelling}" are the same key`);
    spellings.set(key, spelling);
    options[key] = asTyped(key, RESPELLINGS[key]?.(value) ?? value, type);
  }

  const problem = firstProblem(Object.fromEntries(shape), options);
  if (!problem) return options;
  const { key = "", message } = problem;
  const spelling = spellings.get(key);
  throw new UsageError(
    `${path}: the key "${spelling ?? flagCase(key)}" ${spelling ? "" : "is missing. It "}${message}`,
  );
}

/** An error names flags, and this turns those that the file has set into its keys. */
function inFilesWords(error: UsageError, path: string, keys: readonly string[]): UsageError {
  const message = error.message.replaceAll(/--([a-z][a-z-]*)/g, (flag, name: string) => {
    const key = keys.find((each) => camelCase(each) === camelCase(name));
    return key === undefined ? flag : `the key "${key}"`;
  });
  return message === error.message ? error : new UsageError(`${path}: ${message}`);
}

/** Runs the campaign that a TOML file describes. Its paths start from the file's folder, and `overrides` win. */
export async function runFile(path: string, overrides: StartOptions = {}): Promise<CampaignResult> {
  checkOptions(CAMPAIGN_OPTIONS, overrides);
  const { kind: name, ...table } = readToml(path).content;
  const kind = kindIn(path, name);
  const options = { ...kind.defaultPaths, ...optionsIn(path, table, kind) };
  const resolved = (key: string, value: unknown): unknown => {
    if (Array.isArray(value)) return value.map((each) => resolved(key, each));
    if (typeof value !== "string" || (kind.namesOrPaths?.includes(key) && !/\/|\.ko\b/.test(value))) return value;
    if (/^(~(\/|$)|\$\{?[A-Za-z_])/.test(value)) {
      throw new UsageError(`${path}: no shell expands "${value}" in the key "${flagCase(key)}". Write the path out.`);
    }
    return resolve(dirname(path), value);
  };
  for (const key of ["out", "workdir", ...kind.paths, ...(kind.namesOrPaths ?? [])]) {
    if (key in options) options[key] = resolved(key, options[key]);
  }
  if (SIZES.some((key) => overrides[key] !== undefined)) for (const key of SIZES) delete options[key];

  const given = Object.entries(overrides).filter(([, value]) => value !== undefined);
  return startKind(kind, { ...options, ...Object.fromEntries(given) }).catch((error: unknown) => {
    throw error instanceof UsageError ? inFilesWords(error, path, Object.keys(table)) : error;
  });
}
